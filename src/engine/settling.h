/*
 * What a reader that starts at a cut must see after its seam, in this order, before nothing depends
 * on where it began. A branch or a break settles what the next row starts from, a timestamp where
 * time does, and two syncs the pace.
 */
#ifndef ENGINE_SETTLING_H
#define ENGINE_SETTLING_H

#include "decode/tape.h"

enum settling_stage {
	AWAITS_BRANCH,
	AWAITS_TIMESTAMP,
	AWAITS_SYNC,
	AWAITS_SECOND_SYNC,
	AWAITS_TIME,
	IS_EXACT,
};

/* All zeros is at the seam. */
struct settling {
	enum settling_stage stage;
	/* Of the second sync, from which on the reader is exact. */
	uint64_t position;
};

void settling_take(struct settling *settling, const struct tape *tape, struct tape_slice slice);

static inline bool settling_has_position(const struct settling *settling)
{
	return settling->stage > AWAITS_SECOND_SYNC;
}

#endif
