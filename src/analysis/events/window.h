/*
 * The events around any position, for a cursor that seeks.
 *
 * A position is a place, as the sync index has them, and a count of the timed blocks at that place.
 * So it depends on neither the filter nor the kind of event. A window is filled by a pass: a timed
 * reader of the stretches that the index chooses. Going back is a pass over earlier trace, which
 * ends where the window began.
 */
#ifndef ANALYSIS_EVENTS_WINDOW_H
#define ANALYSIS_EVENTS_WINDOW_H

#include "analysis/events/events.h"
#include "analysis/excerpt.h"

#define POSITION_END ((struct sl_position)SL_POSITION_END)

static inline bool position_is_before(struct sl_position a, struct sl_position b)
{
	return a.place != b.place ? a.place < b.place : a.ordinal < b.ordinal;
}

/* From @start up to, but not including, @end. */
struct position_range {
	struct sl_position start, end;
};

struct window_row {
	struct sl_event event;
	struct sl_position position;
	const struct fragment *fragment;
};

struct pass {
	struct chosen_trace chosen;
	struct run_options options;
	/* NULL if none is under way. */
	struct timed_reader *reader;
	/* What it has yet to give. */
	struct position_range range;
	const struct timed_batch *batch;
	/* In the batch. One past its timed blocks stands for the end of its stream. */
	size_t next;
	/* Of that timed block, unless it begins a later place. */
	struct sl_position position;
	/* The place of the batch's stream; with times, that of what has none. */
	uint64_t stream_place;
	bool has_stream_place, follows_skip;
};

/* Zero all but the first two. It must not move. */
struct window {
	struct sync_index *index;
	struct events *events;
	/* See cursor_expect_in() and cursor_limit_reading(). */
	const bool *wanted_fragments;
	uint64_t max_read_bytes;

	/* All that the filter admits within @range, in order. */
	VEC(struct window_row) rows;
	struct position_range range;

	bool is_ready, by_time;
	/* No event outside these places is within the spans of time. */
	struct span limits;
	struct pass pass;
	event_list made;
	/* How much trace the next pass is to take. It grows while the cursor goes straight on. */
	uint64_t pass_bytes;
	/* The same of the last pass that was read; and how much all such passes have chosen. */
	uint64_t read_pass_bytes, read_bytes;
	bool went_back, last_pass_was_empty;
	/* What has been gone through since the last jump, and the ledger of that. */
	struct position_range covered;
	struct excerpt excerpt;
};

void window_deinit(struct window *window);
/* Moves the window so that it starts at @position, or ends there. It may come out empty. */
struct sl_error *window_move(struct window *window, struct sl_position position, bool backwards);
/* Whether all has been gone through that could have an event. */
bool window_has_covered_all(const struct window *window);
/* Of what has been gone through. The caller deinitialises @ret even on failure. */
struct sl_error *window_ledger(struct window *window, struct ledger *ret);

#endif
