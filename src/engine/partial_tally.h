/* The counts of some fragments, for a tally that has others from elsewhere. */
#ifndef ENGINE_PARTIAL_TALLY_H
#define ENGINE_PARTIAL_TALLY_H

#include "engine/rows.h"

/*
 * Adds the chosen works of @options, which are whole fragments, to @rows. @ledger gets their
 * totals and gaps, and is not closed.
 */
struct sl_error *tally_chosen(const struct run_options *options, unsigned splits, struct rows *rows,
			      struct ledger *ledger);

#endif
