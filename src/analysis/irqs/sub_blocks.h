/*
 * Blocks and paths, each summarised once. A block is cut into sub-blocks, after every instruction
 * that can change the mask. A path is listed like one more, with those as its parts.
 */
#ifndef ANALYSIS_IRQS_SUB_BLOCKS_H
#define ANALYSIS_IRQS_SUB_BLOCKS_H

#include "analysis/entries.h"
#include "analysis/irqs/effects.h"
#include "decode/tape.h"
#include "symbols/debug.h"

/* A function, or one place in code that has no symbol. */
struct site {
	/* NULL if unknown. */
	const char *dso, *symbol, *distinct;
	enum kernel_role role;
};

/* Part of a block, all of which runs in one state. */
struct sub_block {
	uint32_t first_effect, effect_count, clobbered;
	/* An index into the sites: where its last instruction is. */
	uint32_t site;
	struct flag_test test;
	bool is_last, changes_mask, waits_for_interrupt;
	/* Its site's; but a module's veneer is a helper. */
	uint8_t role;
	bool calls_handler;
	/* It is not A64, so anything may have happened in it. */
	bool is_opaque;
	/* For a path: none of its parts has any of these, or returns from an exception. */
	bool is_plain;
	/* Zeros unless it is a path. */
	uint32_t first_part, part_count;
	/* Of its last instruction, less a step's bias. */
	uint64_t last_address;
	/* For a path, only its @instructions and its @last mean anything. */
	struct block block;
};

struct path_part {
	/* Less a step's bias. */
	uint64_t address;
	uint32_t sub_block;
	/* Of the whole block that it is in. */
	uint32_t block_instructions : 31;
	bool taken : 1;
};

/* Zero all but @debug. Index 0 of @list and of @sites stands for none. */
struct sub_blocks {
	struct debug *debug;
	VEC(struct sub_block) list;
	VEC(struct path_part) parts;
	VEC(struct site) sites;
	struct map site_index;
	struct effects effects;
	/* From a block's code and place to its first sub-block. The others lie after that. */
	struct map block_index;
	/* Beside the blocks and the paths of a graph: their indexes in @list, or 0. */
	VEC(uint32_t) of_block, of_path;
};

/* Makes room for all that @graph holds. False when memory runs out. */
static inline bool sub_blocks_cover(struct sub_blocks *sub_blocks, const struct graph *graph)
{
	return vec_extend(&sub_blocks->of_path, graph->paths.count);
}

/* Sets the entry of @path in @of_path. */
struct sl_error *sub_blocks_add_path(struct sub_blocks *sub_blocks, const struct graph *graph,
				     uint32_t path);
/* For when the graph has been emptied. Indexes into @list keep their meaning. */
void sub_blocks_leave_graph(struct sub_blocks *sub_blocks);
/* Leaves it empty, with its @debug. */
void sub_blocks_deinit(struct sub_blocks *sub_blocks);

#endif
