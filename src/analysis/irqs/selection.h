/*
 * The instructions that ran with interrupts off, or in some contexts, by their numbers in each
 * source. Another pass over the trace can then count only those.
 */
#ifndef ANALYSIS_IRQS_SELECTION_H
#define ANALYSIS_IRQS_SELECTION_H

#include "engine/run.h"
#include "symbols/debug.h"

struct selected_range {
	uint64_t start, end;
};

struct source_selection {
	/* In order, and none is empty. */
	VEC(struct selected_range) ranges;
	/* How far the other pass has come. */
	uint64_t instructions;
	size_t next_range;
	/* While it is made: the first instruction in the present state. */
	uint64_t state_start;
};

/* All zeros is empty. */
struct state_selection {
	VEC(struct source_selection) sources;
};

/* @contexts is as for contexts_parse(). The caller deinitialises @ret even on failure. */
struct sl_error *state_selection_find(const struct run_options *run, struct debug *debug,
				      bool irqs_off, const char *contexts,
				      struct state_selection *ret);
void state_selection_deinit(struct state_selection *selection);

/* Moves on by so many instructions. Returns how many are selected, and tells if the first is. */
uint32_t state_selection_take(struct source_selection *source, uint32_t instructions,
			      bool *first_ret);

#endif
