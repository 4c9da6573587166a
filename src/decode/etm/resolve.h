/* From scanned runs to what really ran: their addresses, and the outcome of speculation. */
#ifndef DECODE_ETM_RESOLVE_H
#define DECODE_ETM_RESOLVE_H

#include "decode/etm/scanner.h"
#include "decode/etm/stream.h"

#define RESOLVE_MAX_SPECULATIVE UINT16_MAX

struct resolution {
	/* By run, for those that begin with an address. */
	uint64_t addresses[BATCH_SIZE];
	/* At the end of the batch: the address history, and how many elements are speculative. */
	uint64_t history[ADDRESS_HISTORY];
	uint32_t speculative;
};

/*
 * For a unit that speculates, and has so many elements @speculative, this also takes the commits
 * and cancels out of the batch. It then cuts the batch short, so that all before its end is
 * committed within it. That may leave no runs at all.
 */
void resolve_batch(const struct stream *stream, uint32_t speculative, struct batch *batch,
		   struct resolution *ret);

/* The offset of the packet that each atom of a resolved run came in. */
void resolve_atom_offsets(const struct stream *stream, const struct batch *batch, size_t run,
			  uint16_t ret[static RUN_MAX_ATOMS]);

#endif
