/*
 * The runs of the blocks that have probe sites, in the order of time.
 *
 * A path with no site costs one test. For the others, and for the marks that a clock needs, a part
 * notes only their places in its stream; the times are worked out when it is joined.
 */
#ifndef ANALYSIS_PROBES_TIMED_HITS_H
#define ANALYSIS_PROBES_TIMED_HITS_H

#include "analysis/probes/sites.h"
#include "engine/run.h"

/* One run of a block that has sites. */
struct block_hit {
	struct site_span sites;
	uint32_t instructions, fragment;
	const struct thread *thread;
	/* An address in it minus its offset. */
	uint64_t bias;
	/* When it began, in the trace's clock; or TIME_UNKNOWN. */
	uint64_t time;
};

struct hit_visitor {
	struct sl_error *(*visit)(void *context, const struct trace_source *source,
				  const struct block_hit *hit, bool *stop_ret);
	void *context;
};

/* @sites has read all code that ran, and its blocks ran @hit_count times. */
struct sl_error *timed_hits_visit(const struct run_options *run, const struct sites *sites,
				  uint64_t hit_count, struct hit_visitor visitor);

#endif
