/* A copy of all threads' stacks, from which following the trace can begin again. */
#ifndef ANALYSIS_STACKS_SAVED_H
#define ANALYSIS_STACKS_SAVED_H

#include "analysis/stacks/stacks.h"

struct saved_thread {
	/* Its pointers to frames mean nothing. */
	struct thread_stack thread;
	uint32_t depth;
	bool is_latest_of_tid;
};

/* All zeros is an empty one. */
struct saved_stacks {
	VEC(struct saved_thread) threads;
	/* Those of all threads, one after another. */
	VEC(struct frame) frames;
	VEC(struct stack_source) sources;
	struct parked_stacks parked;
	uint64_t shared_losses;
	size_t size_bytes;
};

/*
 * Only for stacks whose tree is unwanted. Both return false when memory runs out. The caller
 * deinitialises @ret even then.
 */
bool stacks_save(const struct stacks *stacks, struct saved_stacks *ret);
/* @saved was made of @stacks. Threads that have been met since then start afresh. */
bool stacks_restore(struct stacks *stacks, const struct saved_stacks *saved);
void saved_stacks_deinit(struct saved_stacks *saved);

#endif
