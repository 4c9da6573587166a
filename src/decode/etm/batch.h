/* What the two loops that follow a batch share. */
#ifndef DECODE_ETM_BATCH_H
#define DECODE_ETM_BATCH_H

#include "decode/etm/fast_path.h"
#include "decode/etm/resolve.h"

struct follower {
	struct fast_path *fast;
	struct walker *walker;
	struct fast_walk walk;
	/* Of the batch's first byte. */
	uint64_t position;
	struct batch batch;
	struct resolution resolution;
};

/* False when memory runs out. */
bool batch_begin_walk(struct follower *follower);
/* These two settle the walk, give the walker what it could not take, and leave it settled. */
void batch_hand_over_address(struct follower *follower, size_t run);
/* @atoms are the last of the run's. */
void batch_hand_over_atoms(struct follower *follower, size_t run, uint64_t atoms);
/* Follows all runs, for a unit that has the return stack on. It leaves the walk settled. */
void batch_follow_with_stack(struct follower *follower);

/* The low byte is zero, which keeps it apart from any key that is made of packets. */
static ALWAYS_INLINE uint64_t batch_key(uint64_t atoms)
{
	return atoms << 8;
}

/* Takes the run's first packet, if that is a timestamp or a cycle count. */
static ALWAYS_INLINE void batch_take_timing(struct follower *follower,
					    const struct fast_state *state, size_t run)
{
	size_t offset = follower->batch.offsets[run];

	if (follower->batch.forms[run] == FORM_CYCLES)
		fast_path_take_cycles(follower->fast, follower->batch.bytes + offset,
				      follower->position + offset,
				      fast_walk_steps(&follower->walk, state));
	else if (follower->batch.forms[run] == FORM_TIMESTAMP)
		fast_path_take_timestamp(follower->fast, follower->batch.bytes + offset,
					 follower->position + offset,
					 fast_walk_steps(&follower->walk, state));
}

#endif
