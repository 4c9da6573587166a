/* What a recording holds, and which code its trace needs. */
#ifndef ANALYSIS_INFO_OVERVIEW_H
#define ANALYSIS_INFO_OVERVIEW_H

#include "engine/run.h"

/* Fills in all of @ret but its ledger, from @arena. @tally is empty if there is no trace. */
struct sl_error *overview_describe(struct arena *arena, const struct recording *recording,
				   const struct tally *tally, struct sl_info *ret);

#endif
