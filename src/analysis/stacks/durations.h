/* How long the calls of each function took, in memory that does not grow with their number. */
#ifndef ANALYSIS_STACKS_DURATIONS_H
#define ANALYSIS_STACKS_DURATIONS_H

#include "analysis/stacks/calls.h"

struct spread {
	struct sl_durations result;
	uint32_t group, function, slowest_node;
};

/* How many of a function's calls took from @floor up to the next bucket's. */
struct bucket {
	uint32_t spread;
	uint64_t floor, count;
};

/* Zero all but @measure. */
struct durations {
	enum sl_measure measure;
	VEC(struct spread) spreads;
	VEC(struct bucket) buckets;
	struct map spread_index, bucket_index;
	bool failed;
};

/* A visitor of calls, whose context is a struct durations. */
bool durations_add(void *context, const struct call *call);
/* Works out the percentiles. Nothing may be added after. */
void durations_finish(struct durations *durations);
void durations_deinit(struct durations *durations);

#endif
