/* From scanned runs to what really ran: their addresses, and the outcome of speculation. */
#ifndef ETM_RESOLVE_H
#define ETM_RESOLVE_H

#include "etm/scanner.h"
#include "etm/stream.h"

/* Every address that a batch gives, after the history from before it. */
struct address_list {
	uint64_t items[ADDRESS_HISTORY + BATCH_MAX_RUNS];
};

/* For a unit that does not speculate. */
void resolve_addresses(const struct scanner *scanner, const struct stream *stream,
		       struct batch *batch, struct address_list *addresses);

/*
 * Takes commits and cancels out of the batch, and cuts it short so that all before its end is
 * committed within it, with the @speculative elements from before it. The run after its last
 * then has the state there. It may be left with no runs at all.
 */
void resolve_speculation(const struct scanner *scanner, const struct stream *stream,
			 uint32_t speculative, struct batch *batch, struct address_list *addresses);

/* The offset of the packet that each atom of a resolved run came in. */
void resolve_atom_offsets(const struct stream *stream, const struct batch *batch,
			  const struct run *run, uint16_t ret[static RUN_MAX_ATOMS]);

#endif
