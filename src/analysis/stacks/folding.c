#include "analysis/stacks/folding.h"

#include "analysis/stacks/stacks.h"

/* One in so many nodes of a full tree stays. */
#define KEPT_ONE_IN 4
#define GROWTH 2

/* Beside a node of the merged tree. */
struct standing {
	/* Of all below it that the filter passes. */
	uint64_t weight;
	uint64_t credit;
	/* Weight and credit, or those of a node below if they are more. */
	uint64_t score;
	/* In the folded tree: itself if it stays, or else the last above it that does. */
	uint32_t target;
	/* A stack refers to it, or to one below it. */
	bool is_held;
	bool is_chosen;
};

struct fold {
	struct stacks *stacks;
	/* The old tree with equal stacks made one, each after its parent; and what is left of that.
	 */
	struct call_tree merged, folded;
	struct standing *standings;
	/* Beside the old nodes. */
	uint32_t *merged_nodes, *path;
	bool *is_referred_to;
};

static void add_costs(struct call_node *sum, const struct call_node *node)
{
	sum->instructions += node->instructions;
	sum->fine_cycles += node->fine_cycles;
}

/* Marks the nodes that stacks refer to; or, if @moves, gives the stacks their folded ones. */
static void visit_references(struct fold *fold, bool moves)
{
#define VISIT(node)                                                                  \
	(moves ? (void)((node) = fold->standings[fold->merged_nodes[node]].target) : \
		 (void)(fold->is_referred_to[node] = true))
	vec_for_each(thread, &fold->stacks->threads) {
		struct stack *stack = &(*thread)->stack;

		VISIT(stack->group_node);
		for (struct frame *frame = stack->frames; frame <= stack->top; frame++) {
			VISIT(frame->node);
			VISIT(frame->leaf);
		}
	}
#undef VISIT
}

/* It holds the place of callers that may yet show, and belongs to one stack. */
static bool is_root(const struct call_node *node)
{
	return node->parent && node->function == MARKER_NONE;
}

static uint32_t copy_node(struct call_tree *tree, uint32_t parent, const struct call_node *node)
{
	return is_root(node) ? call_tree_add(tree, parent, MARKER_NONE) :
			       call_tree_child(tree, parent, node->function);
}

/* The parent of the old node @index has been merged. */
static void merge_node(struct fold *fold, uint32_t index)
{
	const struct folding *folding = &fold->stacks->folding;
	const struct call_node *node = &fold->stacks->world.tree.nodes.items[index];
	uint32_t parent = fold->merged_nodes[node->parent],
		 fresh = (uint32_t)fold->merged.nodes.count;
	uint32_t merged = is_root(node) && !fold->is_referred_to[index] ?
				  parent :
				  copy_node(&fold->merged, parent, node);

	fold->merged_nodes[index] = merged;
	fold->merged.nodes.items[merged].calls += node->calls;
	add_costs(&fold->merged.nodes.items[merged], node);
	fold->standings[merged].is_held |= fold->is_referred_to[index];
	if (merged == fresh)
		fold->standings[merged].credit = index < folding->credits.count ?
							 folding->credits.items[index] :
							 folding->threshold;
}

/* An old node may come before its parent. */
static bool merge_tree(struct fold *fold)
{
	const struct call_tree *old = &fold->stacks->world.tree;

	for (uint32_t i = 1; i < old->nodes.count && !fold->merged.failed; i++) {
		size_t length = 0;

		for (uint32_t at = i; at && !fold->merged_nodes[at];
		     at = old->nodes.items[at].parent)
			fold->path[length++] = at;
		while (length)
			merge_node(fold, fold->path[--length]);
	}
	return !fold->merged.failed;
}

static bool is_chosen(struct stacks *stacks, uint32_t function)
{
	for (; function != MARKER_NONE; function = stacks->functions.list.items[function].outer)
		if (stacks_choose(stacks, function))
			return true;
	return false;
}

static void weigh(struct fold *fold)
{
	const struct call_node *nodes = fold->merged.nodes.items;
	struct standing *standings = fold->standings;
	bool has_cycles = false;

	for (uint32_t i = 1; i < fold->merged.nodes.count; i++) {
		has_cycles |= nodes[i].fine_cycles != 0;
		standings[i].is_chosen =
			nodes[i].parent && (standings[nodes[i].parent].is_chosen ||
					    is_chosen(fold->stacks, nodes[i].function));
	}
	for (uint32_t i = (uint32_t)fold->merged.nodes.count - 1; i; i--) {
		struct standing *own = &standings[i], *above = &standings[nodes[i].parent];

		if (own->is_chosen)
			own->weight += has_cycles ? nodes[i].fine_cycles : nodes[i].instructions;
		if (own->weight && !(nodes[i].parent && marker_is_folded(nodes[i].function)))
			own->score = MAX(own->score, own->weight + own->credit);
		above->weight += own->weight;
		above->score = MAX(above->score, own->score);
		above->is_held |= own->is_held;
	}
}

static int compare_scores(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* The highest score that does not stay. */
static bool find_threshold(const struct fold *fold, uint64_t *ret)
{
	size_t count = fold->merged.nodes.count;
	size_t most = fold->stacks->folding.full_nodes / KEPT_ONE_IN;
	uint64_t *scores = calloc(count, sizeof(*scores));

	if (!scores)
		return false;
	for (size_t i = 0; i < count; i++)
		scores[i] = fold->standings[i].score;
	qsort(scores, count, sizeof(*scores), compare_scores);
	*ret = most < count ? scores[most] : 0;
	free(scores);
	return true;
}

static bool fold_tree(struct fold *fold, uint64_t threshold)
{
	struct folding *folding = &fold->stacks->folding;
	struct call_tree *folded = &fold->folded;

	folding->credits.count = 0;
	folding->threshold = MAX(folding->threshold, threshold);
	for (uint32_t i = 1; i < fold->merged.nodes.count && !folded->failed; i++) {
		const struct call_node *node = &fold->merged.nodes.items[i];
		struct standing *own = &fold->standings[i];
		uint32_t to = own->target = fold->standings[node->parent].target;

		if (own->is_held || own->score > threshold || !node->parent) {
			to = own->target = copy_node(folded, to, node);
			if (!vec_extend(&folding->credits, (size_t)to + 1))
				return false;
			folding->credits.items[to] = own->credit;
			folded->nodes.items[to].calls += node->calls;
		} else if (node->instructions || node->fine_cycles) {
			to = call_tree_child(folded, to,
					     own->is_chosen ? MARKER_FOLDED :
							      MARKER_FOLDED_UNCHOSEN);
		}
		add_costs(&folded->nodes.items[to], node);
	}
	return !folded->failed;
}

static bool fold_stacks(struct fold *fold)
{
	struct call_tree *tree = &fold->stacks->world.tree;
	uint64_t threshold;

	visit_references(fold, false);
	if (!call_tree_init(&fold->merged) || !call_tree_init(&fold->folded) || !merge_tree(fold))
		return false;
	weigh(fold);
	if (!find_threshold(fold, &threshold) || !fold_tree(fold, threshold))
		return false;
	visit_references(fold, true);
	call_tree_deinit(tree);
	*tree = fold->folded;
	fold->folded = (struct call_tree){ 0 };
	return true;
}

bool folding_keep_up(struct stacks *stacks)
{
	struct folding *folding = &stacks->folding;
	size_t count = stacks->world.tree.nodes.count;

	if (!folding->full_nodes || stacks->world.tree.failed ||
	    count < MAX(folding->full_nodes, GROWTH * folding->credits.count))
		return true;
	struct fold fold = { .stacks = stacks,
			     .standings = calloc(count, sizeof(*fold.standings)),
			     .merged_nodes = calloc(count, sizeof(*fold.merged_nodes)),
			     .path = calloc(count, sizeof(*fold.path)),
			     .is_referred_to = calloc(count, sizeof(*fold.is_referred_to)) };
	bool ok = fold.standings && fold.merged_nodes && fold.path && fold.is_referred_to &&
		  fold_stacks(&fold);

	folding->most_nodes = MAX(folding->most_nodes, count);
	call_tree_deinit(&fold.merged);
	call_tree_deinit(&fold.folded);
	free(fold.standings);
	free(fold.merged_nodes);
	free(fold.path);
	free(fold.is_referred_to);
	return ok;
}
