/*
 * The sync index: which stretches of trace a reader needs for one part of a recording.
 *
 * Nothing is indexed in advance. A question bisects each buffer's fragments, and then the
 * synchronisation points of the few at the edges, decoding a few KiB at each. What it finds is
 * kept.
 *
 * That takes time to move forward within a buffer. Where the index, or a reader, finds that it
 * does not, the index gives up, and its answer to every question is the whole recording.
 */
#ifndef ENGINE_SYNC_INDEX_H
#define ENGINE_SYNC_INDEX_H

#include "engine/run.h"

/* A smaller recording is always read whole, so that its ledgers are. */
#define SYNC_INDEX_SMALL_BYTES ((uint64_t)1 << 20)

/* Both ends belong to it. */
struct span {
	uint64_t start, stop;
};

/* For run_options.chosen. All zeros is empty. */
struct chosen_trace {
	VEC(struct work) works;
	VEC(uint64_t) positions;
	/* Of the fragments, as far as the works cover them. */
	uint64_t size_bytes;
	/* The works are left out, as all is chosen. */
	bool is_everything;
};

void chosen_trace_deinit(struct chosen_trace *chosen);
/* @run, for a reader of what was chosen. */
struct run_options chosen_trace_options(const struct chosen_trace *chosen,
					const struct run_options *run);

/* @run must outlive it. NULL when memory runs out. */
struct sync_index *sync_index_create(const struct run_options *run, uint64_t small_bytes);
void sync_index_destroy(struct sync_index *index);

/*
 * Everything in a recording has a place, and a timed reader gives them in ascending order. If the
 * trace has times, a place is one. If not, it counts bytes, stream by stream, up to the last sync.
 */
struct sl_error *sync_index_places_by_time(struct sync_index *index, bool *ret);
/* Without times: the place of a stream's start, to which the position of a sync adds. */
struct sl_error *sync_index_stream_place(struct sync_index *index, const struct fragment *fragment,
					 const struct trace_source *source, uint64_t *ret);
/* With times: the place of what has none. The index may give up on hearing of it. */
struct sl_error *sync_index_untimed_place(struct sync_index *index, const struct fragment *fragment,
					  uint64_t *ret);
void sync_index_give_up(struct sync_index *index);
/* Whether its answers are less than the whole recording. */
bool sync_index_is_selective(const struct sync_index *index);

/* The first and the last timestamp; the latter is TIME_UNKNOWN if it cannot tell. */
struct sl_error *sync_index_extent(struct sync_index *index, struct span *ret);
/* A fragment's first and last time. The former is TIME_UNKNOWN if some of it may have none. */
struct sl_error *sync_index_fragment_times(struct sync_index *index, uint32_t fragment,
					   struct span *ret);
/* Replaces @ret with stretches in which a reader is exact at all places of the spans. */
struct sl_error *sync_index_choose(struct sync_index *index, const struct span *spans, size_t count,
				   struct chosen_trace *ret);
/*
 * The same for about @size_bytes of trace from the start of @span on, or back from its stop.
 * The other end of @span is moved in to suit.
 */
struct sl_error *sync_index_choose_some(struct sync_index *index, struct span *span, bool backwards,
					uint64_t size_bytes, struct chosen_trace *ret);
/* Whether anybody that @wants ran in a fragment. */
struct sl_error *sync_index_has_thread(struct sync_index *index, uint32_t fragment,
				       bool (*wants)(const void *context,
						     const struct trace_source *source,
						     const struct thread *thread),
				       const void *context, bool *ret);

#endif
