/* Stacks followed block by block through a timed reader, so that each call has its time. */
#ifndef ANALYSIS_STACKS_CALLS_H
#define ANALYSIS_STACKS_CALLS_H

#include "analysis/span.h"
#include "analysis/stacks/durations.h"

struct call {
	struct sl_call call;
	/* Indexes into the functions, the groups and the tree of the stacks. */
	uint32_t function, group, node;
	/* All that its thread has run so far. */
	uint64_t thread_instructions, thread_cycles;
	/* It closes a frame that was seen from its start to its end. */
	bool is_whole;
	/* It closes one whose start has a time. */
	bool is_timed;
};

/* Each may be NULL, and returns false to stop. */
struct call_visitor {
	bool (*call)(void *context, const struct call *call);
	/* For each gap. Of @call, only who and when mean anything. */
	bool (*gap)(void *context, const struct call *call, const struct mark *mark);
	void *context;
	/* In place of @call: calls are only measured. */
	struct durations *durations;
};

/*
 * Fills the tree of @stacks with what ran within @spans, and visits the frames that
 * opened within them. The caller deinitialises @ret even on failure. It is not
 * filled in if the visitor stops.
 */
struct sl_error *calls_follow(struct stacks *stacks, const struct run_options *run,
			      struct spans *spans, const struct call_visitor *visitor,
			      bool *stopped_ret, struct ledger *ret);

#endif
