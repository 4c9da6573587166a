/* Runs subtrees on the stacks that they turn out to belong to. */
#ifndef ANALYSIS_STACKS_GRAFT_H
#define ANALYSIS_STACKS_GRAFT_H

#include "analysis/stacks/durations.h"
#include "analysis/stacks/piece.h"

/* How many of each of its lists a piece's subtrees so far have had. */
struct piece_position {
	size_t subtree, node, frame, open_call, ended_entry;
};

/* Zero all but the first three. */
struct grafter {
	struct stacks *stacks;
	/* NULL unless calls are measured. */
	struct durations *durations;
	/* Each subtree is one segment. */
	bool is_plain;
	/* Beside the nodes of the subtree at hand. */
	uint32_t nodes[SUBTREE_MAX_NODES], spreads[SUBTREE_MAX_NODES];
	bool is_chosen[SUBTREE_MAX_NODES];
	VEC(struct dating) datings;
	bool failed;
};

/*
 * Runs the subtree at @position, which it moves on. @clock is NULL, or knows all of its places.
 * False if the stack is so deep that the subtree may hide where it overflows.
 */
bool graft_next(struct grafter *grafter, const struct piece *piece, struct piece_position *position,
		struct stream_clock *clock);
void grafter_deinit(struct grafter *grafter);

#endif
