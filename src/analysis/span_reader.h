/* A timed reader for spans of time, which passes over other trace if the recording allows that. */
#ifndef ANALYSIS_SPAN_READER_H
#define ANALYSIS_SPAN_READER_H

#include "analysis/excerpt.h"
#include "analysis/span.h"

/* The trace that @spans need, and whether that leaves any out. If not, @ret means nothing. */
struct sl_error *spans_choose(const struct run_options *run, const struct spans *spans,
			      struct chosen_trace *ret, bool *skips_ret);

/* It must not move. All zeros may be deinitialised. */
struct span_reader {
	const struct spans *spans;
	struct chosen_trace chosen;
	struct run_options options;
	struct timed_reader *reader;
	/* If some trace is passed over: what lies within the spans. */
	bool skips;
	struct excerpt excerpt;
	/* What it leaves to the caller, who adds its totals and gaps to @inner_ledger. */
	VEC(struct work) inner;
	struct ledger inner_ledger;
};

/*
 * @spans must outlive it. With @leaves_inner, it may leave out fragments that lie wholly within one
 * of them. span_reader_deinit() is due even on failure.
 */
struct sl_error *span_reader_init(struct span_reader *reader, const struct run_options *run,
				  const struct spans *spans, enum read_order order,
				  bool leaves_inner);
void span_reader_deinit(struct span_reader *reader);
/* As timed_reader_next(). Batches reach beyond the spans, and are exact only within them. */
struct sl_error *span_reader_next(struct span_reader *reader, const struct timed_batch **ret);
/* As spans_ledger(). If trace was passed over, that is a gap, and the totals are of the spans. */
struct sl_error *span_reader_ledger(const struct span_reader *reader, struct ledger *ret);

#endif
