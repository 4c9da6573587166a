/*
 * libopencsd's elements say that it lost its place, but not why or for how many bytes. Its
 * packets do, so they are watched here and turned into gaps.
 */
#ifndef DECODE_OCSD_LOSSES_H
#define DECODE_OCSD_LOSSES_H

#include "decode/ocsd/tree.h"

struct losses {
	struct walker *walker;
	bool synchronised;
	/* Held back until the elements that come before it have been written. */
	enum gap_reason pending;
	uint64_t pending_position, pending_bytes;
	/* Bytes passed over since synchronisation was lost, and whether any was not padding. */
	uint64_t skipped_position, skipped_bytes;
	bool skipped_trace;
	/* The loss that those bytes are added to; without one, they are a gap of their own. */
	enum gap_reason cause;
};

void losses_see_packet(struct losses *losses, enum trace_protocol protocol,
		       const struct tree_packet *packet);
/* libopencsd gave up at @position, perhaps over packets that are each well formed. */
void losses_see_failure(struct losses *losses, uint64_t position);
void losses_finish(struct losses *losses);

#endif
