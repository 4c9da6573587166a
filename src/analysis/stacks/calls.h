/* Stacks followed so that each call has its time. */
#ifndef ANALYSIS_STACKS_CALLS_H
#define ANALYSIS_STACKS_CALLS_H

#include "analysis/irqs/selection.h"
#include "analysis/span.h"
#include "analysis/stacks/stack_tally.h"

struct call {
	struct sl_call call;
	/* An index into the functions of the stacks. */
	uint32_t function;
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
	/*
	 * If set, calls need be in order only within each thread, which is much quicker. It is told
	 * when the indexes in the calls so far have lost their meaning.
	 */
	void (*forget_indexes)(void *context);
	/* Only these instructions count, and the calls that they begin. */
	struct state_selection *selection;
};

/*
 * Goes block by block through a timed reader. Fills the tree of @stacks with what ran within
 * @spans, and visits the frames that opened within them. The caller deinitialises @ret even on
 * failure. It is not filled in if the visitor stops.
 */
struct sl_error *calls_follow(struct stacks *stacks, const struct run_options *run,
			      struct spans *spans, const struct call_visitor *visitor,
			      bool *stopped_ret, struct ledger *ret);

/* A try at calls_follow_threads(). All zeros is the first. */
struct call_attempt {
	struct stack_method method;
	/* How many calls and gaps the visitor has had, which the next try leaves out. */
	uint64_t visited;
	/* It has given up, and is to be made again with fresh stacks. */
	bool again;
};

/* The same for all of a recording, from paths and on all cores, in order within each thread. */
struct sl_error *calls_follow_threads(struct stacks *stacks, const struct run_options *run,
				      const struct call_visitor *visitor,
				      struct call_attempt *attempt, bool *stopped_ret,
				      struct ledger *ret);

#endif
