#include "decode/block_cache.h"

#include "base/pages.h"
#include "decode/mapped_sections.h"

/*
 * A long run without a waypoint is cut at multiples of this offset. Entering it
 * at many points then costs little more than decoding it once.
 */
#define LONG_RUN_BYTES 4096
/* Zeros are valid A32 and T32 instructions, but so many in a row are not code. */
#define PADDING_BYTES 32
#define A64_BYTES 4
/* How many instructions one leaf of the directory covers. */
#define LEAF_SIZE 32
#define JOINED_AT_ONCE 256

static uint32_t fail(struct flow *flow)
{
	flow->failed = true;
	return 0;
}

bool flow_init(struct flow *flow, const struct space *space, bool use_links)
{
	struct graph *graph = &flow->graph;

	memset(flow, 0, sizeof(*flow));
	flow->space = space;
	flow->use_links = use_links;
	flow->targets = pages_alloc(FLOW_TARGETS * sizeof(struct target));
	/* The block 0 has its two paths, like any other. */
	return flow->targets && vec_extend(&graph->blocks, 1) && vec_extend(&graph->homes, 1) &&
	       vec_extend(&flow->nodes, 1) && vec_extend(&graph->paths, 2) &&
	       vec_extend(&graph->path_instructions, 2) && vec_extend(&flow->links, 2) &&
	       vec_extend(&flow->link_offsets, 2) && vec_extend(&graph->edges, 1) &&
	       vec_extend(&flow->leaves, 1) && places_init(flow) &&
	       path_cache_init(&flow->path_cache);
}

void flow_deinit(struct flow *flow)
{
	vec_deinit(&flow->graph.blocks);
	vec_deinit(&flow->graph.homes);
	vec_deinit(&flow->graph.paths);
	vec_deinit(&flow->graph.path_instructions);
	vec_deinit(&flow->graph.edges);
	vec_deinit(&flow->graph.skips);
	vec_deinit(&flow->directory);
	vec_deinit(&flow->leaves);
	vec_deinit(&flow->nodes);
	vec_deinit(&flow->links);
	vec_deinit(&flow->exits);
	vec_deinit(&flow->link_offsets);
	pages_free(flow->targets, FLOW_TARGETS * sizeof(struct target));
	flow->targets = NULL;
	vec_deinit(&flow->windows);
	map_deinit(&flow->block_index);
	map_deinit(&flow->window_index);
	map_deinit(&flow->path_index);
	places_deinit(flow);
	path_cache_deinit(&flow->path_cache);
}

size_t flow_size_bytes(const struct flow *flow)
{
	return flow->nodes.count * (sizeof(struct block) + sizeof(uint64_t) + sizeof(struct node)) +
	       flow->graph.paths.count *
		       (sizeof(struct path) + 2 * sizeof(uint32_t) + sizeof(uint64_t)) +
	       (flow->graph.edges.count + flow->directory.count + flow->leaves.count) *
		       sizeof(uint32_t) +
	       flow->exits.count * sizeof(struct target) +
	       flow->graph.skips.count * sizeof(struct skip) +
	       flow->windows.count * sizeof(struct window) + map_size_bytes(&flow->block_index) +
	       map_size_bytes(&flow->window_index) + map_size_bytes(&flow->path_index) +
	       places_size_bytes(flow) + path_cache_size_bytes(&flow->path_cache);
}

uint32_t flow_intern_window(struct flow *flow, struct code *code, struct code_span span,
			    uint64_t bias)
{
	bool is_home = code_is_at_home(code, bias);
	/* The two offsets take 40 bits each, the rules 8 and the code 32. */
	uint64_t key1 = span.start << 24 | (span.end & 0xffff) << 8 | flow->rules;
	uint64_t key2 = (uint64_t)is_home << 63 | (span.end >> 16) << 32 | code_index(code);
	uint32_t index = map_get(&flow->window_index, key1, key2);
	struct window window = { code, span, flow->rules, (uint32_t)flow->directory.count,
				 .home = is_home ? bias : 0 };

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)flow->windows.count;
	if (!vec_push(&flow->windows, window) ||
	    !vec_extend(&flow->directory, flow->directory.count +
						  (span.end - span.start) / A64_BYTES / LEAF_SIZE +
						  1) ||
	    !map_put(&flow->window_index, key1, key2, index))
		return MAP_NONE;
	return index;
}

static bool reserve_paths(struct flow *flow, size_t paths, size_t edges)
{
	return vec_reserve(&flow->graph.paths, paths) && vec_reserve(&flow->links, paths) &&
	       vec_reserve(&flow->link_offsets, paths) &&
	       vec_reserve(&flow->graph.path_instructions, paths) &&
	       vec_reserve(&flow->graph.edges, edges);
}

/* There is room for it. */
static uint32_t add_path(struct flow *flow, struct path path, uint32_t instructions)
{
	struct graph *graph = &flow->graph;

	flow->links.items[flow->links.count++] = 0;
	flow->link_offsets.count++;
	graph->path_instructions.items[graph->path_instructions.count++] = instructions;
	graph->paths.items[graph->paths.count] = path;
	return (uint32_t)graph->paths.count++;
}

static bool is_zero(const uint8_t *bytes, size_t size_bytes)
{
	return !(size_bytes == 4 ? load_u32(bytes) : load_u16(bytes));
}

/* Passes over plain A64 instructions quickly, but leaves one for the block to end with. */
static uint64_t skip_plain(const struct code_span *span, uint64_t at, uint64_t end)
{
	end = MIN(end, span->end);
	while (at + 2 * A64_BYTES <= end &&
	       a64_is_surely_plain(load_u32(span->bytes + (at - span->start))))
		at += A64_BYTES;
	return at;
}

/* Extends @block by whole instructions up to the offset @end, or to its first waypoint. */
static void decode_block(const struct window *window, uint64_t end, bool to_waypoint,
			 struct block *block)
{
	const struct code_span *span = &window->span;
	uint64_t at = block->offset;
	unsigned conditional = 0, zero_bytes = 0;
	struct insn insn;

	if (block->isa == ISA_A64) {
		at = skip_plain(span, at, end);
		block->instructions += (at - block->offset) / A64_BYTES;
	}
	while (at < end && isa_decode(block->isa, window->rules, span->bytes + (at - span->start),
				      span->end - at, at, &insn)) {
		if (conditional) {
			insn.flags |= INSN_CONDITIONAL;
			conditional--;
		}
		if (insn.it_count)
			conditional = insn.it_count;
		zero_bytes = is_zero(span->bytes + (at - span->start), insn.size_bytes) ?
				     zero_bytes + insn.size_bytes :
				     0;
		if (zero_bytes >= PADDING_BYTES)
			insn.kind = INSN_UNDEFINED;
		at += insn.size_bytes;
		block->instructions++;
		block->last = insn;
		if (to_waypoint && insn.kind != INSN_PLAIN)
			break;
	}
	block->size_bytes = (uint32_t)(at - block->offset);
}

/* @exact_bytes is 0 for a block that ends where the code says. */
static uint64_t block_key(uint32_t window, enum isa isa, uint32_t exact_bytes, bool continues)
{
	return (uint64_t)window << 32 | exact_bytes << 3 | isa << 1 | continues;
}

static uint32_t add_block(struct flow *flow, uint32_t window, struct block block)
{
	struct graph *graph = &flow->graph;
	uint32_t index = (uint32_t)graph->blocks.count;

	if (!block.instructions)
		return 0;
	block.code = flow->windows.items[window].code;
	if (!vec_reserve(&graph->blocks, 1) || !vec_reserve(&graph->homes, 1) ||
	    !reserve_paths(flow, 2, 2) ||
	    !vec_push(&flow->nodes, (struct node){ (uint32_t)graph->paths.count, window }))
		return fail(flow);
	for (unsigned taken = 0; taken < 2; taken++) {
		add_path(flow, (struct path){ (uint32_t)graph->edges.count, 1 },
			 block.instructions);
		graph->edges.items[graph->edges.count++] = EDGE(index, taken);
	}
	graph->homes.items[graph->homes.count++] = flow->windows.items[window].home;
	graph->blocks.items[graph->blocks.count++] = block;
	return index;
}

static uint32_t index_block(struct flow *flow, uint64_t key, uint64_t offset, uint32_t block)
{
	return !block || map_put(&flow->block_index, key, offset, block) ? block : fail(flow);
}

static uint32_t add_whole_block(struct flow *flow, uint32_t window, uint64_t offset, enum isa isa)
{
	struct block block = { .offset = offset, .isa = isa };

	decode_block(&flow->windows.items[window], (offset / LONG_RUN_BYTES + 2) * LONG_RUN_BYTES,
		     true, &block);
	block.continues = block.last.kind == INSN_PLAIN;
	return add_block(flow, window, block);
}

static uint32_t a64_block(struct flow *flow, uint32_t window_index, uint64_t offset)
{
	const struct window *window = &flow->windows.items[window_index];
	size_t number = (offset - window->span.start) / A64_BYTES;
	uint32_t *leaf = &flow->directory.items[window->first_leaf + number / LEAF_SIZE], *block;

	if (!*leaf) {
		if (!vec_extend(&flow->leaves, flow->leaves.count + LEAF_SIZE))
			return fail(flow);
		*leaf = (uint32_t)flow->leaves.count - LEAF_SIZE;
	}
	block = &flow->leaves.items[*leaf + number % LEAF_SIZE];
	if (!*block)
		*block = add_whole_block(flow, window_index, offset, ISA_A64);
	return *block;
}

static uint32_t block_in_window(struct flow *flow, uint32_t window, uint64_t offset, enum isa isa)
{
	const struct code_span *span = &flow->windows.items[window].span;
	uint64_t key = block_key(window, isa, 0, false);
	uint32_t block;

	if (offset < span->start || offset >= span->end)
		return 0;
	if (isa == ISA_A64 && (offset - span->start) % A64_BYTES == 0)
		return a64_block(flow, window, offset);
	block = map_get(&flow->block_index, key, offset);
	return block != MAP_NONE ?
		       block :
		       index_block(flow, key, offset, add_whole_block(flow, window, offset, isa));
}

uint32_t flow_block_at(struct flow *flow, uint32_t place, uint64_t address, enum isa isa)
{
	return block_in_window(flow, flow->places.items[place].window,
			       address - flow_bias(flow, place), isa);
}

static int32_t add_exit(struct flow *flow, const struct window *window, uint64_t offset,
			bool continues)
{
	if (!window->home_place)
		return 0;
	if (!vec_push(&flow->exits, (struct target){ .address = offset + window->home }))
		return (int32_t)fail(flow);
	return LINK_EXIT(flow->exits.count - 1, continues);
}

static int32_t find_link(struct flow *flow, uint32_t block, bool taken)
{
	const struct block *from = &flow->graph.blocks.items[block];
	uint32_t window = flow->nodes.items[block].window;
	uint64_t offset = block_next_offset(from, taken);

	if (from->continues)
		return add_exit(flow, &flow->windows.items[window], offset, true);
	if (!block || !block_allows(from, taken) || (from->last.flags & INSN_EXCEPTION_RETURN))
		return 0;
	if (taken && from->last.kind == INSN_INDIRECT)
		return LINK_INDIRECT;
	block = block_in_window(flow, window, offset, block_next_isa(from, taken));
	return block ? (int32_t)flow->nodes.items[block].path :
		       add_exit(flow, &flow->windows.items[window], offset, false);
}

int32_t flow_link(struct flow *flow, uint32_t path)
{
	uint32_t edge = flow_last_edge(flow, path);
	int32_t link = find_link(flow, EDGE_BLOCK(edge), EDGE_TAKEN(edge));

	flow->links.items[path] = link;
	flow->link_offsets.items[path] =
		block_next_offset(&flow->graph.blocks.items[EDGE_BLOCK(edge)], EDGE_TAKEN(edge));
	return link;
}

uint32_t flow_exact_block(struct flow *flow, uint32_t place, struct block shape)
{
	uint32_t window = flow->places.items[place].window;
	uint64_t key = block_key(window, shape.isa, shape.size_bytes, shape.continues);
	uint32_t index = map_get(&flow->block_index, key, shape.offset);

	if (index != MAP_NONE)
		return index;
	if (!shape.instructions)
		decode_block(&flow->windows.items[window], shape.offset + shape.size_bytes, false,
			     &shape);
	return index_block(flow, key, shape.offset, add_block(flow, window, shape));
}

static bool path_has_steps(const struct flow *flow, uint32_t index, const struct step *steps,
			   size_t count)
{
	struct path path = flow->graph.paths.items[index];

	if (path.edge_count != count)
		return false;
	for (size_t i = 0; i < count; i++) {
		uint32_t edge = flow->graph.edges.items[path.first_edge + i];

		if (flow_edge_path(flow, EDGE_BLOCK(edge), EDGE_TAKEN(edge)) != steps[i].path)
			return false;
	}
	return true;
}

static bool reserve_joined(struct flow *flow, size_t edges)
{
	if (!reserve_paths(flow, JOINED_AT_ONCE, edges))
		return false;
	if (flow->next_joined < flow->end_joined)
		return true;
	flow->next_joined = (uint32_t)flow->graph.paths.count;
	flow->end_joined = flow->next_joined + JOINED_AT_ONCE;
	for (unsigned i = 0; i < JOINED_AT_ONCE; i++)
		add_path(flow, (struct path){ 0 }, 0);
	return true;
}

uint32_t flow_join_steps(struct flow *flow, const struct step *steps, size_t count)
{
	struct graph *graph = &flow->graph;
	uint32_t instructions = 0, index;
	uint64_t hash = 0;

	if (count == 1)
		return steps->path;
	for (size_t i = 0; i < count; i++)
		hash = (hash + steps[i].path) * 0x9e3779b97f4a7c15ULL;
	index = map_get(&flow->path_index, hash, steps->path);
	if (index != MAP_NONE && path_has_steps(flow, index, steps, count))
		return index;
	if (!reserve_joined(flow, count) ||
	    !map_put(&flow->path_index, hash, steps->path, flow->next_joined))
		return fail(flow);
	index = flow->next_joined++;
	graph->paths.items[index] = (struct path){ (uint32_t)graph->edges.count, (uint32_t)count };
	for (size_t i = 0; i < count; i++) {
		graph->edges.items[graph->edges.count++] = flow_last_edge(flow, steps[i].path);
		instructions += graph->path_instructions.items[steps[i].path];
	}
	graph->path_instructions.items[index] = instructions;
	flow->counts.paths_made++;
	return index;
}

uint32_t flow_skip_path(struct flow *flow, struct skip skip)
{
	struct graph *graph = &flow->graph;
	/* Its top bit keeps it apart from the keys of other paths. */
	uint64_t key = 1ULL << 63 | (uint64_t)skip.enters << 62 | (uint64_t)skip.reason << 56 |
		       (uint64_t)skip.branches << 32 |
		       (skip.code ? code_index(skip.code) : UINT32_MAX);
	uint32_t index = map_get(&flow->path_index, skip.address, key);

	if (index != MAP_NONE)
		return index;
	if (!reserve_paths(flow, 1, 0) || !vec_push(&graph->skips, skip) ||
	    !map_put(&flow->path_index, skip.address, key, (uint32_t)graph->paths.count))
		return fail(flow);
	return add_path(flow, (struct path){ (uint32_t)graph->skips.count - 1, 0 },
			SKIP_INSTRUCTIONS);
}
