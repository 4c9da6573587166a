/* The costs of all stacks and functions, in their public form. */
#ifndef ANALYSIS_STACKS_CALL_GRAPH_H
#define ANALYSIS_STACKS_CALL_GRAPH_H

#include "analysis/stacks/durations.h"

/* Deeper frames are shown as "[deeper]" and then the innermost. */
#define CALL_GRAPH_MAX_DEPTH 512

/* Fills in the functions and the frames of @ret, from @arena. Any sums of @stacks are finished. */
struct sl_error *call_graph_build(struct arena *arena, struct stacks *stacks,
				  const struct durations *durations, struct sl_stacks *ret);

#endif
