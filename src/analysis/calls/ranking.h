/* A log's calls in order: by how slow they were, and by when they began. */
#ifndef ANALYSIS_CALLS_RANKING_H
#define ANALYSIS_CALLS_RANKING_H

#include "analysis/calls/call_log.h"
#include "sightline_calls.h"

struct ranked_call {
	uint64_t value, time;
	/* An index into the log, and the call's number. */
	uint32_t call, number;
};

typedef VEC(struct ranked_call) call_ranking;

/* Each of these returns false when memory runs out. */

/* The counts, percentiles and bins of the calls that pass, in the measure of @ret. */
bool summarise_calls(struct arena *arena, const struct call_log *log, struct sl_call_list *ret);
/* The @limit slowest of those, slowest first, with their numbers. @limit is not 0. */
bool rank_calls(const struct call_log *log, enum sl_measure measure, size_t limit,
		call_ranking *ret);
/* The index of the call with a number that the log has. */
bool find_numbered_call(const struct call_log *log, uint64_t number, size_t *ret);

#endif
