/* The quick way to the costs of all stacks: it reads tapes, and so knows no times. */
#ifndef ANALYSIS_STACKS_STACK_TALLY_H
#define ANALYSIS_STACKS_STACK_TALLY_H

#include "analysis/stacks/stacks.h"
#include "engine/run.h"

/* Fills the tree of @stacks. The caller deinitialises @ret even on failure. */
struct sl_error *stack_tally(struct stacks *stacks, const struct run_options *run,
			     struct ledger *ret);

#endif
