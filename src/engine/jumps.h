/* Counting where indirect branches went, for a tally with TALLY_JUMPS. */
#ifndef ENGINE_JUMPS_H
#define ENGINE_JUMPS_H

#include "engine/run.h"

#define RECENT_JUMP_BITS 12

/* All zeros is empty. */
struct jumps {
	VEC(struct tally_jump) list;
	struct map index;
	/* Guesses at indexes, by a hash of both offsets, which spare most lookups. */
	uint32_t recent[1 << RECENT_JUMP_BITS];
};

/* What is remembered of one source between tapes. All zeros is the start of a stream. */
struct jump_source {
	const struct thread *thread;
	/* The branch whose target is still to come, if its code is not NULL. */
	struct jump_end pending;
};

/* @splits is a mask of enum tally_split. These return false when memory runs out. */
bool jumps_read(struct jumps *jumps, struct jump_source *source, const struct tape *tape,
		unsigned splits);
/* Appends them to the jumps of @tally. */
bool jumps_finish(const struct jumps *jumps, struct tally *tally);
void jumps_deinit(struct jumps *jumps);

#endif
