/* From a tally to the contents of a profile file. */
#ifndef EXPORT_PROFILE_ENTRIES_H
#define EXPORT_PROFILE_ENTRIES_H

#include "analysis/flat/binary_profiles.h"
#include "formats/profile_file.h"
#include "symbols/debug.h"

/* Adds a @census, and the @ledger of its tally. */
struct sl_error *summary_take(struct summary *summary, struct debug *debug,
			      const struct census *census, const struct ledger *ledger);

#endif
