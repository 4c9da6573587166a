/* The ledger of a part of a recording, counted as a timed reader gives it. */
#ifndef ANALYSIS_EXCERPT_H
#define ANALYSIS_EXCERPT_H

#include "engine/timed_reader.h"

/* All zeros is empty. */
struct excerpt {
	struct ledger ledger;
	/* By source: the last block had no cycles, so that its window's belong to no instruction.
	 */
	VEC(bool) lacks_cycles;
};

void excerpt_deinit(struct excerpt *excerpt);

/* Each of these returns false when memory runs out. */

/* Counts the timed blocks of @batch from @start up to @end. */
bool excerpt_add(struct excerpt *excerpt, const struct recording *recording,
		 const struct timed_batch *batch, size_t start, size_t end);
/* Says in a closed ledger that only a part was gone through, which lies within @read_bytes. */
bool ledger_add_unread(struct ledger *ledger, uint64_t read_bytes);
/* The same, and gives it the totals of the part that was asked for. */
bool ledger_narrow(struct ledger *ledger, const struct ledger *within, uint64_t read_bytes);

#endif
