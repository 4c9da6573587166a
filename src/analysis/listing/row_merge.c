#include "analysis/listing/row_merge.h"

/* A chunk with so many rows is handed on as it is, if no other source comes between them. */
#define WHOLE_ROWS (CHUNK_ROWS / 4)

bool row_merge_init(struct row_merge *merge, size_t source_count)
{
	merge->is_waiting = source_count;
	return vec_extend(&merge->sources, source_count);
}

void row_merge_deinit(struct row_merge *merge)
{
	vec_deinit(&merge->sources);
	merge_deinit(&merge->heap);
}

/* Where the rows that come next end. */
static uint32_t next_stop_at(const struct merge_source *source)
{
	const struct chunk *chunk = source->chunk;

	return source->stop < chunk->stop_count ? chunk->stops[source->stop].at : chunk->count;
}

static void reach_stop(struct merge_input *place, const struct merge_stop *stop)
{
	place->time = stop->restarts ? stop->time : MAX(place->time, stop->time);
	place->fragment = stop->fragment;
}

/* Gives the source the place of its next row or stop. False if the chunk has no more. */
static bool place_source(struct merge_source *source)
{
	const struct chunk *chunk = source->chunk;

	if (source->row < next_stop_at(source))
		source->place.time = MAX(source->place.time, chunk->rows[source->row].time);
	else if (source->stop < chunk->stop_count)
		reach_stop(&source->place, &chunk->stops[source->stop]);
	else
		return false;
	return true;
}

bool row_merge_feed(struct row_merge *merge, struct chunk *chunk)
{
	struct merge_source *source = &merge->sources.items[merge->wanted];
	bool is_first = merge->begun < merge->sources.count;

	chunk_give_back(merge->pool, source->chunk);
	*source = (struct merge_source){ source->place, chunk, 0, 0 };
	if (chunk && !place_source(source))
		return true;
	if (chunk)
		source->place.source = chunk->source;
	if (is_first)
		merge->wanted = ++merge->begun;
	merge->is_waiting = merge->begun < merge->sources.count;
	if (is_first)
		return !chunk || merge_add(&merge->heap, &source->place);
	(chunk ? merge_update_first : merge_remove_first)(&merge->heap);
	return true;
}

/* Moves @source past all its chunk, if that has no time as late as @turn_end. */
static bool pass_chunk(struct merge_source *source, uint64_t turn_end)
{
	const struct chunk *chunk = source->chunk;
	struct merge_source end = *source;

	for (;; end.stop++) {
		uint32_t at = next_stop_at(&end);

		if (at > end.row)
			end.place.time = MAX(end.place.time, chunk->rows[at - 1].time);
		end.row = at;
		if (end.place.time >= turn_end && turn_end != UINT64_MAX)
			return false;
		if (end.stop == chunk->stop_count)
			break;
		reach_stop(&end.place, &chunk->stops[end.stop]);
	}
	*source = end;
	return true;
}

/* Takes a stop, or rows up to one. */
static void take_turn(struct merge_source *source, uint64_t turn_end, struct chunk *merged)
{
	const struct sl_listing_row *rows = source->chunk->rows;
	uint32_t at = source->row, end = next_stop_at(source), count = merged->count;

	if (at == end) {
		source->stop++;
		return;
	}
	end = MIN(end, at + CHUNK_ROWS - count);
	do
		merged->rows[count++] = rows[at++];
	while (at < end && rows[at].time <= turn_end);
	source->place.time = MAX(source->place.time, rows[at - 1].time);
	source->row = at;
	merged->count = count;
}

static void wait_for(struct row_merge *merge, const struct merge_source *source)
{
	merge->is_waiting = true;
	merge->wanted = (size_t)(source - merge->sources.items);
}

bool row_merge_next(struct row_merge *merge, struct chunk **ret)
{
	struct merge_source *source;

	*ret = NULL;
	if (!merge->merged && !(merge->merged = chunk_take(merge->pool)))
		return false;
	while (!merge->is_waiting && merge->merged->count < CHUNK_ROWS &&
	       (source = (struct merge_source *)merge_first(&merge->heap))) {
		uint64_t turn_end = merge_turn_end(&merge->heap);
		struct merge_source passed;

		if (unlikely(!source->row && source->chunk->count >= WHOLE_ROWS) &&
		    (passed = *source, pass_chunk(&passed, turn_end))) {
			if (merge->merged->count)
				break;
			*ret = source->chunk;
			*source = (struct merge_source){ .place = passed.place };
			wait_for(merge, source);
			return true;
		}
		take_turn(source, turn_end, merge->merged);
		if (place_source(source))
			merge_update_first(&merge->heap);
		else
			wait_for(merge, source);
	}
	if (merge->merged->count && (!merge->is_waiting || merge->merged->count == CHUNK_ROWS)) {
		*ret = merge->merged;
		merge->merged = NULL;
	}
	return true;
}
