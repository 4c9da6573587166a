/* From a tally to the contents of a profile file. */
#ifndef EXPORT_PROFILE_ENTRIES_H
#define EXPORT_PROFILE_ENTRIES_H

#include "analysis/flat/binary_profiles.h"
#include "formats/profile_file.h"
#include "symbols/debug.h"

/* Adds @profiles, and the @ledger of their tally. */
struct sl_error *profile_add_entries(struct profile_file *profile, struct debug *debug,
				     const struct binary_profiles *profiles,
				     const struct ledger *ledger);

#endif
