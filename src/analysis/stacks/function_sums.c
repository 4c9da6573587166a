#include "analysis/stacks/function_sums.h"

/* An instalment is due at this many nodes, or when that is more, a multiple of what was kept. */
#define MIN_NODES ((size_t)1 << 16)
#define GROWTH 3

/* Beside a node. */
struct links {
	uint32_t first_child, next_sibling;
	/* An index into the old anchors, plus 1. */
	uint32_t anchor;
	bool may_get_callers;
};

/* Beside a function. */
struct function_state {
	/* How many of the nodes on the way down have it. */
	uint32_t open;
	/* An index into the new subtotals, plus 1; perhaps of an earlier anchor. */
	size_t subtotal;
};

struct instalment {
	struct function_sums *sums;
	struct call_node *nodes;
	const struct function *functions;
	struct links *links;
	struct function_state *states;
	struct anchors old;
	uint32_t group;
	/* Where totals go, if not to the sums: the last of the new anchors. */
	struct anchor *anchor;
};

static void anchors_deinit(struct anchors *anchors)
{
	vec_deinit(&anchors->list);
	vec_deinit(&anchors->subtotals);
}

void function_sums_deinit(struct function_sums *sums)
{
	vec_deinit(&sums->list);
	map_deinit(&sums->index);
	anchors_deinit(&sums->anchors);
}

static struct fine_costs costs_of(const struct call_node *node)
{
	return (struct fine_costs){ node->calls, node->instructions, node->fine_cycles };
}

#define add_costs(sum, costs)                                                        \
	((sum)->calls += (costs).calls, (sum)->instructions += (costs).instructions, \
	 (sum)->fine_cycles += (costs).fine_cycles)

static struct function_sum *sum_of(struct instalment *instalment, uint32_t function)
{
	struct function_sums *sums = instalment->sums;
	uint32_t index = map_get(&sums->index, instalment->group, function);

	if (index != MAP_NONE)
		return &sums->list.items[index];
	return map_put(&sums->index, instalment->group, function, (uint32_t)sums->list.count) &&
			       vec_push(&sums->list,
					(struct function_sum){ .group = instalment->group,
							       .function = function }) ?
		       vec_last(&sums->list) :
		       NULL;
}

static bool add_total(struct instalment *instalment, uint32_t function, struct fine_costs costs)
{
	struct anchors *anchors = &instalment->sums->anchors;
	size_t *subtotal = &instalment->states[function].subtotal;
	struct function_sum *sum;

	if (!costs.calls && !costs.instructions)
		return true;
	if (!instalment->anchor) {
		sum = sum_of(instalment, function);
		if (sum)
			add_costs(&sum->total, costs);
		return sum;
	}
	if (*subtotal <= instalment->anchor->first_subtotal) {
		if (!vec_push(&anchors->subtotals, (struct subtotal){ .function = function }))
			return false;
		*subtotal = anchors->subtotals.count;
		instalment->anchor->subtotal_count++;
	}
	add_costs(&anchors->subtotals.items[*subtotal - 1].total, costs);
	return true;
}

static bool take_anchor(struct instalment *instalment, const struct anchor *anchor)
{
	add_costs(&instalment->nodes[anchor->node], anchor->whole);
	for (size_t i = 0; i < anchor->subtotal_count; i++) {
		const struct subtotal *subtotal =
			&instalment->old.subtotals.items[anchor->first_subtotal + i];

		if (!instalment->states[subtotal->function].open &&
		    !add_total(instalment, subtotal->function, subtotal->total))
			return false;
	}
	return true;
}

static bool enter(struct instalment *instalment, uint32_t index)
{
	const struct function *functions = instalment->functions;
	const struct call_node *node = &instalment->nodes[index];
	const struct links *links = &instalment->links[index];
	struct anchors *anchors = &instalment->sums->anchors;

	if (!node->parent) {
		instalment->group = node->function;
		return true;
	}
	if (node->calls || node->instructions) {
		struct function_sum *sum = sum_of(instalment, functions[node->function].plain);

		if (!sum)
			return false;
		add_costs(&sum->self, costs_of(node));
	}
	for (uint32_t at = node->function; at != MARKER_NONE; at = functions[at].outer)
		instalment->states[functions[at].plain].open++;
	if (links->may_get_callers) {
		if (!vec_push(&anchors->list,
			      (struct anchor){ .node = index,
					       .first_subtotal = anchors->subtotals.count }))
			return false;
		instalment->anchor = vec_last(&anchors->list);
	}
	return !links->anchor ||
	       take_anchor(instalment, &instalment->old.list.items[links->anchor - 1]);
}

/* By now the node has the costs of all below it. */
static bool leave(struct instalment *instalment, uint32_t index)
{
	const struct function *functions = instalment->functions;
	const struct call_node *node = &instalment->nodes[index];

	if (instalment->anchor && instalment->anchor->node == index) {
		instalment->anchor->whole = costs_of(node);
		instalment->anchor = NULL;
		return true;
	}
	for (uint32_t at = node->function; node->parent && at != MARKER_NONE;
	     at = functions[at].outer) {
		if (!--instalment->states[functions[at].plain].open &&
		    !add_total(instalment, functions[at].plain, costs_of(node)))
			return false;
	}
	add_costs(&instalment->nodes[node->parent], costs_of(node));
	return true;
}

/* Uses up the links to children on its way. */
static bool walk(struct instalment *instalment)
{
	struct links *links = instalment->links;

	for (uint32_t at = 0; at || links->first_child;) {
		uint32_t child = links[at].first_child;

		if (child ? !enter(instalment, child) : !leave(instalment, at))
			return false;
		if (child)
			links[at].first_child = links[child].next_sibling;
		at = child ? child : instalment->nodes[at].parent;
	}
	return true;
}

static void link_nodes(struct instalment *instalment, const struct stacks *stacks, bool is_last)
{
	struct links *links = instalment->links;

	for (uint32_t i = 1; i < stacks->world.tree.nodes.count; i++) {
		links[i].next_sibling = links[instalment->nodes[i].parent].first_child;
		links[instalment->nodes[i].parent].first_child = i;
	}
	for (uint32_t i = 0; i < instalment->old.list.count; i++)
		links[instalment->old.list.items[i].node].anchor = i + 1;
	vec_for_each(thread, &stacks->threads) {
		if (!is_last && (*thread)->stack.pending != TRANSFER_START)
			links[(*thread)->stack.frames->node].may_get_callers = true;
	}
}

static bool move_costs(struct stacks *stacks, bool is_last)
{
	struct function_sums *sums = stacks->sums;
	struct instalment instalment = {
		.sums = sums,
		.nodes = stacks->world.tree.nodes.items,
		.functions = stacks->functions.list.items,
		.links = calloc(stacks->world.tree.nodes.count, sizeof(struct links)),
		.states = calloc(stacks->functions.list.count, sizeof(struct function_state)),
		.old = sums->anchors,
	};
	bool ok = instalment.links && instalment.states;

	sums->anchors = (struct anchors){ 0 };
	if (ok)
		link_nodes(&instalment, stacks, is_last);
	ok = ok && walk(&instalment);
	free(instalment.links);
	free(instalment.states);
	anchors_deinit(&instalment.old);
	return ok;
}

/* Goes through all that refers to nodes: to mark those in @indexes, or to take new ones from it. */
static size_t visit_references(struct stacks *stacks, struct durations *durations,
			       uint32_t *indexes, bool marks)
{
	size_t count = 0;

#define VISIT(node) (count++, marks ? (indexes[node] = 1) : ((node) = indexes[node]))
	vec_for_each(thread, &stacks->threads) {
		struct stack *stack = &(*thread)->stack;

		VISIT(stack->group_node);
		for (struct frame *frame = stack->frames; frame <= stack->top; frame++) {
			VISIT(frame->node);
			VISIT(frame->leaf);
		}
	}
	vec_for_each(anchor, &stacks->sums->anchors.list)
		VISIT(anchor->node);
	if (!durations)
		return count;
	vec_for_each(calls, &durations->threads) {
		vec_for_each(opening, &calls->openings)
			VISIT(opening->node);
	}
	vec_for_each(spread, &durations->spreads)
		VISIT(spread->slowest.node);
	vec_for_each(call, &durations->legs.calls)
		VISIT(call->node);
	return count;
}

static bool take_instalment(struct stacks *stacks, struct durations *durations, bool is_last)
{
	struct function_sums *sums = stacks->sums;
	struct call_tree *tree = &stacks->world.tree;
	uint32_t *indexes;
	bool ok;

	if (tree->failed || (durations && durations->failed))
		return true;
	sums->most_nodes = MAX(sums->most_nodes, tree->nodes.count);
	pthread_mutex_lock(&stacks->functions.lock);
	ok = move_costs(stacks, is_last);
	pthread_mutex_unlock(&stacks->functions.lock);
	indexes = ok ? calloc(tree->nodes.count, sizeof(*indexes)) : NULL;
	if (!indexes)
		return false;
	visit_references(stacks, durations, indexes, true);
	call_tree_prune(tree, indexes);
	sums->kept = visit_references(stacks, durations, indexes, false) + tree->nodes.count +
		     sums->anchors.subtotals.count;
	free(indexes);
	return true;
}

bool function_sums_keep_up(struct stacks *stacks, struct durations *durations)
{
	return !stacks->sums ||
	       stacks->world.tree.nodes.count < MAX(MIN_NODES, GROWTH * stacks->sums->kept) ||
	       take_instalment(stacks, durations, false);
}

bool function_sums_finish(struct stacks *stacks, struct durations *durations)
{
	return (!stacks->sums->most_nodes && stacks->world.tree.nodes.count < MIN_NODES) ||
	       take_instalment(stacks, durations, true);
}
