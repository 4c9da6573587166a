/*
 * The cache of decoded code. Each of our threads has one.
 *
 * An instruction is decoded once, into a block that holds links to its two
 * successors. Blocks are keyed by a window (a stretch of immutable code, under
 * one set of waypoint rules) and not by address, so nothing in the cache is ever
 * invalidated, and a library that many processes map is decoded once.
 *
 * A place is a window at an address. Places are all that depend on who is
 * running and when; decode/mapped_sections.c keeps track of which are live.
 *
 * Index 0 means "none" for blocks, paths and places. A call that runs out of
 * memory returns that, and sets @failed.
 */
#ifndef DECODE_BLOCK_CACHE_H
#define DECODE_BLOCK_CACHE_H

#include "decode/path_cache.h"
#include "decode/tape.h"
#include "space/space.h"

/* No block is longer, and no code has an offset past this: together they fit a 64-bit key. */
#define BLOCK_MAX_BYTES ((uint32_t)1 << 20)
#define CODE_MAX_OFFSET ((uint64_t)1 << 40)
#define FLOW_HINTS 8192
#define FLOW_TARGETS 16384
/* The link of a taken indirect branch; and that of an edge out of code at its home. */
#define LINK_INDIRECT (-1)
#define LINK_EXIT(index, continues) (-2 - (int32_t)((index) << 1 | (continues)))
#define LINK_EXIT_INDEX(link) ((uint32_t)(-2 - (link)) >> 1)
#define LINK_EXIT_CONTINUES(link) ((uint32_t)(link)&1)

struct window {
	struct code *code;
	struct code_span span;
	unsigned rules;
	/* Where its entries begin in the flow's directory. */
	uint32_t first_leaf;
	/* For code at its home: the bias, and the one place that the window has. Otherwise zeros.
	 */
	uint64_t home;
	uint32_t home_place;
};

/* Besides a window at an address, it may be addresses with no code, or a guard. */
struct place {
	/* The addresses that it holds for, both included. */
	uint64_t first, last;
	uint64_t bias;
	struct code *code;
	uint32_t window;
	/* Why there is no code; or GAP_NONE. */
	enum gap_reason reason;
	/* The guards that it is part of: a list in the flow's @dependents, from 1. */
	uint32_t first_dependent;
	bool is_home, is_listed_guard;
};

struct dependent {
	uint32_t guard, next;
};

struct node {
	/* The path that is the block alone, not taken. The next path is the block taken. */
	uint32_t path;
	uint32_t window;
};

/* Where an address leads. Without a place, @reason says why. */
struct location {
	uint32_t place;
	enum gap_reason reason;
	struct code *code;
};

/* The A64 block at an address, by the path of its node. It holds while the place is live. */
struct target {
	uint64_t address;
	struct step step;
};

/* The places that are known to hold in one address space, under one set of rules. */
struct live_set {
	/* A tsearch() tree of ranges that do not overlap. */
	void *tree;
	size_t count;
	uint32_t stamp;
	/* What they hold for: a view, and the one that it was narrowed from. */
	struct view view, whole;
};

/* A place is live if it has one of these. */
struct stamps {
	uint32_t user, kernel;
};

/* How often a slower way was taken. */
struct flow_counts {
	uint64_t slow_packets, path_misses, paths_made, space_searches;
};

struct flow {
	struct graph graph;
	VEC(struct node) nodes;
	/*
	 * Beside the graph's paths. For a block alone, once flow_link() has been asked: the path
	 * of the next block's node, LINK_INDIRECT or a LINK_EXIT(). Otherwise 0.
	 */
	VEC(int32_t) links;
	VEC(struct target) exits;
	/* Beside the links, once flow_link() has been asked: block_next_offset(). */
	VEC(uint64_t) link_offsets;
	/* Joined paths are the hot ones, so they take their indexes from stretches of their own. */
	uint32_t next_joined, end_joined;
	VEC(struct window) windows;
	/* Beside the graph's biases. */
	VEC(struct place) places;
	VEC(uint32_t) place_stamps;
	VEC(struct dependent) dependents;
	/*
	 * A64 blocks are found by offset: the directory gives, for each stretch of each window,
	 * where in @leaves its instructions' blocks are. Other blocks are in @block_index.
	 */
	VEC(uint32_t) directory;
	VEC(uint32_t) leaves;
	struct map block_index, window_index, place_index, path_index, set_index;

	const struct space *space;
	struct view view;
	unsigned rules;
	VEC(struct live_set) sets;
	/* Those of the current view. */
	uint32_t user_set, kernel_set;
	struct stamps stamps;
	uint32_t last_stamp;
	size_t live_count;
	/* Addresses in places that hold for the current view alone. */
	VEC(uint64_t) fleeting;
	/* The place last found near each address, by a hash of it; and the very last. */
	uint32_t hints[FLOW_HINTS], last_place;
	/* By a hash of their addresses. */
	struct target *targets;
	struct path_cache path_cache;

	struct flow_counts counts;
	bool use_links;
	bool failed;
};

/* False when memory runs out; flow_deinit() is still due. */
bool flow_init(struct flow *flow, const struct space *space, bool use_links);
void flow_deinit(struct flow *flow);
size_t flow_size_bytes(const struct flow *flow);

/* The window for this span of code at @bias, or MAP_NONE. */
uint32_t flow_intern_window(struct flow *flow, struct code *code, struct code_span span,
			    uint64_t bias);
/* The block from @address up to its first waypoint; 0 if not one instruction fits in the place. */
uint32_t flow_block_at(struct flow *flow, uint32_t place, uint64_t address, enum isa isa);
/*
 * Finds and returns the link of a block's path. It is 0 unless the block can have the atom,
 * and does not return from an exception; and then if it leaves a window that is not at home.
 */
int32_t flow_link(struct flow *flow, uint32_t path);
/*
 * A block that is just as @shape says, whatever waypoints it holds. If the shape
 * gives no instruction count, that and the last instruction come from the code.
 */
uint32_t flow_exact_block(struct flow *flow, uint32_t place, struct block shape);

/* The one path that has the blocks of @steps, which are each a block alone. */
uint32_t flow_join_steps(struct flow *flow, const struct step *steps, size_t count);
uint32_t flow_skip_path(struct flow *flow, struct skip skip);

static inline uint32_t flow_last_edge(const struct flow *flow, uint32_t index)
{
	struct path path = flow->graph.paths.items[index];

	return flow->graph.edges.items[path.first_edge + path.edge_count - 1];
}

/* The block of a node's path. */
static inline uint32_t flow_path_block(const struct flow *flow, uint32_t path)
{
	return EDGE_BLOCK(flow->graph.edges.items[flow->graph.paths.items[path].first_edge]);
}

static inline uint32_t flow_edge_path(const struct flow *flow, uint32_t block, bool taken)
{
	return flow->nodes.items[block].path + taken;
}

/* The block that an edge leads to within its window; otherwise 0. */
static inline uint32_t flow_successor(struct flow *flow, uint32_t block, bool taken)
{
	uint32_t path = flow_edge_path(flow, block, taken);
	int32_t link = flow->links.items[path] ? flow->links.items[path] : flow_link(flow, path);

	return link > 0 ? flow_path_block(flow, (uint32_t)link) : 0;
}

/* Address minus offset. */
static inline uint64_t flow_bias(const struct flow *flow, uint32_t place)
{
	return flow->places.items[place].bias;
}

static inline const struct window *flow_window(const struct flow *flow, uint32_t place)
{
	return &flow->windows.items[flow->places.items[place].window];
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
