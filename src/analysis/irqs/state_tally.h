/* A tally of what ran with interrupts off, or in some contexts; or one that is split by context. */
#ifndef ANALYSIS_IRQS_STATE_TALLY_H
#define ANALYSIS_IRQS_STATE_TALLY_H

#include "analysis/span.h"
#include "symbols/debug.h"

struct state_tally_options {
	const struct run_options *run;
	struct debug *debug;
	struct spans *spans;
	/* Masks of enum tally_split, and by enum cpu_context. */
	unsigned splits, contexts;
	bool by_context;
	/* If not NULL, only what ran with interrupts off counts, and this is filled in. */
	struct sl_irq_states *irq_states;
};

/* The caller deinitialises @ret even on failure. */
struct sl_error *state_tally(const struct state_tally_options *options, struct tally *ret);

#endif
