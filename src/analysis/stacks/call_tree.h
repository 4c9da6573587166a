/* Every distinct stack, as a node with its costs. Equal stacks may have several nodes. */
#ifndef ANALYSIS_STACKS_CALL_TREE_H
#define ANALYSIS_STACKS_CALL_TREE_H

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"

#define CALL_TREE_MAX_NODES ((size_t)1 << 25)

struct call_node {
	/* 0 for a node at the top, whose @function is the index of a group of threads. */
	uint32_t parent;
	uint32_t function;
	uint64_t calls, instructions;
	/* With CYCLE_FRACTION_BITS of fraction. */
	uint64_t fine_cycles;
};

struct call_slot {
	uint32_t parent, function, node;
};

/* Node 0 stands for a failure, and takes its costs, so that no caller need check each step. */
struct call_tree {
	VEC(struct call_node) nodes;
	/* A map of its own: this one is smaller, and is looked into at every call. */
	struct call_slot *slots;
	size_t mask;
	/* It fails beyond this: CALL_TREE_MAX_NODES, unless that is lowered. */
	size_t max_nodes;
	/* Nobody will ask for it, so it stays empty and every node is 0. */
	bool is_unwanted;
	bool failed;
};

/* False when memory runs out. */
bool call_tree_init(struct call_tree *tree);
void call_tree_deinit(struct call_tree *tree);
struct sl_error *call_tree_check(const struct call_tree *tree);

/* A new node, which call_tree_child() does not find. */
uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t function);
/* Gives a node from call_tree_add() another place, where there is none, and lets it be found. */
void call_tree_settle(struct call_tree *tree, uint32_t node, uint32_t parent, uint32_t function);

/*
 * Keeps the nodes for which @indexes is not 0, and all above them, but none of their costs.
 * @indexes then has their new ones.
 */
void call_tree_prune(struct call_tree *tree, uint32_t *indexes);

/* The slot that has this child, or else the empty one where it belongs. */
static inline struct call_slot *call_tree_slot(const struct call_tree *tree, uint32_t parent,
					       uint32_t function)
{
	size_t at = (((uint64_t)parent << 32 | function) * 0x9e3779b97f4a7c15ULL) >> 37;

	for (;; at++) {
		struct call_slot *slot = &tree->slots[at & tree->mask];

		if (likely(slot->parent == parent && slot->function == function) || !slot->node)
			return slot;
	}
}

static inline uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function)
{
	uint32_t node = call_tree_slot(tree, parent, function)->node;

	if (unlikely(!node)) {
		node = call_tree_add(tree, parent, function);
		call_tree_settle(tree, node, parent, function);
	}
	return node;
}

/* Calls tend to come in the order that they first came in, so the node after @last is tried first.
 */
static inline uint32_t call_tree_child_after(struct call_tree *tree, uint32_t last, uint32_t parent,
					     uint32_t function)
{
	const struct call_node *next = tree->nodes.items + last + 1;

	if (likely(last + 1 < tree->nodes.count && next->parent == parent &&
		   next->function == function))
		return last + 1;
	return call_tree_child(tree, parent, function);
}

#endif
