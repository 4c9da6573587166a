/*
 * The costs of each function, for questions that need no distinct stacks. Whenever the tree has
 * grown large, its costs are moved here, and it keeps only the stacks that are still referred to.
 *
 * A function's total is a sum over stacks, so it can be taken in instalments. The one catch is that
 * a return may yet reveal a caller of all that a stack has run, and that recursion counts once. So
 * what ran under a root that may still get callers is kept apart, as an anchor at that root.
 */
#ifndef ANALYSIS_STACKS_FUNCTION_SUMS_H
#define ANALYSIS_STACKS_FUNCTION_SUMS_H

#include "analysis/stacks/durations.h"

struct fine_costs {
	uint64_t calls, instructions, fine_cycles;
};

struct function_sum {
	uint32_t group, function;
	struct fine_costs self, total;
};

struct subtotal {
	uint32_t function;
	struct fine_costs total;
};

struct anchor {
	uint32_t node;
	/* All that ran under it, and the totals of the functions there. */
	struct fine_costs whole;
	size_t first_subtotal, subtotal_count;
};

struct anchors {
	VEC(struct anchor) list;
	VEC(struct subtotal) subtotals;
};

/* All zeros is empty. */
struct function_sums {
	VEC(struct function_sum) list;
	struct map index;
	struct anchors anchors;
	/* How much was left after the last instalment, and the most nodes that any has had. */
	size_t kept, most_nodes;
};

void function_sums_deinit(struct function_sums *sums);

/*
 * These are false when memory runs out. @durations may be NULL.
 * This one takes an instalment if @stacks has sums and one is due. Nodes then have other indexes.
 */
bool function_sums_keep_up(struct stacks *stacks, struct durations *durations);
/*
 * Takes the last, after which no stack may be run. If the tree has always been small, it is left
 * whole and there are no sums: cycles are then rounded just as for a question that has stacks.
 */
bool function_sums_finish(struct stacks *stacks, struct durations *durations);

#endif
