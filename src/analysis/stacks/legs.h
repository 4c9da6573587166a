/*
 * Calls that last across a switch of stacks. A leg is what a coroutine runs on one thread, from
 * being taken up until it is parked. Threads are not followed in the order in which they hand
 * coroutines to each other, so the legs are only noted, and are joined at the end.
 */
#ifndef ANALYSIS_STACKS_LEGS_H
#define ANALYSIS_STACKS_LEGS_H

#include "analysis/stacks/stack.h"

/* How far a thread has come. */
struct leg_moment {
	/* In the measure of the durations. */
	uint64_t progress;
	uint64_t time;
};

/* A call that began in a leg, and was under way at its end. */
struct parked_call {
	struct leg_moment start;
	/* It is given as the stack has it, and kept as an index into the leg's frames. */
	uint32_t depth;
	uint32_t function, node;
	/* The index of the stack that it began on. */
	uint32_t stack;
};

/* All zeros has none. */
struct legs {
	/* Beside the stacks. */
	VEC(struct thread_legs) threads;
	/* By pid: an enum history. */
	struct map histories;
	VEC(struct parked_call) calls;
	size_t size_bytes;
};

void legs_deinit(struct legs *legs);

/* These fail only when memory runs out. */
bool legs_observe(struct legs *legs, const struct stack *stack, enum switch_event event,
		  uint64_t address, struct leg_moment now);
/* Just after SWITCH_PARK, outermost first. */
bool legs_add_call(struct legs *legs, const struct stack *stack, struct parked_call call);

/*
 * Gives @ended each call whose end is certain, with its duration. The time that it was parked for
 * counts only if @is_in_time. False if @ended is, or when memory runs out.
 */
bool legs_join(struct legs *legs, bool is_in_time,
	       bool (*ended)(void *context, const struct parked_call *call, uint64_t duration),
	       void *context);

#endif
