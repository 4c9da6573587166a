#include "analysis/crash/trail.h"

#include <stdio.h>

#include "analysis/events/cursor.h"
#include "analysis/interned.h"
#include "engine/stream_clock.h"
#include "engine/sync_index.h"

/* Each CPU has a thread 0, and a snapshot's threads are those of one core. */
static bool can_move(struct scene scene)
{
	return scene.thread && scene.thread->tid > 0 && scene.source->fixed_pid == ID_UNKNOWN;
}

static struct sl_error *expect_visits(struct trail *trail, const struct watch *watch)
{
	if (!vec_extend(&trail->visited, trail->handle->recording.fragments.count))
		return error_no_memory();
	vec_for_each(visit, &watch->visits)
		trail->visited.items[visit->fragment] |= visit->tid == trail->scene.thread->tid;
	cursor_expect_in(trail->cursor, trail->visited.items);
	return NULL;
}

void trail_init(struct trail *trail, struct sl_recording *handle, const struct watch *watch,
		struct scene scene)
{
	int32_t id = can_move(scene) ? scene.thread->tid : scene.source->cpu;
	char text[16];

	*trail = (struct trail){ .handle = handle, .scene = scene };
	snprintf(text, sizeof(text), "%d", id);
	trail->error = sl_filter_create(&trail->filter);
	if (!trail->error && id >= 0)
		trail->error = sl_filter_add(trail->filter,
					     can_move(scene) ? SL_KEY_TID : SL_KEY_CPU, text);
	if (!trail->error)
		trail->error = sl_cursor_create(
			handle,
			&(struct sl_cursor_options){ .size = sizeof(struct sl_cursor_options),
						     .filter = trail->filter },
			&trail->cursor);
	if (!trail->error && can_move(scene))
		trail->error = expect_visits(trail, watch);
}

struct sl_error *trail_deinit(struct trail *trail)
{
	sl_cursor_destroy(trail->cursor);
	sl_filter_destroy(trail->filter);
	vec_deinit(&trail->visited);
	return trail->error;
}

void trail_seek(struct trail *trail, struct sl_position position, bool backwards)
{
	if (!trail->error)
		sl_cursor_seek(trail->cursor, position);
	trail->batch = NULL;
	trail->backwards = backwards;
}

void trail_seek_fragment_end(struct trail *trail)
{
	const struct fragment *fragment = trail->scene.fragment;
	struct sl_position position = SL_POSITION_END;
	struct sync_index *index = trail->handle->index;
	struct span times = { 0 };
	bool by_time = false;

	if (!trail->error)
		trail->error = sync_index_places_by_time(index, &by_time);
	if (!trail->error && !by_time) {
		trail->error = sync_index_stream_place(index, fragment, trail->scene.source,
						       &position.place);
		position.place += fragment->size_bytes;
	} else if (!trail->error) {
		trail->error = sync_index_fragment_times(
			index, (uint32_t)(fragment - trail->handle->recording.fragments.items),
			&times);
		if (times.start != TIME_UNKNOWN && times.stop < UINT64_MAX)
			position.place = times.stop + 1;
	}
	trail_seek(trail, position, true);
}

void trail_limit(struct trail *trail, uint64_t size_bytes)
{
	if (!trail->error)
		cursor_limit_reading(trail->cursor, size_bytes);
}

const struct sl_event *trail_next(struct trail *trail)
{
	while (!trail->error) {
		const struct sl_event *event;

		if (!trail->batch || trail->next == trail->batch->event_count) {
			trail->next = 0;
			trail->error = (trail->backwards ? sl_cursor_previous : sl_cursor_next)(
				trail->cursor, &trail->batch);
			if (!trail->batch)
				break;
		}
		event = trail->batch->events[trail->next++];
		if (can_move(trail->scene) ||
		    (context_source(event->context) == trail->scene.source &&
		     (!trail->scene.thread ||
		      context_thread(event->context) == trail->scene.thread)))
			return event;
	}
	return NULL;
}

struct sl_position trail_tell(struct trail *trail)
{
	struct sl_position position = { 0 };

	if (!trail->error)
		trail->error = sl_cursor_tell(trail->cursor, trail->batch->events[trail->next - 1],
					      &position);
	return position;
}
