#include "datatypes/function.h"

#include "base/bisect.h"
#include "datatypes/typeflow.h"

static void keep_sites(struct typed_function *function, struct pool *pool,
		       const struct control_flow_graph *graph, const struct type_finding *findings)
{
	struct access_site *sites;
	size_t count = 0;

	vec_for_each(instruction, &graph->instructions)
		count += instruction->operation.memory.count != 0;
	sites = pool_alloc(pool, count * sizeof(*sites));
	for (size_t i = 0; sites && i < graph->instructions.count; i++) {
		const struct graph_instruction *instruction = &graph->instructions.items[i];

		if (instruction->operation.memory.count)
			sites[function->site_count++] = (struct access_site){
				.address = instruction->address,
				.end = instruction->address + instruction->operation.size_bytes,
				.targets = { findings[i].targets[0], findings[i].targets[1] },
				.is_linkage = findings[i].is_linkage,
			};
	}
	function->sites = sites;
}

static void analyse(struct typed_function *function, struct image *image,
		    struct control_flow_graph *graph, const struct locals *locals, uint64_t entry)
{
	struct pool *pool = &image->shop->pool;
	struct type_finding *findings;

	if (!graph_link(graph, pool, entry))
		return;
	findings = calloc(graph->instructions.count, sizeof(*findings));
	if (!pool_check(pool, findings))
		return;
	if (!typeflow_run(image, graph, locals, findings))
		memset(findings, 0, graph->instructions.count * sizeof(*findings));
	keep_sites(function, pool, graph, findings);
	free(findings);
}

static void load_described(struct typed_function *function, struct image *image, Dwarf_Die die)
{
	struct locals locals = { 0 };
	struct control_flow_graph graph = { 0 };
	Dwarf_Addr base, start, end, entry = 0;
	bool ok = true;

	function->has_dwarf = true;
	locals_load(&locals, image, &die);
	function->facts = pool_copy(&image->shop->pool, locals.facts.items,
				    locals.facts.count * sizeof(struct local_fact));
	function->fact_count = function->facts ? locals.facts.count : 0;
	/* The part with the entry comes first, then any cold ones. */
	for (ptrdiff_t next = 0;
	     ok && (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
		entry = entry ? entry : start;
		ok = graph_add_code(&graph, image, &locals, start, end);
	}
	if (ok)
		analyse(function, image, &graph, &locals, entry);
	graph_deinit(&graph);
	locals_deinit(&locals);
}

static void load_bare(struct typed_function *function, struct image *image, struct symbol symbol)
{
	const struct locals none = { 0 };
	struct control_flow_graph graph = { 0 };

	if (graph_add_code(&graph, image, &none, symbol.start, symbol.end))
		analyse(function, image, &graph, &none, symbol.start);
	graph_deinit(&graph);
}

const struct typed_function *function_at(struct image *image, uint64_t address)
{
	const struct indexed_function *described;
	struct symbol symbol = { 0 };
	struct typed_function *function;
	uint64_t key;

	image_load(image);
	described = dwarf_index_function(&image->index, address);
	if (!described)
		symbol = image_function_symbol(image, address);
	if (!described && !symbol.name)
		return NULL;
	key = described ? (uintptr_t)described->die.addr : symbol.start;
	if (memo_get(&image->functions, key, symbol.end, &function))
		return function;
	function = pool_alloc(&image->shop->pool, sizeof(*function));
	if (function && described)
		load_described(function, image, described->die);
	else if (function)
		load_bare(function, image, symbol);
	memo_put(&image->shop->pool, &image->functions, key, symbol.end, function);
	return function;
}

const struct access_site *function_site(const struct typed_function *function, uint64_t address)
{
	size_t at = bisect(i, function->site_count, function->sites[i].end <= address);

	if (at == function->site_count || function->sites[at].address > address)
		return NULL;
	return &function->sites[at];
}
