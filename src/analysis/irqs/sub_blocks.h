/* Kernel blocks, each summarised once: cut after every instruction that can change the mask. */
#ifndef ANALYSIS_IRQS_SUB_BLOCKS_H
#define ANALYSIS_IRQS_SUB_BLOCKS_H

#include "analysis/entries.h"
#include "analysis/irqs/effects.h"
#include "decode/tape.h"
#include "symbols/debug.h"

/* A function, or one place in code that has no symbol. */
struct site {
	/* NULL if unknown. */
	const char *dso, *symbol;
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
	struct block block;
};

/* Zero all but @debug. Index 0 of @list and of @sites stands for none. */
struct sub_blocks {
	struct debug *debug;
	VEC(struct sub_block) list;
	VEC(struct site) sites;
	struct map site_index;
	struct effects effects;
	/* By a timed reader's index of a block: its first sub-block, or 0. */
	VEC(uint32_t) of_block;
};

/* Makes room for a timed reader's blocks. False when memory runs out. */
bool sub_blocks_reserve(struct sub_blocks *sub_blocks, size_t block_count);
/* Cuts @block into sub-blocks, which lie side by side, and sets its entry in @of_block. */
struct sl_error *sub_blocks_add(struct sub_blocks *sub_blocks, const struct block *block,
				uint32_t index);
/* Leaves it empty, with its @debug. */
void sub_blocks_deinit(struct sub_blocks *sub_blocks);

#endif
