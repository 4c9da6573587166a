/* Why the slow calls were slow. */
#ifndef ANALYSIS_CALLS_CAUSES_H
#define ANALYSIS_CALLS_CAUSES_H

#include "analysis/calls/ranking.h"

/* So many of the slowest calls are enough to choose from. */
#define CAUSES_RANKED_CALLS 64

/*
 * Fills in the causes of @list, which has its percentiles, and those of @calls, which lie beside
 * @ranking. All is from @arena.
 */
struct sl_error *causes_find(struct arena *arena, const struct call_log *log,
			     const struct run_options *run, struct debug *debug,
			     const call_ranking *ranking, struct sl_listed_call *calls,
			     struct sl_call_list *list);

#endif
