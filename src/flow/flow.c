#include "flow/flow.h"

/*
 * A long run without a waypoint is cut at multiples of this offset. Entering it
 * at many points then costs little more than decoding it once.
 */
#define LONG_RUN_BYTES 4096
/* Zeros are valid A32 and T32 instructions, but so many in a row are not code. */
#define PADDING_BYTES 32
#define A64_BYTES 4
/* How much code shares one hint. */
#define HINT_BYTES 256
/* How many instructions one leaf of the directory covers. */
#define LEAF_SIZE 32

static uint32_t fail(struct flow *flow)
{
	flow->failed = true;
	return 0;
}

bool flow_init(struct flow *flow, const struct space *space, bool use_links)
{
	struct graph *graph = &flow->graph;

	*flow = (struct flow){ .space = space, .stamp = 1, .use_links = use_links };
	return vec_push(&graph->blocks, (struct block){ 0 }) &&
	       vec_push(&flow->nodes, (struct node){ 0 }) &&
	       vec_push(&graph->paths, (struct path){ 0 }) &&
	       vec_push(&graph->path_instructions, 0) && vec_push(&flow->leaves, 0) &&
	       vec_push(&graph->biases, 0) && vec_push(&flow->places, (struct place){ 0 }) &&
	       strides_init(&flow->strides);
}

void flow_deinit(struct flow *flow)
{
	vec_deinit(&flow->graph.blocks);
	vec_deinit(&flow->graph.paths);
	vec_deinit(&flow->graph.path_instructions);
	vec_deinit(&flow->graph.edges);
	vec_deinit(&flow->graph.biases);
	vec_deinit(&flow->directory);
	vec_deinit(&flow->leaves);
	vec_deinit(&flow->nodes);
	vec_deinit(&flow->windows);
	vec_deinit(&flow->places);
	map_deinit(&flow->block_index);
	map_deinit(&flow->window_index);
	map_deinit(&flow->place_index);
	strides_deinit(&flow->strides);
}

size_t flow_size_bytes(const struct flow *flow)
{
	return flow->nodes.count * (sizeof(struct block) + sizeof(struct node)) +
	       flow->graph.paths.count * (sizeof(struct path) + sizeof(uint32_t)) +
	       (flow->graph.edges.count + flow->directory.count + flow->leaves.count) *
		       sizeof(uint32_t) +
	       flow->windows.count * sizeof(struct window) + map_size_bytes(&flow->block_index) +
	       map_size_bytes(&flow->window_index) + map_size_bytes(&flow->place_index) +
	       strides_size_bytes(&flow->strides);
}

void flow_set_view(struct flow *flow, const struct view *view, unsigned rules)
{
	if (likely(rules == flow->rules && memcmp(view, &flow->view, sizeof(*view)) == 0))
		return;
	flow->view = *view;
	flow->rules = rules;
	if (++flow->stamp)
		return;
	vec_for_each(place, &flow->places)
		place->stamp = 0;
	memset(flow->dead_ends, 0, sizeof(flow->dead_ends));
	flow->stamp = 1;
}

static uint32_t intern_window(struct flow *flow, struct code *code, struct code_span span)
{
	/* The two offsets take 40 bits each, the rules 8 and the code 32. */
	uint64_t key1 = span.start << 24 | (span.end & 0xffff) << 8 | flow->rules;
	uint64_t key2 = (span.end >> 16) << 32 | code_index(code);
	uint32_t index = map_get(&flow->window_index, key1, key2);

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)flow->windows.count;
	if (!vec_push(&flow->windows, (struct window){ code, span, flow->rules,
						       (uint32_t)flow->directory.count }) ||
	    !vec_extend(&flow->directory, flow->directory.count +
						  (span.end - span.start) / A64_BYTES / LEAF_SIZE +
						  1) ||
	    !map_put(&flow->window_index, key1, key2, index))
		return MAP_NONE;
	return index;
}

static uint32_t intern_place(struct flow *flow, uint32_t window, uint64_t bias)
{
	uint32_t index = map_get(&flow->place_index, window, bias);

	if (index == MAP_NONE) {
		index = (uint32_t)flow->places.count;
		if (window == MAP_NONE || !vec_reserve(&flow->graph.biases, 1) ||
		    !vec_push(&flow->places, (struct place){ .window = window }))
			return fail(flow);
		flow->graph.biases.items[flow->graph.biases.count++] = bias;
		if (!map_put(&flow->place_index, window, bias, index))
			return fail(flow);
	}
	flow->places.items[index].stamp = flow->stamp;
	return index;
}

static bool place_holds(const struct flow *flow, uint32_t place, uint64_t address)
{
	uint64_t offset = address - flow->graph.biases.items[place];

	return flow->places.items[place].stamp == flow->stamp &&
	       offset >= flow_window(flow, place)->span.start &&
	       offset < flow_window(flow, place)->span.end;
}

static struct location look_up(struct flow *flow, uint64_t address)
{
	struct placement placement = { 0 };
	struct location found = { 0 };
	uint64_t offset, before, after;
	struct code_span span;

	found.reason = space_find(flow->space, &flow->view, address, &placement);
	found.code = placement.code;
	offset = address - placement.bias;
	if (!found.reason)
		found.reason = code_span_at(found.code, offset, &span);
	if (!found.reason && span.end >= CODE_MAX_OFFSET)
		found.reason = GAP_UNSUPPORTED;
	if (found.reason)
		return found;

	before = MIN(offset - span.start, address - placement.start);
	after = MIN(span.end - offset, placement.end - address);
	span = (struct code_span){ span.bytes + (offset - before - span.start), offset - before,
				   offset + after };
	found.place = intern_place(flow, intern_window(flow, found.code, span), placement.bias);
	if (!found.place)
		found.reason = GAP_UNSUPPORTED;
	return found;
}

struct location flow_locate(struct flow *flow, uint64_t address)
{
	struct dead_end *dead_end = &flow->dead_ends[address / A64_BYTES % FLOW_DEAD_ENDS];
	uint32_t *hint = &flow->hints[(address / HINT_BYTES ^ address / HINT_BYTES / FLOW_HINTS) %
				      FLOW_HINTS];
	struct location found;

	if (!flow->use_links)
		return look_up(flow, address);
	if (!place_holds(flow, *hint, address))
		*hint = place_holds(flow, flow->last_place, address) ? flow->last_place : 0;
	if (*hint)
		return (struct location){ .place = *hint, .code = flow_window(flow, *hint)->code };
	if (dead_end->address == address && dead_end->stamp == flow->stamp)
		return (struct location){ .reason = dead_end->reason, .code = dead_end->code };
	found = look_up(flow, address);
	*hint = flow->last_place = found.place;
	if (!found.place)
		*dead_end = (struct dead_end){ address, found.code, flow->stamp, found.reason };
	return found;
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
	if (!block.instructions)
		return 0;
	block.code = flow->windows.items[window].code;
	if (!vec_reserve(&flow->graph.blocks, 1) ||
	    !vec_push(&flow->nodes, (struct node){ .window = window,
						   .is_call = !!(block.last.flags & INSN_CALL) }))
		return fail(flow);
	flow->graph.blocks.items[flow->graph.blocks.count] = block;
	return (uint32_t)flow->graph.blocks.count++;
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
			       address - flow->graph.biases.items[place], isa);
}

uint32_t flow_link(struct flow *flow, uint32_t block, bool taken)
{
	const struct block *from = &flow->graph.blocks.items[block];
	uint32_t next = LINK_INDIRECT;

	if (!block || from->continues || !block_allows(from, taken) ||
	    (from->last.flags & INSN_EXCEPTION_RETURN))
		return 0;
	if (!taken || from->last.kind != INSN_INDIRECT)
		next = block_in_window(flow, flow->nodes.items[block].window,
				       block_next_offset(from, taken), block_next_isa(from, taken));
	flow->nodes.items[block].next[taken] = next;
	return next;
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

uint32_t flow_add_path(struct flow *flow, const uint32_t *edges, size_t count)
{
	struct graph *graph = &flow->graph;
	uint32_t instructions = 0;

	if (!vec_reserve(&graph->edges, count) || !vec_reserve(&graph->path_instructions, 1) ||
	    !vec_push(&graph->paths,
		      (struct path){ (uint32_t)graph->edges.count, (uint32_t)count }))
		return fail(flow);
	for (size_t i = 0; i < count; i++) {
		graph->edges.items[graph->edges.count++] = edges[i];
		instructions += graph->blocks.items[EDGE_BLOCK(edges[i])].instructions;
	}
	graph->path_instructions.items[graph->path_instructions.count++] = instructions;
	return (uint32_t)graph->paths.count - 1;
}
