/* What gaps are called, and what to do about them. */
#ifndef ENGINE_GAPS_H
#define ENGINE_GAPS_H

#include "engine/ledger.h"

/* Users' scripts rely on these names. */
const char *gap_reason_name(enum gap_reason reason);
/* What happened, and what to do next. NULL when memory runs out. */
const char *gap_message(struct arena *arena, const struct recording *recording,
			const struct ledger_gap *gap);

#endif
