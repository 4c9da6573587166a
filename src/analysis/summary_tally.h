/* From a tally to the contents of a profile file, and back. */
#ifndef ANALYSIS_SUMMARY_TALLY_H
#define ANALYSIS_SUMMARY_TALLY_H

#include "analysis/census.h"
#include "analysis/summary.h"
#include "debug/debug.h"

/* Adds a @census, and the @ledger of its tally. */
struct sl_error *summary_take(struct summary *summary, struct debug *debug,
			      const struct census *census, const struct ledger *ledger);

/* Reads a recording of the kind RECORDING_PROFILE. The caller deinitialises @ret even on failure.
 */
struct sl_error *summary_load(struct recording *recording, struct code_store *store,
			      struct tally *ret);

#endif
