/*
 * The native decoder's fast paths, for the common packets of A64 trace. Each
 * leaves the stream, the queue and the walker as taking the packets one by one
 * would. Which is quickest depends on the trace:
 *
 *   - direct.c looks paths up by the very bytes of their atom packets;
 *   - batch.c first has scanner.c boil the packets down to runs of atoms. That pays
 *     where timestamps, commits or a return stack cut the atoms at random places.
 */
#ifndef ETM_FAST_PATH_H
#define ETM_FAST_PATH_H

#include "etm/elements.h"
#include "etm/scanner.h"
#include "etm/stream.h"
#include "flow/fast_walk.h"

struct fast_path {
	struct stream *stream;
	struct elements *elements;
	bool may_batch, is_dense;
	/* Timestamps that the direct loop has met since this position. */
	unsigned timestamps;
	uint64_t timestamps_from;
	struct scanner scanner;
};

/* @allowed is a mask of enum etm_fast_path. NULL when memory runs out; free() releases it. */
struct fast_path *fast_path_create(struct stream *stream, struct elements *elements,
				   unsigned allowed);
/*
 * Decodes for as long as nothing unusual comes. The stream is between packets. Returns the
 * byte before which another call is not worth while.
 */
const uint8_t *fast_path_run(struct fast_path *fast);

/* For the two loops, which return as fast_path_run() does. */
const uint8_t *direct_run(struct fast_path *fast);
const uint8_t *batch_run(struct fast_path *fast);

/* Takes the timestamp or cycle count at @at, which is whole, and returns its size. */
size_t fast_path_take_timing(struct fast_path *fast, const uint8_t *at, uint64_t position,
			     size_t steps);

#endif
