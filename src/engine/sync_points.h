/*
 * What the sync index knows of single fragments. Each fact is found when it is first asked for.
 *
 * A function here that fails gives no answer, and leaves its error in the struct.
 */
#ifndef ENGINE_SYNC_POINTS_H
#define ENGINE_SYNC_POINTS_H

#include "engine/timed_reader.h"
#include "engine/worker.h"

/*
 * The first synchronisation point from which a reader that starts at some cut gives exactly what
 * one that starts with the stream does: the same blocks, cycles, times and branches.
 */
struct sync_point {
	/* Among its source's bytes in the fragment. */
	uint64_t position;
	/* The timestamp after it, or TIME_UNKNOWN. */
	uint64_t time;
	/* A reader that goes on to this offset is exact up to both. */
	size_t end_offset;
};

/* Where a reader of one source may start. */
struct cut {
	size_t offset;
	uint64_t position;
	uint8_t trace_id;
	bool is_tried, is_found;
	struct sync_point point;
};

struct indexed_stream {
	uint32_t fragment, source;
	/* How many bytes the fragment's earlier sources have, and this one. */
	uint64_t base_bytes, size_bytes;
	/* It has no byte from this offset on. */
	size_t end_offset;
	/* The first is the start of the fragment. */
	VEC(struct cut) cuts;
	bool has_times, has_no_points;
	uint64_t first_time, last_time;
	/* Its first timestamp comes soon enough to date all before it. */
	bool is_dated_early;
};

struct traced_thread {
	const struct trace_source *source;
	const struct thread *thread;
};

struct indexed_fragment {
	bool is_listed, is_sampled, has_threads;
	uint64_t sample_time;
	/* By source. */
	VEC(struct indexed_stream) streams;
	VEC(struct traced_thread) threads;
};

struct sync_points {
	const struct run_options *run;
	struct run_options options;
	/* One that keeps timestamps, and one that only looks for threads. */
	struct worker worker, thread_worker;
	VEC(struct indexed_fragment) fragments;
	struct sl_error *error;
};

/* False when memory runs out. */
bool sync_points_init(struct sync_points *points, const struct run_options *run);
void sync_points_deinit(struct sync_points *points);
/* Hands over the error, if there is one, and is ready for more questions. */
struct sl_error *sync_points_take_error(struct sync_points *points);

/* The first timestamp that any source has in a fragment, if one comes soon; else TIME_UNKNOWN. */
uint64_t sync_points_sample_time(struct sync_points *points, uint32_t fragment);
/* A fragment with its streams listed. That strips its frames, and decodes nothing. */
struct indexed_fragment *sync_points_list(struct sync_points *points, uint32_t fragment);
/* A fragment with its threads listed. That decodes it, as fast as a tally does. */
const struct indexed_fragment *sync_points_threads(struct sync_points *points, uint32_t fragment);
/* Sets the stream's first and last time. */
void sync_points_date(struct sync_points *points, struct indexed_stream *stream);
/* The point that a cut leads to, or NULL if there is none near it. */
const struct sync_point *sync_points_after(struct sync_points *points,
					   struct indexed_stream *stream, size_t cut);

#endif
