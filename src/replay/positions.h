/* Counting off the positions of a timed reader's blocks, as a cursor has them. */
#ifndef REPLAY_POSITIONS_H
#define REPLAY_POSITIONS_H

#include "analysis/events/window.h"

#define POSITION_LAST_PLACE (UINT64_MAX - 1)

/* Zero all but the first two for each reader. */
struct position_counter {
	struct sync_index *index;
	bool by_time;
	/* Of the timed block last taken, and of the next unless that begins a later place. */
	struct sl_position last, next;
	/* The place of the batch's stream; with times, that of what has none. */
	uint64_t stream_place;
	bool has_stream_place, follows_skip;
};

static inline void positions_restart(struct position_counter *counter)
{
	*counter =
		(struct position_counter){ .index = counter->index, .by_time = counter->by_time };
}

static inline void positions_advance(struct position_counter *counter, bool is_skip)
{
	counter->last = counter->next;
	/* How many marks a run of skipped atoms takes depends on the decoder's chunks and caches.
	 */
	if (!is_skip || !counter->follows_skip)
		counter->next.ordinal += EVENTS_PER_BLOCK;
	counter->follows_skip = is_skip;
}

/* The end of a stream has a position too. */
static inline void positions_end_batch(struct position_counter *counter,
				       const struct timed_batch *batch)
{
	counter->has_stream_place = false;
	if (batch->ends)
		positions_advance(counter, false);
}

static inline struct sl_error *positions_take(struct position_counter *counter,
					      const struct timed_batch *batch,
					      const struct timed_block *timed)
{
	const struct mark *mark = timed_batch_mark(batch, timed);
	uint64_t place = MIN(timed->time, POSITION_LAST_PLACE);
	struct sl_error *error = NULL;

	if (!counter->by_time || place == TIME_UNKNOWN) {
		if (unlikely(!counter->has_stream_place))
			error = counter->by_time ?
					sync_index_untimed_place(counter->index, batch->fragment,
								 &counter->stream_place) :
					sync_index_stream_place(counter->index, batch->fragment,
								batch->source,
								&counter->stream_place);
		counter->has_stream_place = true;
		place = MIN(counter->stream_place, POSITION_LAST_PLACE);
		if (!counter->by_time && mark && mark->kind == MARK_SYNC)
			place += mark->position;
	}
	if (place > counter->next.place)
		counter->next = (struct sl_position){ place, 0 };
	else if (unlikely(place < counter->next.place) && counter->by_time)
		sync_index_give_up(counter->index);
	positions_advance(counter, mark && mark->kind == MARK_SKIPPED);
	return error;
}

#endif
