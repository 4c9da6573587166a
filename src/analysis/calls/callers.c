/*
 * A segment that ends in a call runs in a node for its call site, as if that were an inlined
 * function. So a callee's node hangs under the site's, at no cost to the walker of stacks.
 */
#include "analysis/calls/callers.h"

#include "analysis/stacks/function_sums.h"
#include "analysis/stacks/stack_report.h"
#include "api/results.h"
#include "engine/rows.h"

/* Beside a node. */
struct node_state {
	uint32_t first_child, next_sibling;
	/* The innermost function, or MARKER_NONE; the site in it, or 0. */
	uint32_t function, site;
	/* Its group of threads. */
	uint32_t group;
	/* For a function's node: an index into the edges. */
	uint32_t edge;
	/* Its stack goes through a function that the filter passes. */
	bool is_chosen;
	uint64_t instructions, fine_cycles;
};

struct edge_sum {
	uint32_t group, caller, callee;
	/* How many of the nodes on the way down have it. */
	uint32_t open;
};

struct site_sum {
	uint32_t edge, line;
	const char *file;
	struct fine_costs costs, outermost;
};

struct edge_finder {
	struct arena *arena;
	struct debug *debug;
	bool keeps_stacks;
	const struct source_line **entries_ret;
	struct sl_callers *result;
	struct stacks *stacks;
	struct node_state *states;
	/* Beside the functions: as in struct edge_sum. */
	uint32_t *open;
	const struct sl_stacks *graph;
	/* From the names of a function and of a group to a row of that. */
	struct map row_index;
	VEC(struct edge_sum) edges;
	VEC(struct site_sum) sites;
	/* From a caller and a callee; from an edge and a site; from an edge and a line. */
	struct map edge_index, site_index, line_index;
	struct names files;
};

static bool is_call(const struct edge_finder *finder, const struct call_node *node)
{
	return node->parent && node->function != MARKER_NONE &&
	       !finder->stacks->functions.list.items[node->function].is_site;
}

static bool enter(struct edge_finder *finder, uint32_t index)
{
	const struct call_node *node = &finder->stacks->world.tree.nodes.items[index];
	struct node_state *state = &finder->states[index], *above = &finder->states[node->parent];
	uint64_t key = (uint64_t)above->group << 32 | above->function;

	state->function = above->function;
	state->site = node->parent && node->function != MARKER_NONE ? node->function : above->site;
	state->group = node->parent ? above->group : node->function;
	state->is_chosen = above->is_chosen;
	if (!is_call(finder, node))
		return true;
	state->function = node->function;
	state->site = 0;
	state->is_chosen |= !finder->keeps_stacks || stacks_choose(finder->stacks, node->function);
	state->edge = map_get(&finder->edge_index, key, node->function);
	if (state->edge == MAP_NONE) {
		state->edge = (uint32_t)finder->edges.count;
		if (!vec_push(&finder->edges, (struct edge_sum){ state->group, above->function,
								 node->function, 0 }) ||
		    !map_put(&finder->edge_index, key, node->function, state->edge))
			return false;
	}
	finder->edges.items[state->edge].open++;
	finder->open[node->function]++;
	return true;
}

/* Sites on one line share a sum. */
static struct sl_error *find_sum(struct edge_finder *finder, uint32_t edge, uint32_t site,
				 uint32_t *ret)
{
	const struct function *place = &finder->stacks->functions.list.items[site];
	struct source_line line = { 0 };
	struct site_sum sum = { .edge = edge };
	struct sl_error *error;
	uint64_t key;

	*ret = map_get(&finder->site_index, edge, site);
	if (*ret != MAP_NONE)
		return NULL;
	error = site ? debug_line(finder->debug, place->code, place->offset, &line) : NULL;
	if (error)
		return error;
	if (line.file && !(sum.file = names_intern(&finder->files, line.file, SIZE_MAX)))
		return error_no_memory();
	sum.line = line.file ? line.line : 0;
	key = (uint64_t)edge << 32 | sum.line;
	*ret = map_get(&finder->line_index, key, (uintptr_t)sum.file);
	if (*ret == MAP_NONE) {
		*ret = (uint32_t)finder->sites.count;
		if (!vec_push(&finder->sites, sum) ||
		    !map_put(&finder->line_index, key, (uintptr_t)sum.file, *ret))
			return error_no_memory();
	}
	return map_put(&finder->site_index, edge, site, *ret) ? NULL : error_no_memory();
}

static bool is_wanted(struct edge_finder *finder, const struct edge_sum *edge)
{
	return finder->keeps_stacks || stacks_choose(finder->stacks, edge->callee) ||
	       (edge->caller && stacks_choose(finder->stacks, edge->caller));
}

/* By now the node's state has the costs of all below it. */
static struct sl_error *leave(struct edge_finder *finder, uint32_t index)
{
	const struct call_node *node = &finder->stacks->world.tree.nodes.items[index];
	struct node_state *state = &finder->states[index], *above = &finder->states[node->parent];
	struct edge_sum *edge;
	struct site_sum *sum;
	struct sl_error *error;
	uint32_t at;

	if (state->is_chosen) {
		state->instructions += node->instructions;
		state->fine_cycles += node->fine_cycles;
	}
	above->instructions += state->instructions;
	above->fine_cycles += state->fine_cycles;
	if (!is_call(finder, node))
		return NULL;
	edge = &finder->edges.items[state->edge];
	edge->open--;
	finder->open[node->function]--;
	if (!(state->instructions || (node->calls && state->is_chosen)) || !is_wanted(finder, edge))
		return NULL;
	error = find_sum(finder, state->edge, above->site, &at);
	if (error)
		return error;
	sum = &finder->sites.items[at];
	sum->costs.calls += node->calls;
	if (!edge->open) {
		sum->costs.instructions += state->instructions;
		sum->costs.fine_cycles += state->fine_cycles;
	}
	if (!finder->open[node->function]) {
		sum->outermost.instructions += state->instructions;
		sum->outermost.fine_cycles += state->fine_cycles;
	}
	return NULL;
}

/* Uses up the links to children on its way. */
static struct sl_error *walk(struct edge_finder *finder)
{
	const struct call_tree *tree = &finder->stacks->world.tree;
	struct node_state *states = finder->states;
	struct sl_error *error = NULL;

	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		states[i].next_sibling = states[tree->nodes.items[i].parent].first_child;
		states[tree->nodes.items[i].parent].first_child = i;
	}
	for (uint32_t at = 0; !error && (at || states->first_child);) {
		uint32_t child = states[at].first_child;

		if (child) {
			states[at].first_child = states[child].next_sibling;
			error = enter(finder, child) ? NULL : error_no_memory();
		} else {
			error = leave(finder, at);
		}
		at = child ? child : tree->nodes.items[at].parent;
	}
	return error;
}

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

static int compare_functions(const struct sl_stack_function *a, const struct sl_stack_function *b)
{
	return COMPARE(a ? a->index : UINT32_MAX, b ? b->index : UINT32_MAX);
}

static int compare_edges(const void *left, const void *right)
{
	const struct sl_call_edge *a = left, *b = right;
	int order = COMPARE(b->cycles, a->cycles);

	order = order ? order : COMPARE(b->instructions, a->instructions);
	order = order ? order : compare_functions(a->caller, b->caller);
	return order ? order : compare_functions(a->callee, b->callee);
}

/* Those of one edge come together. */
static int compare_sums(const void *left, const void *right)
{
	const struct site_sum *a = left, *b = right;
	int order = COMPARE(a->edge, b->edge);

	order = order ? order : COMPARE(b->costs.fine_cycles, a->costs.fine_cycles);
	order = order ? order : COMPARE(b->costs.instructions, a->costs.instructions);
	order = order ? order : compare_texts(a->file, b->file);
	return order ? order : COMPARE(a->line, b->line);
}

static uint64_t rounded(uint64_t fine_cycles)
{
	return (fine_cycles + (1U << (CYCLE_FRACTION_BITS - 1))) >> CYCLE_FRACTION_BITS;
}

/* The call graph has its own copies of the names. */
static uint64_t hash_code(const char *dso, const char *symbol)
{
	return hash_pair(hash_text(dso), hash_text(symbol));
}

static uint64_t hash_threads(const char *comm, int32_t pid, int32_t tid)
{
	return hash_pair(hash_text(comm), (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid);
}

static bool index_rows(struct edge_finder *finder)
{
	for (uint32_t i = 0; i < finder->graph->function_count; i++) {
		struct sl_stack_function *row =
			(struct sl_stack_function *)finder->graph->functions[i];

		row->chosen = filter_passes_code(
			finder->stacks->filter, finder->debug, KEYS_OF_CODE,
			&(struct keys){ .dso = row->dso, .symbol = row->symbol });
		if (!map_put(&finder->row_index, hash_code(row->dso, row->symbol),
			     hash_threads(row->comm, row->pid, row->tid), i))
			return false;
	}
	return true;
}

/* NULL for MARKER_NONE; and beyond the depth of a call graph, for what ran nothing itself. */
static const struct sl_stack_function *row_of(const struct edge_finder *finder, uint32_t group,
					      uint32_t index)
{
	const struct function *function = &finder->stacks->functions.list.items[index];
	const struct keys *keys = &finder->stacks->groups.items[group];
	uint32_t row = map_get(&finder->row_index, hash_code(function->dso, function->distinct),
			       hash_threads(keys->comm, keys->pid, keys->tid));

	return row == MAP_NONE ? NULL : finder->graph->functions[row];
}

/* The sums are rounded as they add up, so that an edge has the nearest whole number. */
static bool add_site(struct edge_finder *finder, const struct site_sum *sum, uint64_t *fine_cycles,
		     struct sl_call_edge *edge, struct call_site *ret)
{
	*fine_cycles += sum->costs.fine_cycles;
	*ret = (struct call_site){
		.site = { .calls = sum->costs.calls,
			  .instructions = sum->costs.instructions,
			  .cycles = rounded(*fine_cycles) - edge->cycles },
		.line = sum->line,
		.outermost_instructions = sum->outermost.instructions,
		.outermost_cycles = rounded(sum->outermost.fine_cycles),
	};
	edge->calls += ret->site.calls;
	edge->instructions += ret->site.instructions;
	edge->cycles += ret->site.cycles;
	edge->site_count++;
	if (!sum->file)
		return true;
	ret->file = arena_copy(finder->arena, sum->file, strlen(sum->file));
	ret->site.srcline = arena_format(finder->arena, "%s:%u", sum->file, sum->line);
	return ret->file && ret->site.srcline;
}

static bool publish(struct edge_finder *finder)
{
	size_t site_count = finder->sites.count, count = 0;
	struct call_site *sites = arena_alloc(finder->arena, (site_count + 1) * sizeof(*sites));
	struct sl_call_edge *edges = arena_alloc(
		finder->arena, (MIN(finder->edges.count, site_count) + 1) * sizeof(*edges));
	const struct sl_call_site **list =
		sites ? result_list(finder->arena, sites, site_count, sizeof(*sites)) : NULL;
	uint64_t fine_cycles = 0;

	if (!edges || !list)
		return false;
	vec_sort(&finder->sites, compare_sums);
	for (size_t i = 0; i < site_count; i++) {
		const struct site_sum *sum = &finder->sites.items[i];
		const struct edge_sum *edge = &finder->edges.items[sum->edge];
		const struct sl_stack_function *callee = row_of(finder, edge->group, edge->callee);

		if (!callee)
			continue;
		if (!i || sum->edge != sum[-1].edge) {
			edges[count++] =
				(struct sl_call_edge){ .caller = row_of(finder, edge->group,
									edge->caller),
						       .callee = callee,
						       .sites = list + i };
			fine_cycles = 0;
		}
		if (!add_site(finder, sum, &fine_cycles, &edges[count - 1], &sites[i]))
			return false;
	}
	qsort(edges, count, sizeof(*edges), compare_edges);
	finder->result->edge_count = count;
	finder->result->edges = result_list(finder->arena, edges, count, sizeof(*edges));
	return finder->result->edges;
}

/* The graph has one group of threads. */
static struct sl_error *find_entries(struct edge_finder *finder)
{
	struct source_line *entries =
		arena_alloc(finder->arena, (finder->graph->function_count + 1) * sizeof(*entries));
	struct sl_error *error = NULL;

	if (!entries)
		return error_no_memory();
	*finder->entries_ret = entries;
	for (uint32_t i = 0; !error && i < finder->stacks->functions.list.count; i++) {
		const struct function *function = &finder->stacks->functions.list.items[i];
		const struct sl_stack_function *row =
			function->code && !function->is_site ? row_of(finder, 0, i) : NULL;

		if (row)
			error = debug_line(finder->debug, function->code, function->offset,
					   &entries[row->index]);
	}
	return error;
}

static struct sl_error *read_tree(void *context, struct stacks *stacks,
				  const struct sl_stacks *graph)
{
	struct edge_finder *finder = context;
	struct sl_error *error;

	finder->stacks = stacks;
	finder->states = calloc(stacks->world.tree.nodes.count, sizeof(*finder->states));
	finder->open = calloc(stacks->functions.list.count, sizeof(*finder->open));
	finder->graph = graph;
	if (!finder->states || !finder->open || !index_rows(finder))
		return error_no_memory();
	error = walk(finder);
	if (!error && finder->entries_ret)
		error = find_entries(finder);
	return error || publish(finder) ? error : error_no_memory();
}

struct sl_error *callers_find(struct arena *arena, const struct run_options *run,
			      struct debug *debug, const struct sl_stacks_options *options,
			      const struct source_line **entries_ret, struct stack_limit *limit,
			      struct sl_callers *ret)
{
	struct edge_finder finder = { arena, debug, entries_ret != NULL, entries_ret,
				      .result = ret };
	struct sl_stacks graph = { 0 };
	struct sl_error *error = stack_report_with(
		arena, run, debug, options,
		&(struct site_reader){ read_tree, &finder, !entries_ret }, limit, &graph);

	ret->functions = graph.functions;
	ret->function_count = graph.function_count;
	ret->ledger = graph.ledger;
	free(finder.states);
	free(finder.open);
	map_deinit(&finder.row_index);
	vec_deinit(&finder.edges);
	vec_deinit(&finder.sites);
	map_deinit(&finder.edge_index);
	map_deinit(&finder.site_index);
	map_deinit(&finder.line_index);
	names_deinit(&finder.files);
	return error;
}
