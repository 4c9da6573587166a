/*
 * Finding moments in a recording, in either direction, without keeping it.
 *
 * One pass cuts the rows into chunks. Each has a checkpoint to play it from, and a summary of which
 * addresses and threads ran in it. A search decodes only the chunks whose summaries allow a match.
 * When there are too many chunks, or their stacks are too large, neighbours are joined. So memory
 * has a bound, whatever the length of the trace.
 *
 * Steps are served from a window: a stretch of rows, with their callers.
 */
#ifndef REPLAY_TIMELINE_H
#define REPLAY_TIMELINE_H

#include "replay/playback.h"

/* A moment is the start of an instruction: a row, and an index within it. Moments ascend. */
#define MOMENT_ROW_SHIFT 18
#define MOMENT(row, index) (((uint64_t)(row) << MOMENT_ROW_SHIFT) + (index))
#define MOMENT_ROW(moment) ((moment) >> MOMENT_ROW_SHIFT)
#define MOMENT_INDEX(moment) ((uint32_t)((moment) & ((1U << MOMENT_ROW_SHIFT) - 1)))
#define NO_MOMENT UINT64_MAX

#define SMALL_SET_WORDS 16

/* Numbers modulo its size, so that it may seem to have more than was put in. */
struct small_set {
	uint64_t words[SMALL_SET_WORDS];
};

struct chunk {
	struct checkpoint checkpoint;
	struct summary *summary;
};

struct row_window {
	uint64_t first_row;
	VEC(struct row) rows;
	caller_list callers;
};

/* All zeros, and then playback_init(). */
struct timeline {
	struct playback playback;
	VEC(struct chunk) chunks;
	uint64_t row_count;
	/* The one used last comes first. */
	struct row_window windows[2];

	/* Whose rows outside the kernel count; those of all, if @shows_all. */
	int32_t pid;
	bool shows_all;
	/* Beside the placed code: gdb knows other code at its addresses. May be shorter. */
	VEC(bool) is_displaced;
	/* Asked now and then in a search, which fails with SL_ERROR_CANCELLED if so. May be NULL.
	 */
	bool (*is_interrupted)(void *context);
	void *context;
	uint32_t unpolled_rows;
};

/* An instruction matches if its thread does, and any of the rest. */
struct query {
	/* 0 for any. */
	uint32_t thread_id;
	/* Ascending. */
	const uint64_t *breakpoints;
	size_t breakpoint_count;
	/* It follows a gap; it is of displaced code. */
	bool wants_holes, wants_displaced;
	/* Its level is below this, and its address is not within the range. */
	uint32_t below_level;
	uint64_t range_start, range_end;
};

#define QUERY_ANY(id) ((struct query){ .thread_id = (id), .below_level = UINT32_MAX })

/* The first pass. The caller deinitialises @ret even on failure. */
struct sl_error *timeline_index(struct timeline *timeline, struct ledger *ret);
void timeline_deinit(struct timeline *timeline);

/* The first match from @start up to @end, or the last; else NO_MOMENT. */
struct sl_error *timeline_find(struct timeline *timeline, const struct query *query, uint64_t start,
			       uint64_t end, bool backwards, uint64_t *ret);
/* The row of a moment that was found. Its callers are in @windows[0] until the next call. */
struct sl_error *timeline_row(struct timeline *timeline, uint64_t moment, struct row *ret);

static inline uint64_t row_address(const struct row *row, uint64_t moment)
{
	return row->address + (uint64_t)MOMENT_INDEX(moment) * INSTRUCTION_BYTES;
}

static inline bool timeline_shows_process(const struct timeline *timeline, int32_t pid)
{
	return timeline->shows_all || pid == timeline->pid;
}

static inline bool timeline_shows(const struct timeline *timeline, const struct life *life,
				  uint64_t address)
{
	return timeline_shows_process(timeline, life->thread->pid) ||
	       address >= timeline->playback.kernel_start;
}

/* The first row in which gdb can see it, or NO_ROW. */
static inline uint64_t timeline_first_row(const struct timeline *timeline, const struct life *life)
{
	return timeline_shows_process(timeline, life->thread->pid) ? life->first_row :
								     life->first_kernel_row;
}

static inline bool timeline_is_displaced(const struct timeline *timeline, uint32_t placed)
{
	return placed < timeline->is_displaced.count && timeline->is_displaced.items[placed];
}

#endif
