/*
 * The cache of decoded code. Each of our threads has one, and they may share all of
 * it that does not depend on who is running: see decode/shared_blocks.c.
 *
 * An instruction is decoded once, into a block that holds links to its two
 * successors. Blocks are keyed by a section (a stretch of immutable code, under
 * one set of waypoint rules) and not by address, so nothing in the cache is ever
 * invalidated, and a library that many processes map is decoded once.
 *
 * A mapped section is a section at an address. Mapped sections are all that depend on who is
 * running and when; decode/mapped_sections.c keeps track of which are live.
 *
 * Index 0 means "none" for blocks, paths and mapped sections. A call that runs out of
 * memory returns that, and sets @failed.
 */
#ifndef DECODE_BLOCK_CACHE_H
#define DECODE_BLOCK_CACHE_H

#include "decode/known_legs.h"
#include "decode/path_cache.h"
#include "decode/tape.h"
#include "space/space.h"

/* No block is longer, and no code has an offset past this: together they fit a 64-bit key. */
#define BLOCK_MAX_BYTES ((uint32_t)1 << 20)
#define CODE_MAX_OFFSET ((uint64_t)1 << 40)
#define BLOCK_CACHE_HINTS 8192
#define BLOCK_CACHE_TARGETS 16384
/* The link of a taken indirect branch; and that of an edge out of code at its home. */
#define LINK_INDIRECT (-1)
#define LINK_EXIT(index, continues) (-2 - (int32_t)((index) << 1 | (continues)))
#define LINK_EXIT_INDEX(link) ((uint32_t)(-2 - (link)) >> 1)
#define LINK_EXIT_CONTINUES(link) ((uint32_t)(link)&1)

struct shared_blocks;

struct section {
	struct code *code;
	struct code_span span;
	unsigned rules;
	/* Where its entries begin in the block cache's directory. */
	uint32_t first_leaf;
	/* For code at its home, the bias; otherwise 0. */
	uint64_t home;
	bool is_home;
};

/* Besides a section at an address, it may be addresses with no code, or a guard. */
struct mapped_section {
	/* The addresses that it holds for, both included. */
	uint64_t first, last;
	uint64_t bias;
	struct code *code;
	uint32_t section;
	/* Why there is no code; or GAP_NONE. */
	enum gap_reason reason;
	/* The guards that it is part of: a list in the block cache's @dependents, from 1. */
	uint32_t first_dependent;
	bool is_home, is_listed_guard;
};

struct dependent {
	uint32_t guard, next;
};

struct node {
	/* The path that is the block alone, not taken. The next path is the block taken. */
	uint32_t path;
	uint32_t section;
	/*
	 * Two paths that are kept for the block on the side of its branch that has not been taken
	 * yet, or 0. So a function's links lie together, however late its rare blocks turn up.
	 */
	uint32_t spare_path;
};

/* Where an address leads. Without a mapped section, @reason says why. */
struct location {
	uint32_t mapping;
	enum gap_reason reason;
	struct code *code;
};

/*
 * The A64 block at an address, by the path of its node. It holds while the mapped section is live.
 */
struct branch_target {
	uint64_t address;
	struct step step;
};

/* The mapped sections that are known to hold in one address space, under one set of rules. */
struct live_set {
	/* A tsearch() tree of ranges that do not overlap. */
	void *tree;
	size_t count;
	uint32_t stamp;
	/* What they hold for: a view, and the one that it was narrowed from. */
	struct view view, whole;
};

/* A mapped section is live if it has one of these. */
struct stamps {
	uint32_t user, kernel;
};

/* How often a slower way was taken. */
struct block_cache_counts {
	uint64_t blocks_made, scanned_bytes, slow_packets, path_misses, paths_made, space_searches;
};

struct block_cache {
	struct graph graph;
	VEC(struct node) nodes;
	/*
	 * Beside the graph's paths. For a block alone, once block_cache_link() has been asked: the
	 * path of the next block's node, LINK_INDIRECT or a LINK_EXIT(). Otherwise 0.
	 */
	VEC(int32_t) links;
	VEC(uint64_t) exit_addresses;
	/* Beside as many of those as this thread has met. */
	VEC(struct branch_target) exits;
	/* Beside the links of blocks alone: block_next_offset(). */
	VEC(uint64_t) link_offsets;
	/* Joined paths are the hot ones, so they take their indexes from stretches of their own. */
	uint32_t next_joined, end_joined;
	VEC(struct section) sections;
	/* Beside those that this thread has met: the one mapped section of each at its home. */
	VEC(uint32_t) home_mappings;
	/* Beside the graph's biases. */
	VEC(struct mapped_section) mappings;
	VEC(uint32_t) mapping_stamps;
	VEC(struct dependent) dependents;
	/*
	 * A64 blocks are found by offset: the directory gives, for each stretch of each section,
	 * where in @leaves its instructions' blocks are. Other blocks are in @block_index.
	 */
	VEC(uint32_t) directory;
	VEC(uint32_t) leaves;
	struct map block_index, section_index, mapping_index, path_index, skip_index, set_index;
	/* NULL if the arrays are its own. */
	struct shared_blocks *shared;
	uint64_t shared_version;

	const struct space *space;
	struct view view;
	unsigned rules;
	VEC(struct live_set) sets;
	/* Those of the current view. */
	uint32_t user_set, kernel_set;
	struct stamps stamps;
	uint32_t last_stamp;
	size_t live_count;
	/* Addresses in mapped sections that hold for the current view alone. */
	VEC(uint64_t) fleeting;
	/* The mapped section last found near each address, by a hash of it; and the very last. */
	uint32_t hints[BLOCK_CACHE_HINTS], last_mapping;
	/* By a hash of their addresses. */
	struct branch_target *targets;
	struct path_cache path_cache;
	struct known_legs known_legs;

	struct block_cache_counts counts;
	bool use_links;
	bool failed;
};

/* False when memory runs out; block_cache_deinit() is still due. */
bool block_cache_init(struct block_cache *cache, const struct space *space, bool use_links);
void block_cache_deinit(struct block_cache *cache);
size_t block_cache_size_bytes(const struct block_cache *cache);

/* The section for this span of code at @bias, or MAP_NONE. */
uint32_t block_cache_intern_section(struct block_cache *cache, struct code *code,
				    struct code_span span, uint64_t bias);
/*
 * The block from @address up to its first waypoint; 0 if not one instruction fits in the mapped
 * section.
 */
uint32_t block_cache_block_at(struct block_cache *cache, uint32_t mapping, uint64_t address,
			      enum isa isa);
/*
 * Finds and returns the link of a block's path. It is 0 unless the block can have the atom,
 * and does not return from an exception; and then if it leaves a section that is not at home.
 */
int32_t block_cache_link(struct block_cache *cache, uint32_t path);
/* Where a LINK_EXIT() leads. NULL when memory runs out. */
struct branch_target *block_cache_meet_exit(struct block_cache *cache, uint32_t index);
/*
 * A block that is just as @shape says, whatever waypoints it holds. If the shape
 * gives no instruction count, that and the last instruction come from the code.
 */
uint32_t block_cache_exact_block(struct block_cache *cache, uint32_t mapping, struct block shape);

/* The one path that has the blocks of @steps, which are each a block alone. */
uint32_t block_cache_join_steps(struct block_cache *cache, const struct step *steps, size_t count);
uint32_t block_cache_skip_path(struct block_cache *cache, struct skip skip);

static inline uint32_t block_cache_last_edge(const struct block_cache *cache, uint32_t index)
{
	struct path path = cache->graph.paths.items[index];

	return cache->graph.edges.items[path.first_edge + path.edge_count - 1];
}

/* The block of a node's path. */
static inline uint32_t block_cache_path_block(const struct block_cache *cache, uint32_t path)
{
	return EDGE_BLOCK(cache->graph.edges.items[cache->graph.paths.items[path].first_edge]);
}

static inline uint32_t block_cache_edge_path(const struct block_cache *cache, uint32_t block,
					     bool taken)
{
	return cache->nodes.items[block].path + taken;
}

static ALWAYS_INLINE int32_t load_link(const int32_t *links, uint32_t path)
{
	return __atomic_load_n(&links[path], __ATOMIC_ACQUIRE);
}

/* As block_cache_link(), but quick if that has been asked before. */
static ALWAYS_INLINE int32_t block_cache_known_link(struct block_cache *cache, uint32_t path)
{
	int32_t link = load_link(cache->links.items, path);

	return likely(link) ? link : block_cache_link(cache, path);
}

/* The block that an edge leads to within its section; otherwise 0. */
static inline uint32_t block_cache_successor(struct block_cache *cache, uint32_t block, bool taken)
{
	int32_t link = block_cache_known_link(cache, block_cache_edge_path(cache, block, taken));

	return link > 0 ? block_cache_path_block(cache, (uint32_t)link) : 0;
}

/* Address minus offset. */
static inline uint64_t block_cache_bias(const struct block_cache *cache, uint32_t mapping)
{
	return cache->mappings.items[mapping].bias;
}

static inline const struct section *block_cache_section(const struct block_cache *cache,
							uint32_t mapping)
{
	return &cache->sections.items[cache->mappings.items[mapping].section];
}

/* The offset that a block leads to, unless it ends in a taken indirect branch. */
static inline uint64_t block_next_offset(const struct block *block, bool taken)
{
	uint64_t end = block->offset + block->size_bytes;

	if (taken && block->last.kind == INSN_DIRECT)
		return end - block->last.size_bytes + (uint64_t)(int64_t)block->last.displacement;
	return end;
}

static inline enum isa block_next_isa(const struct block *block, bool taken)
{
	if (taken && (block->last.flags & INSN_EXCHANGE))
		return block->isa == ISA_A32 ? ISA_T32 : ISA_A32;
	return block->isa;
}

/* Whether the block's last instruction can have this atom. */
static inline bool block_allows(const struct block *block, bool taken)
{
	const struct insn *last = &block->last;

	if (last->kind == INSN_UNDEFINED)
		return false;
	if (taken || last->kind == INSN_BARRIER || (last->flags & INSN_CONDITIONAL))
		return true;
	/*
	 * A T32 block may start inside an IT block, which we then do not see; and
	 * some cores trace a branch to the next instruction as not taken.
	 */
	return block->isa == ISA_T32 ||
	       (last->kind == INSN_DIRECT && last->displacement == last->size_bytes);
}

#endif
