/*
 * The tree that stacks leave has placeholders, one node for a whole chain of inlined
 * functions, and a branch of its own for each fresh start. Here equal stacks become
 * one node, which comes after its parent, and are then put in order.
 */
#include "analysis/stacks/call_graph.h"

#include "analysis/stacks/function_sums.h"
#include "api/results.h"
#include "engine/rows.h"

struct extra {
	struct sl_costs costs;
	uint32_t group, depth;
	/* Its function's row, plus 1; 0 if it is left out. */
	uint32_t row;
	/* Where its children start in the order, and its place among the frames. */
	uint32_t first_child, child_count, frame;
	/* Its stack goes through a function that the filter passes. */
	bool is_chosen;
	/* A hash of its stack's names, which does not depend on the order of discovery. */
	uint64_t identity;
};

struct row {
	struct sl_stack_function function;
	/* From its frames; and from the sums, if there are any. */
	struct sl_costs costs, summed;
	/* How many of its frames are open, during the walk. */
	uint32_t open;
};

struct builder {
	struct arena *arena;
	struct stacks *stacks;
	/* The costs are in its sums, and no longer in its tree. */
	bool has_sums;
	struct call_tree tree;
	/* Beside the nodes of @tree. */
	VEC(struct extra) extras;
	/* Beside the nodes of the stacks' tree: what each became, or 0. */
	VEC(uint32_t) merged;
	VEC(uint32_t) path;
	/* Beside the functions. */
	VEC(bool) chosen;
	VEC(struct row) rows;
	struct map row_index;
	/* The nodes that are shown, with siblings side by side. */
	VEC(uint32_t) order;
};

static uint32_t add_child(struct builder *builder, uint32_t parent, uint32_t function)
{
	size_t count = builder->tree.nodes.count;
	uint32_t node = call_tree_child(&builder->tree, parent, function);
	struct extra extra = { .group = function };

	if (node < count)
		return node;
	if (parent) {
		const struct extra *above = &builder->extras.items[parent];

		extra.group = above->group;
		extra.depth = above->depth + 1;
		extra.is_chosen = above->is_chosen || builder->chosen.items[function];
	}
	if (vec_push(&builder->extras, extra))
		return node;
	builder->tree.failed = true;
	return 0;
}

static uint32_t add_frame(struct builder *builder, uint32_t parent, uint32_t function)
{
	uint32_t depth = builder->extras.items[parent].depth;

	if (builder->stacks->roots_at_entry && function >= MARKER_SYSCALL &&
	    function <= MARKER_EXCEPTION)
		parent = add_child(builder, 0, builder->extras.items[parent].group);
	else if (depth == CALL_GRAPH_MAX_DEPTH)
		parent = add_child(builder, parent, MARKER_DEEPER);
	else if (depth > CALL_GRAPH_MAX_DEPTH)
		parent = builder->tree.nodes.items[parent].parent;
	return add_child(builder, parent, function);
}

static uint32_t add_chain(struct builder *builder, uint32_t parent, uint32_t function)
{
	const struct function *functions = builder->stacks->functions.list.items;
	uint32_t chain[INLINE_MAX_DEPTH];
	size_t count = 0;

	if (functions[function].is_site)
		return parent;
	for (; function != MARKER_NONE && count < ARRAY_SIZE(chain);
	     function = functions[function].outer)
		chain[count++] = functions[function].plain;
	while (count)
		parent = add_frame(builder, parent, chain[--count]);
	return parent;
}

/* A node of the stacks' tree may come before its parent. */
static uint32_t merge_node(struct builder *builder, uint32_t node)
{
	const struct call_node *nodes = builder->stacks->world.tree.nodes.items;
	uint32_t *merged = builder->merged.items;

	for (uint32_t at = node; at && !merged[at]; at = nodes[at].parent)
		builder->path.items[builder->path.count++] = at;
	while (builder->path.count) {
		uint32_t at = builder->path.items[--builder->path.count];

		merged[at] = nodes[at].parent ? add_chain(builder, merged[nodes[at].parent],
							  nodes[at].function) :
						add_child(builder, 0, nodes[at].function);
	}
	return merged[node];
}

static bool merge_tree(struct builder *builder)
{
	struct stacks *stacks = builder->stacks;
	size_t count = stacks->world.tree.nodes.count;

	if (!call_tree_init(&builder->tree) || !vec_extend(&builder->extras, 1) ||
	    !vec_extend(&builder->merged, count) || !vec_reserve(&builder->path, count) ||
	    !vec_extend(&builder->chosen, stacks->functions.list.count))
		return false;
	for (uint32_t i = 0; i < builder->chosen.count; i++)
		builder->chosen.items[i] = stacks_choose(stacks, i);
	for (uint32_t i = 1; i < count && !builder->tree.failed; i++) {
		const struct call_node *from = &stacks->world.tree.nodes.items[i];
		uint32_t node = from->instructions || from->calls ? merge_node(builder, i) : 0;
		struct call_node *to = &builder->tree.nodes.items[node];

		to->calls += from->calls;
		to->instructions += from->instructions;
		to->fine_cycles += from->fine_cycles;
	}
	return !builder->tree.failed;
}

static const char *keep(struct builder *builder, const char *text, bool *failed)
{
	const char *copy = text ? arena_copy(builder->arena, text, strlen(text)) : NULL;

	*failed |= text && !copy;
	return copy;
}

/* Returns the row plus 1, or 0 when memory runs out. */
static uint32_t row_for(struct builder *builder, uint32_t group, uint32_t index)
{
	const struct function *function = &builder->stacks->functions.list.items[index];
	const struct keys *keys = &builder->stacks->groups.items[group];
	uint32_t row = map_get(&builder->row_index, group, index);
	bool failed = false;

	if (row != MAP_NONE)
		return row + 1;
	row = (uint32_t)builder->rows.count;
	if (!vec_push(&builder->rows,
		      (struct row){
			      .function = { .kind = function->kind,
					    .comm = keep(builder, keys->comm, &failed),
					    .dso = keep(builder, function->dso, &failed),
					    .symbol = keep(builder, function->distinct, &failed),
					    .pid = keys->pid,
					    .tid = keys->tid,
					    .chosen = builder->chosen.items[index] } }))
		return 0;
	return !failed && map_put(&builder->row_index, group, index, row) ? row + 1 : 0;
}

static int compare_names(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

static uint64_t identify_function(const struct builder *builder, uint64_t caller, uint32_t index)
{
	const struct function *function = &builder->stacks->functions.list.items[index];

	return hash_pair(hash_pair(caller, function->kind),
			 hash_pair(hash_text(function->dso), hash_text(function->distinct)));
}

static uint64_t identify(const struct builder *builder, const struct call_node *node)
{
	return node->parent ?
		       identify_function(builder, builder->extras.items[node->parent].identity,
					 node->function) :
		       0;
}

struct remainder {
	uint64_t identity;
	const struct keys *group;
	uint32_t fraction, node;
};

/* The group decides last, so that a key which sets nothing apart changes no figure. */
static int compare_remainders(const void *left, const void *right)
{
	const struct remainder *a = left, *b = right;
	int order = COMPARE(b->fraction, a->fraction);

	order = order ? order : COMPARE(a->identity, b->identity);
	order = order ? order : COMPARE(a->group->pid, b->group->pid);
	order = order ? order : COMPARE(a->group->tid, b->group->tid);
	return order ? order : compare_names(a->group->comm, b->group->comm);
}

/* The largest fractions are rounded up, as many as keep the total. */
static bool round_cycles(struct builder *builder)
{
	VEC(struct remainder) remainders = { 0 };
	uint64_t sum = 1U << (CYCLE_FRACTION_BITS - 1);
	bool has_cycles = false, ok = true;

	vec_for_each(node, &builder->tree.nodes)
		has_cycles |= node->fine_cycles != 0;
	for (uint32_t i = 1; has_cycles && ok && i < builder->extras.count; i++) {
		const struct call_node *node = &builder->tree.nodes.items[i];
		struct extra *extra = &builder->extras.items[i];
		uint32_t fraction = node->fine_cycles & ((1U << CYCLE_FRACTION_BITS) - 1);

		extra->identity = identify(builder, node);
		if (!extra->is_chosen)
			continue;
		extra->costs.cycles = node->fine_cycles >> CYCLE_FRACTION_BITS;
		sum += fraction;
		ok = !fraction ||
		     vec_push(&remainders,
			      (struct remainder){ extra->identity,
						  &builder->stacks->groups.items[extra->group],
						  fraction, i });
	}
	vec_sort(&remainders, compare_remainders);
	for (size_t i = 0; i < MIN(sum >> CYCLE_FRACTION_BITS, remainders.count); i++)
		builder->extras.items[remainders.items[i].node].costs.cycles++;
	vec_deinit(&remainders);
	return ok;
}

/* Of its stacks, a result that is made from sums has only those of the slowest calls. */
static void mark_slowest(struct stacks *stacks, const struct durations *durations)
{
	vec_for_each(spread, &durations->spreads)
		stacks->world.tree.nodes.items[spread->slowest.node].calls = 1;
}

static struct sl_costs whole_costs(const struct function_sum *sum)
{
	uint64_t half = 1U << (CYCLE_FRACTION_BITS - 1);

	return (struct sl_costs){ .calls = sum->self.calls,
				  .instructions = sum->self.instructions,
				  .cycles = sum->self.fine_cycles >> CYCLE_FRACTION_BITS,
				  .total_instructions = sum->total.instructions,
				  .total_cycles =
					  (sum->total.fine_cycles + half) >> CYCLE_FRACTION_BITS };
}

/* Gives each sum a row. Cycles are rounded as in round_cycles(). */
static bool add_sums(struct builder *builder)
{
	const struct stacks *stacks = builder->stacks;
	VEC(struct remainder) remainders = { 0 };
	uint64_t fractions = 1U << (CYCLE_FRACTION_BITS - 1);
	bool ok = vec_reserve(&remainders, stacks->sums->list.count);

	vec_for_each(sum, &stacks->sums->list) {
		uint32_t row = ok ? row_for(builder, sum->group, sum->function) : 0;
		uint32_t fraction = sum->self.fine_cycles & ((1U << CYCLE_FRACTION_BITS) - 1);

		ok = row;
		if (!ok)
			break;
		builder->rows.items[row - 1].summed = whole_costs(sum);
		fractions += fraction;
		if (fraction)
			remainders.items[remainders.count++] =
				(struct remainder){ identify_function(builder, 0, sum->function),
						    &stacks->groups.items[sum->group], fraction,
						    row - 1 };
	}
	vec_sort(&remainders, compare_remainders);
	for (size_t i = 0; i < MIN(fractions >> CYCLE_FRACTION_BITS, remainders.count); i++) {
		struct sl_costs *costs = &builder->rows.items[remainders.items[i].node].summed;

		costs->cycles++;
		costs->total_cycles = MAX(costs->total_cycles, costs->cycles);
	}
	vec_deinit(&remainders);
	return ok;
}

/* Children come after their parents, so going backwards sums them up. */
static bool add_up(struct builder *builder)
{
	for (uint32_t i = (uint32_t)builder->extras.count - 1; i; i--) {
		const struct call_node *node = &builder->tree.nodes.items[i];
		struct extra *extra = &builder->extras.items[i], *above;
		struct sl_costs *costs = &extra->costs;

		if (!node->parent || !(extra->is_chosen || extra->child_count))
			continue;
		/* It only led to an entry to the kernel, which has been moved. */
		if (builder->stacks->roots_at_entry && !extra->child_count && !node->calls &&
		    !node->instructions)
			continue;
		costs->calls = node->calls;
		if (extra->is_chosen)
			costs->instructions = node->instructions;
		costs->total_instructions += costs->instructions;
		costs->total_cycles += costs->cycles;
		above = &builder->extras.items[extra->depth > 1 ? node->parent : 0];
		above->costs.total_instructions += costs->total_instructions;
		above->costs.total_cycles += costs->total_cycles;
		above->child_count++;
		extra->row = row_for(builder, extra->group, node->function);
		if (!extra->row)
			return false;
	}
	return true;
}

static int compare_entries(const struct sl_costs *a, const struct sl_stack_function *of_a,
			   const struct sl_costs *b, const struct sl_stack_function *of_b)
{
	int order = COMPARE(b->total_cycles, a->total_cycles);

	order = order ? order : COMPARE(b->total_instructions, a->total_instructions);
	order = order ? order : compare_names(of_a->symbol, of_b->symbol);
	order = order ? order : compare_names(of_a->dso, of_b->dso);
	order = order ? order : compare_names(of_a->comm, of_b->comm);
	order = order ? order : COMPARE(of_a->pid, of_b->pid);
	order = order ? order : COMPARE(of_a->tid, of_b->tid);
	return order ? order : COMPARE(of_a->kind, of_b->kind);
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct builder *builder = context;
	const struct extra *a = &builder->extras.items[*(const uint32_t *)left];
	const struct extra *b = &builder->extras.items[*(const uint32_t *)right];

	return compare_entries(&a->costs, &builder->rows.items[a->row - 1].function, &b->costs,
			       &builder->rows.items[b->row - 1].function);
}

static int compare_functions(const void *left, const void *right)
{
	const struct sl_stack_function *a = *(const struct sl_stack_function *const *)left;
	const struct sl_stack_function *b = *(const struct sl_stack_function *const *)right;

	return compare_entries(a->costs, a, b->costs, b);
}

static bool order_siblings(struct builder *builder)
{
	struct extra *extras = builder->extras.items;
	uint32_t count = 0;

	vec_for_each(extra, &builder->extras) {
		count += extra->child_count;
		extra->first_child = count;
	}
	if (!vec_extend(&builder->order, count))
		return false;
	for (uint32_t i = 1; i < builder->extras.count; i++) {
		uint32_t parent = extras[i].depth > 1 ? builder->tree.nodes.items[i].parent : 0;

		if (extras[i].row)
			builder->order.items[--extras[parent].first_child] = i;
	}
	vec_for_each(extra, &builder->extras)
		if (extra->child_count > 1)
			qsort_r(builder->order.items + extra->first_child, extra->child_count,
				sizeof(uint32_t), compare_siblings, builder);
	return true;
}

struct shown_frame {
	struct sl_frame frame;
	struct sl_costs costs;
};

static void open_frame(struct row *row, const struct extra *extra, const struct sl_frame *caller,
		       struct shown_frame *ret)
{
	*ret = (struct shown_frame){ { &row->function, caller, extra->depth - 1, &ret->costs },
				     extra->costs };
	row->costs.calls += extra->costs.calls;
	row->costs.instructions += extra->costs.instructions;
	row->costs.cycles += extra->costs.cycles;
	if (row->open++)
		return;
	row->costs.total_instructions += extra->costs.total_instructions;
	row->costs.total_cycles += extra->costs.total_cycles;
}

/* Goes down the tree, and uses up the counts of children on its way. */
static void walk(struct builder *builder, struct row *rows, struct shown_frame *frames)
{
	struct extra *open[CALL_GRAPH_MAX_DEPTH + 3] = { builder->extras.items };
	uint32_t depth = 0, count = 0;

	while (depth || open[0]->child_count) {
		struct extra *above = open[depth], *extra;

		if (!above->child_count) {
			rows[open[depth--]->row - 1].open--;
			continue;
		}
		above->child_count--;
		extra = &builder->extras.items[builder->order.items[above->first_child++]];
		extra->frame = count++;
		open_frame(&rows[extra->row - 1], extra, depth ? &frames[above->frame].frame : NULL,
			   &frames[extra->frame]);
		open[++depth] = extra;
	}
}

static bool attach_durations(struct builder *builder, const struct durations *durations,
			     struct row *rows, const struct shown_frame *frames)
{
	vec_for_each(spread, &durations->spreads) {
		uint32_t row = map_get(&builder->row_index, spread->group, spread->function);
		const struct extra *slowest =
			&builder->extras.items[builder->merged.items[spread->slowest.node]];
		struct sl_durations *result;

		if (row == MAP_NONE)
			continue;
		result = arena_copy(builder->arena, &spread->result, sizeof(*result));
		if (!result)
			return false;
		result->slowest_frame = slowest->row ? &frames[slowest->frame].frame : NULL;
		rows[row].function.durations = result;
	}
	return true;
}

static size_t keep_chosen(struct sl_stack_function **functions, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (functions[i]->chosen)
			functions[kept++] = functions[i];
	}
	return kept;
}

static bool publish(struct builder *builder, const struct durations *durations,
		    struct sl_stacks *ret)
{
	size_t count = builder->rows.count;
	struct row *rows = arena_alloc(builder->arena, (count + 1) * sizeof(*rows));
	struct shown_frame *frames =
		arena_alloc(builder->arena, (builder->order.count + 1) * sizeof(*frames));
	struct sl_stack_function **functions =
		rows ? result_list(builder->arena, rows, count, sizeof(*rows)) : NULL;

	if (!frames || !functions)
		return false;
	for (size_t i = 0; i < count; i++) {
		rows[i] = builder->rows.items[i];
		rows[i].function.costs = builder->has_sums ? &rows[i].summed : &rows[i].costs;
	}
	walk(builder, rows, frames);
	if (builder->stacks->sums)
		count = keep_chosen(functions, count);
	qsort((void *)functions, count, sizeof(void *), compare_functions);
	for (uint32_t i = 0; i < count; i++)
		functions[i]->index = i;
	ret->functions = (const struct sl_stack_function *const *)functions;
	ret->function_count = count;
	ret->frame_count = builder->stacks->sums ? 0 : builder->order.count;
	ret->frames = result_list(builder->arena, frames, ret->frame_count, sizeof(*frames));
	return ret->frames && attach_durations(builder, durations, rows, frames);
}

struct sl_error *call_graph_build(struct arena *arena, struct stacks *stacks,
				  const struct durations *durations, struct sl_stacks *ret)
{
	struct builder builder = { .arena = arena,
				   .stacks = stacks,
				   .has_sums = stacks->sums && stacks->sums->most_nodes };
	struct sl_error *error;
	bool ok;

	if (builder.has_sums)
		mark_slowest(stacks, durations);
	ok = merge_tree(&builder) && round_cycles(&builder) && add_up(&builder) &&
	     (!builder.has_sums || add_sums(&builder)) && order_siblings(&builder) &&
	     publish(&builder, durations, ret);
	error = call_tree_check(&builder.tree);
	call_tree_deinit(&builder.tree);
	vec_deinit(&builder.extras);
	vec_deinit(&builder.merged);
	vec_deinit(&builder.path);
	vec_deinit(&builder.chosen);
	vec_deinit(&builder.rows);
	vec_deinit(&builder.order);
	map_deinit(&builder.row_index);
	return ok || error ? error : error_no_memory();
}
