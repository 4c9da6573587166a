/*
 * The native decoder's fast paths, for the common packets of A64 trace. Each
 * leaves the stream, the queue and the walker as taking the packets one by one
 * would. Which is quickest depends on the trace:
 *
 *   - direct.c looks paths up by the very bytes of their atom packets;
 *   - batch.c first has scanner.c boil the packets down to runs of atoms. That pays
 *     where timestamps, commits or a return stack cut the atoms at random places.
 *     resolve.c works out their addresses and what speculation left of them, and
 *     return_stack.c follows them if the return stack is on.
 */
#ifndef DECODE_ETM_FAST_PATH_H
#define DECODE_ETM_FAST_PATH_H

#include "decode/etm/elements.h"
#include "decode/etm/scanner.h"
#include "decode/etm/stream.h"
#include "decode/fast_walk.h"

struct fast_path {
	struct stream *stream;
	struct elements *elements;
	struct walker *walker;
	bool may_batch, is_dense;
	/* Timestamps that the direct loop has met since this position. */
	unsigned timestamps;
	uint64_t timestamps_from;
	/* What it has saved lately; and how much trace to leave alone, once that ran out. */
	int64_t credit_bytes;
	size_t paused_bytes;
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
/* In place of direct_run(), for a walker that is part of a survey. */
const uint8_t *survey_run(struct fast_path *fast);

/* NULL when memory runs out. It is written in place: there may be one for every few atoms. */
static ALWAYS_INLINE struct mark *fast_path_next_mark(struct walker *walker, uint64_t position,
						      size_t steps)
{
	struct mark *mark;

	if (unlikely(!vec_reserve(&walker->tape.marks, 1))) {
		walker->cache->failed = true;
		return NULL;
	}
	mark = &walker->tape.marks.items[walker->tape.marks.count];
	mark->at = (uint32_t)steps;
	mark->position = position;
	return mark;
}

/* These take the packet at @at, which is whole, after so many @steps, and return its size. */
size_t fast_path_take_timestamp(struct fast_path *fast, const uint8_t *at, uint64_t position,
				size_t steps);

static ALWAYS_INLINE size_t fast_path_take_cycles(struct fast_path *fast, const uint8_t *at,
						  uint64_t position, size_t steps)
{
	struct mark *mark = fast_path_next_mark(fast->walker, position, steps);
	uint32_t threshold = fast->stream->history.cycle_threshold;
	struct reader in = reader_of(at + 1, PACKET_MAX_BYTES);

	if (!mark)
		return 0;
	read_cycle_commits(&in, *at, &fast->stream->config);
	mark->kind = MARK_CYCLES;
	mark->cycles.count = read_short_cycles(&in, *at, threshold);
	mark->cycles.threshold = threshold;
	fast->walker->tape.marks.count++;
	return (size_t)(in.at - at);
}

#endif
