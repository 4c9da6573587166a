/* Which streams a listing has, and where long ones are cut. That strips frames, and decodes
 * nothing. */
#ifndef ANALYSIS_LISTING_STRETCHES_H
#define ANALYSIS_LISTING_STRETCHES_H

#include "engine/worker.h"

/* Each source that is merged holds a piece's rows, and each of a shared sink strips its frames. */
#define TRACKS_MAX 16

/* A stream, or what lies between two cuts in one. */
struct stretch {
	/* Of one source. It goes on to where the stream ends. */
	struct work work;
	/* Among the source's bytes: of its start, and of the next cut or else 0. */
	uint64_t position, end_position;
	uint64_t size_bytes;
	bool is_after_cut;
};

struct stretch_queue {
	VEC(struct stretch) list;
	size_t next;
};

struct stretches {
	/* Whether the trace is large enough for pieces, and its sources few enough. */
	bool suits;
	size_t track_count;
	uint64_t total_bytes, piece_bytes;

	const struct run_options *run;
	bool merges;
	struct ledger *ledger;
	struct demux demux;
	size_t next_work;
	struct stretch_queue queues[TRACKS_MAX];
	/* The sources that have been met. A merged one's track has its index here. */
	uint32_t sources[TRACKS_MAX];
	size_t source_count;
	/* Of the fragment at hand. */
	VEC(struct stretch) found;
};

/* Bytes that belong to no source are added to @ledger. stretches_deinit() is due even on failure.
 */
struct sl_error *stretches_init(struct stretches *stretches, const struct run_options *run,
				bool merges, unsigned threads, struct ledger *ledger);
void stretches_deinit(struct stretches *stretches);

/* The next of a track, which lasts until the next call; or NULL at its end. */
struct sl_error *stretches_peek(struct stretches *stretches, size_t track,
				const struct stretch **ret);

static inline void stretches_pop(struct stretches *stretches, size_t track)
{
	stretches->queues[track].next++;
}

#endif
