/*
 * A recording narrowed to a few stretches of its streams, such as those of one call. The driver and
 * the tape reader then decode only the trace near them, and trim its tapes (engine/trim.h), so that
 * to every analysis the stretches are all that was traced.
 */
#ifndef ENGINE_NARROWING_H
#define ENGINE_NARROWING_H

#include "engine/run.h"

/* Just before an instruction, which is given by how many its stream has before it. */
struct stream_point {
	uint32_t fragment, source;
	uint64_t instructions;
};

static inline bool same_stream(const struct stream_point *a, const struct stream_point *b)
{
	return a->fragment == b->fragment && a->source == b->source;
}

/* For qsort(), also of structs that start with a point. */
int compare_stream_points(const void *left, const void *right);

/* Instructions that one thread ran in a row; at least one. */
struct kept_stretch {
	struct stream_point start;
	uint64_t end;
	const struct thread *thread;
	/* As a reader of the whole stream finds them. The times may be TIME_UNKNOWN. */
	uint64_t cycles, start_time, end_time;
	/* The marks before its first instruction belong to it; those after its last. */
	bool resumes, goes_on;
	/* For its maker. */
	uint32_t owner;
};

struct known_sync {
	struct stream_point point;
	/* Among its source's bytes in the fragment. */
	uint64_t position;
};

/* Beside a work. */
struct landmark {
	/* Unless the work starts with its fragment: the sync from which it counts instructions. */
	struct known_sync sync;
	size_t first_stretch, end_stretch;
};

struct narrowing {
	/* In the order of their starts. None overlaps another. */
	VEC(struct kept_stretch) stretches;
	/* For run_options.chosen. A stream may have several. */
	VEC(struct work) works;
	VEC(uint64_t) positions;
	VEC(struct landmark) landmarks;
};

/*
 * Finds the works for @narrowing's stretches, which it sorts. @syncs are sorted, and some may be
 * missing. @run is not narrowed.
 */
struct sl_error *narrowing_plan(struct narrowing *narrowing, const struct run_options *run,
				const struct known_sync *syncs, size_t sync_count);
void narrowing_deinit(struct narrowing *narrowing);

/* The stretch that has the instruction at @point, or NULL. */
const struct kept_stretch *narrowing_find(const struct narrowing *narrowing,
					  struct stream_point point);

/* @run as the driver and the tape reader follow it. */
static inline struct run_options narrowed_options(const struct run_options *run)
{
	struct run_options options = *run;

	if (run->narrowing) {
		options.chosen = run->narrowing->works.items;
		options.chosen_positions = run->narrowing->positions.items;
		options.chosen_count = run->narrowing->works.count;
		/* Only a block cache that is not shared may be given parts of blocks. */
		options.threads = 1;
	}
	return options;
}

#endif
