/*
 * The stacks that a program has switched away from, as coroutines do. A trace does not say which
 * one a switch goes to, but the returns that follow do, as soon as only one of them fits.
 */
#ifndef ANALYSIS_STACKS_PARKED_H
#define ANALYSIS_STACKS_PARKED_H

#include "base/map.h"

/* Equal stacks count once. The oldest makes room for a new one. */
#define PARKED_MAX_STACKS 512
/* Of a deeper stack, only the innermost are kept. */
#define PARKED_MAX_FRAMES 256

struct parked_frame {
	/* NO_ADDRESS unless it waits for a return. */
	uint64_t resume;
	/* The second is the inlined function that it is in, or 0. */
	uint32_t function, scope;
	uint64_t traits;
};

struct parked_stack {
	uint64_t hash;
	int32_t pid;
	/* The enum marker that stands for its callers, if they are not known; or 0. */
	uint32_t root;
	/* Those callers are another parked stack's, but several fit. */
	bool is_one_of_several;
	/* The @resume of its innermost frame. */
	uint64_t resume;
	/* The outermost first. There is at least one. */
	struct parked_frame *frames;
	uint32_t count;
};

/* All zeros is empty. */
struct parked_stacks {
	struct parked_stack *list;
	size_t added;
};

struct parked_match {
	/* How many stacks fit, up to 2; if any, one of them, and its frame that has the last
	 * address. */
	size_t count;
	const struct parked_stack *stack;
	uint32_t frame;
};

void parked_stacks_deinit(struct parked_stacks *parked);
/* Keeps a copy, whose @hash and @resume it works out. False when memory runs out. */
bool parked_stacks_add(struct parked_stacks *parked, struct parked_stack stack);
/* The stacks of @pid whose innermost frames wait for @addresses, from the inside out. */
struct parked_match parked_stacks_match(const struct parked_stacks *parked, int32_t pid,
					const uint64_t *addresses, size_t count);

#endif
