#include "decode/block_cache.h"

#include "base/pages.h"
#include "decode/mapped_sections.h"
#include "decode/shared_blocks.h"

/*
 * A long run without a waypoint is cut at multiples of this offset, into blocks that double in
 * size. From any point in it, a few of those then lead to its end.
 */
#define LONG_RUN_BYTES 4096
/* Zeros are valid A32 and T32 instructions, but so many in a row are not code. */
#define PADDING_BYTES 32
#define A64_BYTES 4
/* How many instructions one leaf of the directory covers. */
#define LEAF_SIZE 32
#define JOINED_AT_ONCE 256

static uint32_t fail(struct block_cache *cache)
{
	cache->failed = true;
	return 0;
}

bool block_cache_init(struct block_cache *cache, const struct space *space, bool use_links)
{
	struct graph *graph = &cache->graph;

	memset(cache, 0, sizeof(*cache));
	cache->space = space;
	cache->use_links = use_links;
	cache->targets = pages_alloc(BLOCK_CACHE_TARGETS * sizeof(struct branch_target));
	/* The block 0 has its two paths, like any other. */
	return cache->targets && vec_extend(&graph->blocks, 1) && vec_extend(&graph->homes, 1) &&
	       vec_extend(&cache->nodes, 1) && vec_extend(&graph->paths, 2) &&
	       vec_extend(&graph->path_instructions, 2) && vec_extend(&cache->links, 2) &&
	       vec_extend(&cache->link_offsets, 2) && vec_extend(&graph->edges, 1) &&
	       vec_extend(&cache->leaves, 1) && mapped_sections_init(cache) &&
	       path_cache_init(&cache->path_cache);
}

void block_cache_deinit(struct block_cache *cache)
{
	shared_blocks_let_go(cache);
	vec_deinit(&cache->graph.blocks);
	vec_deinit(&cache->graph.homes);
	vec_deinit(&cache->graph.paths);
	vec_deinit(&cache->graph.path_instructions);
	vec_deinit(&cache->graph.edges);
	vec_deinit(&cache->graph.skips);
	vec_deinit(&cache->directory);
	vec_deinit(&cache->leaves);
	vec_deinit(&cache->nodes);
	vec_deinit(&cache->links);
	vec_deinit(&cache->exits);
	vec_deinit(&cache->exit_addresses);
	vec_deinit(&cache->home_mappings);
	map_deinit(&cache->skip_index);
	known_legs_deinit(&cache->known_legs);
	vec_deinit(&cache->link_offsets);
	pages_free(cache->targets, BLOCK_CACHE_TARGETS * sizeof(struct branch_target));
	cache->targets = NULL;
	vec_deinit(&cache->sections);
	map_deinit(&cache->block_index);
	map_deinit(&cache->section_index);
	map_deinit(&cache->path_index);
	mapped_sections_deinit(cache);
	path_cache_deinit(&cache->path_cache);
}

static size_t shareable_bytes(const struct block_cache *cache)
{
	return cache->nodes.count *
		       (sizeof(struct block) + sizeof(uint64_t) + sizeof(struct node)) +
	       cache->graph.paths.count *
		       (sizeof(struct path) + 2 * sizeof(uint32_t) + sizeof(uint64_t)) +
	       (cache->graph.edges.count + cache->directory.count + cache->leaves.count) *
		       sizeof(uint32_t) +
	       cache->exit_addresses.count * sizeof(uint64_t) +
	       cache->graph.skips.count * sizeof(struct skip) +
	       cache->sections.count * sizeof(struct section) +
	       map_size_bytes(&cache->section_index) + map_size_bytes(&cache->path_index);
}

size_t block_cache_size_bytes(const struct block_cache *cache)
{
	return (cache->shared ? 0 : shareable_bytes(cache)) +
	       cache->exits.count * sizeof(struct branch_target) +
	       map_size_bytes(&cache->block_index) + map_size_bytes(&cache->skip_index) +
	       known_legs_size_bytes(&cache->known_legs) + mapped_sections_size_bytes(cache) +
	       path_cache_size_bytes(&cache->path_cache);
}

/* These two go around every change to what may be shared. */
static bool begin_change(struct block_cache *cache, size_t directory_items)
{
	return shared_blocks_enter(cache, directory_items) || fail(cache);
}

static uint32_t end_change(struct block_cache *cache, uint32_t result)
{
	shared_blocks_leave(cache);
	return result;
}

static uint32_t intern_section(struct block_cache *cache, struct section section, size_t leaves)
{
	/* The two offsets take 40 bits each, the rules 8 and the code 32. */
	uint64_t key1 = section.span.start << 24 | (section.span.end & 0xffff) << 8 | section.rules;
	uint64_t key2 = (uint64_t)section.is_home << 63 | (section.span.end >> 16) << 32 |
			code_index(section.code);
	uint32_t index = map_get(&cache->section_index, key1, key2);

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)cache->sections.count;
	section.first_leaf = (uint32_t)cache->directory.count;
	if (!vec_push(&cache->sections, section) ||
	    !vec_extend(&cache->directory, cache->directory.count + leaves) ||
	    !map_put(&cache->section_index, key1, key2, index))
		return MAP_NONE;
	return index;
}

uint32_t block_cache_intern_section(struct block_cache *cache, struct code *code,
				    struct code_span span, uint64_t bias)
{
	bool is_home = code_is_at_home(code, bias);
	size_t leaves = (span.end - span.start) / A64_BYTES / LEAF_SIZE + 1;
	struct section section = { code, span, cache->rules, .home = is_home ? bias : 0,
				   .is_home = is_home };

	return begin_change(cache, leaves) ?
		       end_change(cache, intern_section(cache, section, leaves)) :
		       MAP_NONE;
}

static bool reserve_paths(struct block_cache *cache, size_t paths, size_t edges)
{
	return vec_reserve(&cache->graph.paths, paths) && vec_reserve(&cache->links, paths) &&
	       vec_reserve(&cache->link_offsets, paths) &&
	       vec_reserve(&cache->graph.path_instructions, paths) &&
	       vec_reserve(&cache->graph.edges, edges);
}

/* There is room for it. */
static uint32_t add_path(struct block_cache *cache, struct path path, uint32_t instructions)
{
	struct graph *graph = &cache->graph;

	cache->links.items[cache->links.count++] = 0;
	cache->link_offsets.count++;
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
static void decode_block(struct block_cache *cache, uint32_t section_index, uint64_t end,
			 bool to_waypoint, struct block *block)
{
	const struct section *section = &cache->sections.items[section_index];
	const struct code_span *span = &section->span;
	uint64_t at = block->offset;
	unsigned conditional = 0, zero_bytes = 0;
	struct insn insn;

	if (block->isa == ISA_A64) {
		/* Where waypoints do not matter, only the last instruction does. */
		if (!to_waypoint && end - at >= A64_BYTES)
			at += (end - at) / A64_BYTES * A64_BYTES - A64_BYTES;
		cache->counts.scanned_bytes -= at - block->offset;
		at = skip_plain(span, at, end);
		block->instructions += (at - block->offset) / A64_BYTES;
	}
	while (at < end && isa_decode(block->isa, section->rules, span->bytes + (at - span->start),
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
	cache->counts.scanned_bytes += block->size_bytes;
}

/* @exact_bytes is 0 for a block that ends where the code says. */
static uint64_t block_key(uint32_t section, enum isa isa, uint32_t exact_bytes, bool continues)
{
	return (uint64_t)section << 32 | exact_bytes << 3 | isa << 1 | continues;
}

/* There is room for them. They are filled in once they have a block. */
static uint32_t add_empty_paths(struct block_cache *cache, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		add_path(cache, (struct path){ 0 }, 0);
	return (uint32_t)cache->graph.paths.count - count;
}

/* @path is the first of two empty ones for it, or 0. */
static uint32_t add_block(struct block_cache *cache, uint32_t section, struct block block,
			  uint32_t path)
{
	struct graph *graph = &cache->graph;
	uint32_t index = (uint32_t)graph->blocks.count;

	if (!block.instructions)
		return 0;
	block.code = cache->sections.items[section].code;
	if (!vec_reserve(&graph->blocks, 1) || !vec_reserve(&graph->homes, 1) ||
	    !vec_reserve(&cache->nodes, 1) || !reserve_paths(cache, 2, 2))
		return fail(cache);
	path = path ? path : add_empty_paths(cache, 2);
	for (unsigned taken = 0; taken < 2; taken++) {
		graph->paths.items[path + taken] = (struct path){ (uint32_t)graph->edges.count, 1 };
		graph->path_instructions.items[path + taken] = block.instructions;
		cache->link_offsets.items[path + taken] = block_next_offset(&block, taken);
		graph->edges.items[graph->edges.count++] = EDGE(index, taken);
	}
	cache->nodes.items[cache->nodes.count++] = (struct node){ path, section, 0 };
	graph->homes.items[graph->homes.count++] = cache->sections.items[section].home;
	graph->blocks.items[graph->blocks.count++] = block;
	cache->counts.blocks_made++;
	return index;
}

static uint32_t index_block(struct block_cache *cache, uint64_t key, uint64_t offset,
			    uint32_t block)
{
	return !block || map_put(&cache->block_index, key, offset, block) ? block : fail(cache);
}

/* Where a block from @offset is cut, if it has no waypoint before. */
static uint64_t long_run_end(uint64_t offset)
{
	uint64_t alignment = offset & -offset;

	if (alignment < LONG_RUN_BYTES)
		return (offset / LONG_RUN_BYTES + 2) * LONG_RUN_BYTES;
	/* From an odd multiple, this leads to one of twice as much. */
	return offset + MIN(alignment, BLOCK_MAX_BYTES / 2);
}

static uint32_t add_whole_block(struct block_cache *cache, uint32_t section, uint64_t offset,
				enum isa isa, uint32_t path)
{
	struct block block = { .offset = offset, .isa = isa };

	decode_block(cache, section, long_run_end(offset), true, &block);
	block.continues = block.last.kind == INSN_PLAIN;
	return add_block(cache, section, block, path);
}

/* Whether the directory has such a block. */
static bool is_listed(const struct section *section, uint64_t offset, enum isa isa)
{
	return isa == ISA_A64 && (offset - section->span.start) % A64_BYTES == 0;
}

static uint32_t *leaf_of(const struct block_cache *cache, const struct section *section,
			 uint64_t offset)
{
	return &cache->directory.items[section->first_leaf +
				       (offset - section->span.start) / A64_BYTES / LEAF_SIZE];
}

static uint32_t *entry_of(const struct block_cache *cache, const struct section *section,
			  uint32_t leaf, uint64_t offset)
{
	return &cache->leaves.items[leaf + (offset - section->span.start) / A64_BYTES % LEAF_SIZE];
}

/* 0 if it has not been decoded. */
static uint32_t find_block(const struct block_cache *cache, uint32_t section_index, uint64_t offset,
			   enum isa isa)
{
	const struct section *section = &cache->sections.items[section_index];
	uint32_t found;

	if (!is_listed(section, offset, isa)) {
		found = map_get(&cache->block_index, block_key(section_index, isa, 0, false),
				offset);
		return found == MAP_NONE ? 0 : found;
	}
	found = __atomic_load_n(leaf_of(cache, section, offset), __ATOMIC_ACQUIRE);
	return found ? __atomic_load_n(entry_of(cache, section, found, offset), __ATOMIC_ACQUIRE) :
		       0;
}

static uint32_t make_block(struct block_cache *cache, uint32_t section_index, uint64_t offset,
			   enum isa isa, uint32_t path)
{
	const struct section *section = &cache->sections.items[section_index];
	uint32_t block = find_block(cache, section_index, offset, isa), *leaf;

	if (block)
		return block;
	block = add_whole_block(cache, section_index, offset, isa, path);
	if (!is_listed(section, offset, isa))
		return index_block(cache, block_key(section_index, isa, 0, false), offset, block);
	leaf = leaf_of(cache, section, offset);
	if (!*leaf) {
		if (!vec_extend(&cache->leaves, cache->leaves.count + LEAF_SIZE))
			return fail(cache);
		__atomic_store_n(leaf, (uint32_t)cache->leaves.count - LEAF_SIZE, __ATOMIC_RELEASE);
	}
	__atomic_store_n(entry_of(cache, section, *leaf, offset), block, __ATOMIC_RELEASE);
	return block;
}

static bool has_offset(const struct section *section, uint64_t offset)
{
	return offset >= section->span.start && offset < section->span.end;
}

uint32_t block_cache_block_at(struct block_cache *cache, uint32_t mapping, uint64_t address,
			      enum isa isa)
{
	uint32_t section = cache->mappings.items[mapping].section, block;
	uint64_t offset = address - block_cache_bias(cache, mapping);

	if (!has_offset(&cache->sections.items[section], offset))
		return 0;
	block = find_block(cache, section, offset, isa);
	if (likely(block) || !begin_change(cache, 0))
		return block;
	return end_change(cache, make_block(cache, section, offset, isa, 0));
}

static int32_t make_link(struct block_cache *cache, uint32_t path, const struct block *from,
			 uint32_t from_index, bool taken)
{
	uint32_t section_index = cache->nodes.items[from_index].section;
	const struct section *section = &cache->sections.items[section_index];
	uint64_t offset = block_next_offset(from, taken), other = block_next_offset(from, !taken);
	uint32_t block = 0;

	if (cache->links.items[path])
		return cache->links.items[path];
	if (taken && from->last.kind == INSN_INDIRECT)
		return LINK_INDIRECT;
	if (!from->continues && has_offset(section, offset))
		block = make_block(cache, section_index, offset, block_next_isa(from, taken),
				   cache->nodes.items[from_index].spare_path);
	if (block && (from->last.flags & INSN_CONDITIONAL) &&
	    !cache->nodes.items[from_index].spare_path &&
	    !find_block(cache, section_index, has_offset(section, other) ? other : offset,
			from->isa) &&
	    reserve_paths(cache, 2, 0))
		cache->nodes.items[from_index].spare_path = add_empty_paths(cache, 2);
	if (block)
		return (int32_t)cache->nodes.items[block].path;
	if (!section->is_home)
		return 0;
	if (!vec_push(&cache->exit_addresses, offset + section->home))
		return (int32_t)fail(cache);
	return LINK_EXIT(cache->exit_addresses.count - 1, from->continues);
}

int32_t block_cache_link(struct block_cache *cache, uint32_t path)
{
	uint32_t edge = block_cache_last_edge(cache, path), block = EDGE_BLOCK(edge);
	struct block from = cache->graph.blocks.items[block];
	int32_t link;

	if (!block ||
	    (!from.continues && (!block_allows(&from, EDGE_TAKEN(edge)) ||
				 (from.last.flags & INSN_EXCEPTION_RETURN))) ||
	    !begin_change(cache, 0))
		return 0;
	link = make_link(cache, path, &from, block, EDGE_TAKEN(edge));
	__atomic_store_n(&cache->links.items[path], link, __ATOMIC_RELEASE);
	end_change(cache, 0);
	return link;
}

struct branch_target *block_cache_meet_exit(struct block_cache *cache, uint32_t index)
{
	while (cache->exits.count <= index) {
		uint64_t address = cache->exit_addresses.items[cache->exits.count];

		if (!vec_push(&cache->exits, (struct branch_target){ .address = address })) {
			fail(cache);
			return NULL;
		}
	}
	return &cache->exits.items[index];
}

uint32_t block_cache_exact_block(struct block_cache *cache, uint32_t mapping, struct block shape)
{
	uint32_t section = cache->mappings.items[mapping].section;
	uint64_t key = block_key(section, shape.isa, shape.size_bytes, shape.continues);
	uint32_t index = map_get(&cache->block_index, key, shape.offset);

	if (index != MAP_NONE)
		return index;
	if (!shape.instructions)
		decode_block(cache, section, shape.offset + shape.size_bytes, false, &shape);
	if (!begin_change(cache, 0))
		return 0;
	return index_block(cache, key, shape.offset,
			   end_change(cache, add_block(cache, section, shape, 0)));
}

static bool path_has_steps(const struct block_cache *cache, uint32_t index,
			   const struct step *steps, size_t count)
{
	struct path path = cache->graph.paths.items[index];

	if (path.edge_count != count)
		return false;
	for (size_t i = 0; i < count; i++) {
		uint32_t edge = cache->graph.edges.items[path.first_edge + i];

		if (block_cache_edge_path(cache, EDGE_BLOCK(edge), EDGE_TAKEN(edge)) !=
		    steps[i].path)
			return false;
	}
	return true;
}

static bool reserve_joined(struct block_cache *cache, size_t edges)
{
	if (!reserve_paths(cache, JOINED_AT_ONCE, edges))
		return false;
	if (cache->next_joined < cache->end_joined)
		return true;
	cache->next_joined = add_empty_paths(cache, JOINED_AT_ONCE);
	cache->end_joined = cache->next_joined + JOINED_AT_ONCE;
	return true;
}

static uint32_t join_steps(struct block_cache *cache, const struct step *steps, size_t count)
{
	struct graph *graph = &cache->graph;
	uint32_t instructions = 0, index;
	uint64_t hash = 0;

	for (size_t i = 0; i < count; i++)
		hash = (hash + steps[i].path) * 0x9e3779b97f4a7c15ULL;
	index = map_get(&cache->path_index, hash, steps->path);
	if (index != MAP_NONE && path_has_steps(cache, index, steps, count))
		return index;
	if (!reserve_joined(cache, count) ||
	    !map_put(&cache->path_index, hash, steps->path, cache->next_joined))
		return fail(cache);
	index = cache->next_joined++;
	graph->paths.items[index] = (struct path){ (uint32_t)graph->edges.count, (uint32_t)count };
	for (size_t i = 0; i < count; i++) {
		graph->edges.items[graph->edges.count++] =
			block_cache_last_edge(cache, steps[i].path);
		instructions += graph->path_instructions.items[steps[i].path];
	}
	graph->path_instructions.items[index] = instructions;
	cache->counts.paths_made++;
	return index;
}

uint32_t block_cache_join_steps(struct block_cache *cache, const struct step *steps, size_t count)
{
	if (count == 1)
		return steps->path;
	if (count > SHARED_MAX_ITEMS || !begin_change(cache, 0))
		return 0;
	return end_change(cache, join_steps(cache, steps, count));
}

static uint32_t add_skip(struct block_cache *cache, struct skip skip)
{
	if (!reserve_paths(cache, 1, 0) || !vec_push(&cache->graph.skips, skip))
		return fail(cache);
	return add_path(cache, (struct path){ (uint32_t)cache->graph.skips.count - 1, 0 },
			SKIP_INSTRUCTIONS);
}

uint32_t block_cache_skip_path(struct block_cache *cache, struct skip skip)
{
	uint64_t key = (uint64_t)skip.enters << 63 | (uint64_t)skip.reason << 56 |
		       (uint64_t)skip.branches << 32 |
		       (skip.code ? code_index(skip.code) : UINT32_MAX);
	uint32_t index = map_get(&cache->skip_index, skip.address, key);

	if (index != MAP_NONE)
		return index;
	if (!begin_change(cache, 0))
		return 0;
	index = end_change(cache, add_skip(cache, skip));
	return index && map_put(&cache->skip_index, skip.address, key, index) ? index : fail(cache);
}
