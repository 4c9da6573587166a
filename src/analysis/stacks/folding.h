/*
 * Keeps a tree of stacks small, for a picture of it. Whenever it is full, the heaviest stacks stay,
 * and the costs of the others go to a frame "[folded]" under the last caller that stays. No cost is
 * lost or put under a wrong caller, but a stack that was folded and comes back counts from then on.
 *
 * A stack that is new has had less time to gain weight. As in Metwally's Space-Saving, it is given
 * credit for the most that it may have lost: the weight that it took to stay the last time.
 */
#ifndef ANALYSIS_STACKS_FOLDING_H
#define ANALYSIS_STACKS_FOLDING_H

#include "base/vec.h"

struct stacks;

/* All zeros never folds. */
struct folding {
	/* The tree is full at this many nodes, or at a multiple of what had to be kept. */
	size_t full_nodes;
	/* Beside the nodes that stayed; all later ones have @threshold. */
	VEC(uint64_t) credits;
	uint64_t threshold;
	/* The most that the tree has had when it was folded. */
	size_t most_nodes;
};

/*
 * Folds the tree if it is full. Nodes then have other indexes. No durations may refer to them, and
 * no other thread may use the functions. False when memory runs out.
 */
bool folding_keep_up(struct stacks *stacks);

#endif
