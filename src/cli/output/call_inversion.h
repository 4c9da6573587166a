/* The tree of calls upside down: each function, and under it those that called it. */
#ifndef CLI_OUTPUT_CALL_INVERSION_H
#define CLI_OUTPUT_CALL_INVERSION_H

#include <sightline_stacks.h>

#include "cli.h"

struct inverted_frame {
	const struct sl_stack_function *function;
	uint32_t depth;
	/* Those of the function at depth 0, as far as it was called by way of this one. */
	struct sl_costs costs;
};

struct inverted_tree {
	/* Each is followed by its callers, largest first. For free(). */
	struct inverted_frame *frames;
	size_t count;
	/* Frames that were too small, without all that they would have had under them. */
	size_t pruned_count;
};

/*
 * The tree starts from each function that the filter passes. With @inclusive a frame's total has
 * all that this called, and otherwise only its own costs. Smaller totals than @least are left out.
 */
struct inverted_tree invert_stacks(const struct sl_stacks *stacks, bool inclusive, double least);

#endif
