/* Stretches of a recording's time, in the syntax of perf's --time. */
#ifndef ANALYSIS_SPAN_H
#define ANALYSIS_SPAN_H

#include "engine/sync_index.h"
#include "engine/timed_reader.h"

#define SPANS_MAX 64

/* All zeros takes in everything. */
struct spans {
	struct span list[SPANS_MAX];
	size_t count;
	/* What was left out for having no time. */
	uint64_t untimed_instructions;
};

/* @text may be NULL. Percentages need the first and last times: from the index, or else a pass. */
struct sl_error *spans_parse(const struct run_options *run, const char *text, struct spans *ret);

/* The same in steps, for those who know the first and last times by other means. */
struct sl_error *spans_read(const char *text, struct spans *ret, bool *in_percent_ret);
void spans_place(struct spans *spans, struct span extent);

#define SPAN_NONE ((struct span){ UINT64_MAX, 0 })

/* As spans_hold(), for many times in a row. @hint starts as SPAN_NONE. */
static inline bool spans_hold_near(const struct spans *spans, uint64_t time, struct span *hint)
{
	if (likely(time >= hint->start && time <= hint->stop))
		return true;
	for (size_t i = 0; time != TIME_UNKNOWN && i < spans->count; i++) {
		if (time >= spans->list[i].start && time <= spans->list[i].stop) {
			*hint = (struct span){ time, spans->list[i].stop };
			return true;
		}
	}
	return false;
}

/* Whether @time is known, and within one of the spans. */
static inline bool spans_hold(const struct spans *spans, uint64_t time)
{
	return spans_hold_near(spans, time, &SPAN_NONE);
}

/* Whether something at @time, of so many instructions, is within the spans. */
static inline bool spans_admit(struct spans *spans, uint64_t time, uint64_t instructions)
{
	if (time == TIME_UNKNOWN && spans->count)
		spans->untimed_instructions += instructions;
	return !spans->count || spans_hold(spans, time);
}

/* Gives a closed ledger a gap for what had no time. False when memory runs out. */
bool spans_add_untimed(const struct spans *spans, struct ledger *ledger);
/* As timed_reader_ledger(), with a gap for what had no time. */
struct sl_error *spans_ledger(const struct spans *spans, const struct timed_reader *reader,
			      struct ledger *ret);

#endif
