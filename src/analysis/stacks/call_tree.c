#include "analysis/stacks/call_tree.h"

#include "base/pages.h"

#define FIRST_SLOTS 1024
/* At least this many slots for each node, so that most lookups take one probe. */
#define SLOTS_PER_NODE 3

bool call_tree_init(struct call_tree *tree)
{
	*tree = (struct call_tree){ .slots = pages_alloc(FIRST_SLOTS * sizeof(*tree->slots)),
				    .mask = FIRST_SLOTS - 1,
				    .max_nodes = CALL_TREE_MAX_NODES };
	return tree->slots && vec_extend(&tree->nodes, 1);
}

void call_tree_deinit(struct call_tree *tree)
{
	vec_deinit(&tree->nodes);
	pages_free(tree->slots, (tree->mask + 1) * sizeof(*tree->slots));
}

struct sl_error *call_tree_check(const struct call_tree *tree)
{
	if (tree->nodes.count >= CALL_TREE_MAX_NODES)
		return error_create(
			SL_ERROR_INPUT,
			"the recording has more than %zu distinct call stacks; choose a part of it with --tid, --comms or --time",
			CALL_TREE_MAX_NODES);
	return tree->failed ? error_no_memory() : NULL;
}

static bool grow(struct call_tree *tree)
{
	size_t count = tree->mask + 1;
	struct call_slot *old = tree->slots, *slots = pages_alloc(2 * count * sizeof(*slots));

	if (!slots)
		return false;
	tree->slots = slots;
	tree->mask = 2 * count - 1;
	for (size_t i = 0; i < count; i++)
		if (old[i].node)
			*call_tree_slot(tree, old[i].parent, old[i].function) = old[i];
	pages_free(old, count * sizeof(*old));
	return true;
}

uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t function)
{
	if (tree->is_unwanted)
		return 0;
	if (tree->failed || tree->nodes.count >= tree->max_nodes ||
	    (tree->nodes.count * SLOTS_PER_NODE > tree->mask && !grow(tree)) ||
	    !vec_push(&tree->nodes, (struct call_node){ .parent = parent, .function = function })) {
		tree->failed = true;
		return 0;
	}
	return (uint32_t)tree->nodes.count - 1;
}

void call_tree_settle(struct call_tree *tree, uint32_t node, uint32_t parent, uint32_t function)
{
	if (tree->failed || tree->is_unwanted)
		return;
	tree->nodes.items[node].parent = parent;
	tree->nodes.items[node].function = function;
	*call_tree_slot(tree, parent, function) = (struct call_slot){ parent, function, node };
}

void call_tree_prune(struct call_tree *tree, uint32_t *indexes)
{
	struct call_node *nodes = tree->nodes.items;
	uint32_t count = 1;

	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		for (uint32_t at = i; indexes[at] && !indexes[nodes[at].parent];)
			indexes[at = nodes[at].parent] = 1;
	}
	indexes[0] = 0;
	for (uint32_t i = 1; i < tree->nodes.count; i++)
		indexes[i] = indexes[i] ? count++ : 0;
	memset(tree->slots, 0, (tree->mask + 1) * sizeof(*tree->slots));
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		struct call_node node = { .parent = indexes[nodes[i].parent],
					  .function = nodes[i].function };

		if (!indexes[i])
			continue;
		nodes[indexes[i]] = node;
		/* A root has no function yet, and is not to be found. */
		if (!node.parent || node.function)
			call_tree_settle(tree, indexes[i], node.parent, node.function);
	}
	tree->nodes.count = count;
}
