/*
 * The cache of decoded code. Each of our threads has one.
 *
 * An instruction is decoded once, into a block that holds links to its two
 * successors. Blocks are keyed by a window (a stretch of immutable code, under
 * one set of waypoint rules) and not by address, so nothing in the cache is ever
 * invalidated, and a library that many processes map is decoded once.
 *
 * A place is a window at an address. Places are all that depend on who is
 * running and when: each remembers the last view under which it was looked up.
 *
 * Index 0 means "none" for blocks, paths and places. A call that runs out of
 * memory returns that, and sets @failed.
 */
#ifndef FLOW_FLOW_H
#define FLOW_FLOW_H

#include "flow/strides.h"
#include "space/space.h"
#include "tape/tape.h"

/* No block is longer, and no code has an offset past this: together they fit a 64-bit key. */
#define BLOCK_MAX_BYTES ((uint32_t)1 << 20)
#define CODE_MAX_OFFSET ((uint64_t)1 << 40)
#define FLOW_HINTS 8192
#define FLOW_DEAD_ENDS 1024
/* The successor of a taken indirect branch. */
#define LINK_INDIRECT UINT32_MAX

struct window {
	struct code *code;
	struct code_span span;
	unsigned rules;
	/* Where its entries begin in the flow's directory. */
	uint32_t first_leaf;
};

struct place {
	uint32_t window;
	/* It is known to hold for the current view if this equals the flow's. */
	uint32_t stamp;
};

/* Beside each block, what following it needs. Both arrays are indexed by "taken". */
struct node {
	/* Set only once flow_plain_successor() has found the edge plain. */
	uint32_t next[2];
	/* The path that is this block alone. */
	uint32_t path[2];
	uint32_t window : 31;
	uint32_t is_call : 1;
};

/* Where an address leads. Without a place, @reason says why. */
struct location {
	uint32_t place;
	enum gap_reason reason;
	struct code *code;
};

/* An address with no code, under the view that had this stamp. */
struct dead_end {
	uint64_t address;
	struct code *code;
	uint32_t stamp;
	enum gap_reason reason;
};

struct flow {
	struct graph graph;
	VEC(struct node) nodes;
	VEC(struct window) windows;
	/* Beside the graph's biases. */
	VEC(struct place) places;
	/*
	 * A64 blocks are found by offset: the directory gives, for each stretch of each window,
	 * where in @leaves its instructions' blocks are. Other blocks are in @block_index.
	 */
	VEC(uint32_t) directory;
	VEC(uint32_t) leaves;
	struct map block_index, window_index, place_index;
	struct strides strides;

	const struct space *space;
	struct view view;
	unsigned rules;
	uint32_t stamp;
	/* The place last found near each address, by a hash of it; and the very last. */
	uint32_t hints[FLOW_HINTS], last_place;
	/* Trace in missing code gives the same few addresses again and again. */
	struct dead_end dead_ends[FLOW_DEAD_ENDS];

	bool use_links;
	bool failed;
};

/* False when memory runs out; flow_deinit() is still due. */
bool flow_init(struct flow *flow, const struct space *space, bool use_links);
void flow_deinit(struct flow *flow);
size_t flow_size_bytes(const struct flow *flow);

/* Chooses the view and the waypoint rules for the lookups that follow. */
void flow_set_view(struct flow *flow, const struct view *view, unsigned rules);
struct location flow_locate(struct flow *flow, uint64_t address);

/* The block from @address up to its first waypoint; 0 if not one instruction fits in the place. */
uint32_t flow_block_at(struct flow *flow, uint32_t place, uint64_t address, enum isa isa);
/* The slow half of flow_plain_successor(). */
uint32_t flow_link(struct flow *flow, uint32_t block, bool taken);
/*
 * A block that is just as @shape says, whatever waypoints it holds. If the shape
 * gives no instruction count, that and the last instruction come from the code.
 */
uint32_t flow_exact_block(struct flow *flow, uint32_t place, struct block shape);

uint32_t flow_add_path(struct flow *flow, const uint32_t *edges, size_t count);

/*
 * The block that this atom leads to, or LINK_INDIRECT. It is 0 unless the edge is
 * plain: the block can have the atom, does not return from an exception, and
 * stays in its window.
 */
static inline uint32_t flow_plain_successor(struct flow *flow, uint32_t block, bool taken)
{
	uint32_t next = flow->nodes.items[block].next[taken];

	return likely(next) ? next : flow_link(flow, block, taken);
}

static inline uint32_t flow_edge_path(struct flow *flow, uint32_t block, bool taken)
{
	uint32_t *path = &flow->nodes.items[block].path[taken];

	if (unlikely(!*path))
		*path = flow_add_path(flow, &(uint32_t){ EDGE(block, taken) }, 1);
	return *path;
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
