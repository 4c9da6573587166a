/*
 * Holds a cursor that seeks against the whole listing, which a plain cursor gives, and prints as
 * JSON how many rows there are and whether the index still skips. It fails at the first difference.
 *
 * usage: seek [-r] [-t TID] [-T SPANS] PATH
 *   -r  ranges, not branches
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "api/recording.h"
#include "engine/sync_index.h"

#define JUMPS 12
#define ROWS_PER_JUMP 3000

struct row {
	uint64_t digest, time;
	struct sl_position position;
};

static VEC(struct row) rows;

static void check(struct sl_error *error)
{
	if (error)
		errx(1, "%s", sl_error_message(error));
}

static uint64_t digest_point(struct sl_point point)
{
	const struct sl_location *location = point.location;

	return location ? hash_pair(hash_pair(point.address, location->symbol_offset),
				    hash_pair((uintptr_t)location->dso, !location->symbol)) :
			  0;
}

static uint64_t digest(const struct sl_event *event)
{
	const struct sl_context *context = event->context;
	const uint64_t fields[] = { event->type,
				    event->flags,
				    (uint32_t)context->cpu,
				    (uint32_t)context->tid,
				    context->exception_level,
				    context->traced,
				    digest_point(event->from),
				    digest_point(event->to),
				    event->end,
				    event->value,
				    (uintptr_t)event->name,
				    event->time,
				    event->cycles };

	return hash_bytes(fields, sizeof(fields));
}

static void read_whole(struct sl_cursor *cursor)
{
	const struct sl_batch *batch;

	while (check(sl_cursor_next(cursor, &batch)), batch)
		for (size_t i = 0; i < batch->event_count; i++)
			if (!vec_push(&rows, (struct row){ .digest = digest(batch->events[i]),
							   .time = batch->events[i]->time }))
				errx(1, "out of memory");
}

static void expect(const struct sl_cursor *cursor, const struct sl_event *event, size_t index,
		   const char *doing)
{
	struct sl_position position;
	struct row *row;

	if (index >= rows.count)
		errx(1, "%s: there are too many rows", doing);
	row = &rows.items[index];
	if (row->digest != digest(event))
		errx(1,
		     "%s: row %zu of %zu, at time %" PRIu64
		     ", came as type %u on CPU %d at %" PRIu64,
		     doing, index, rows.count, row->time, event->type, event->context->cpu,
		     event->time);
	check(sl_cursor_tell(cursor, event, &position));
	if ((row->position.place || row->position.ordinal) &&
	    memcmp(&position, &row->position, sizeof(position)) != 0)
		errx(1, "%s: row %zu has another position", doing, index);
	row->position = position;
}

/* The cursor is before the row @index. Returns where it is after at least @count rows. */
static size_t walk(struct sl_cursor *cursor, size_t index, size_t count, bool backwards,
		   const char *doing)
{
	for (size_t done = 0; done < count;) {
		const struct sl_batch *batch;

		check((backwards ? sl_cursor_previous : sl_cursor_next)(cursor, &batch));
		if (!batch && index != (backwards ? 0 : rows.count))
			errx(1, "%s: it ends at row %zu of %zu", doing, index, rows.count);
		if (!batch)
			break;
		for (size_t i = 0; i < batch->event_count; i++, done++)
			expect(cursor, batch->events[i], backwards ? --index : index++, doing);
	}
	return index;
}

/* Each jump has a new cursor, which has no window to find the position in. */
static void jump_about(struct sl_recording *recording, const struct sl_cursor_options *options)
{
	for (uint64_t jump = 0; rows.count && jump < JUMPS; jump++) {
		size_t index = hash_pair(jump, 1) % rows.count;
		uint64_t time = rows.items[index].time;
		struct sl_cursor *cursor;

		check(sl_cursor_create(recording, options, &cursor));
		if (jump % 4 < 2 && time && options->branches &&
		    sync_index_is_selective(recording->index)) {
			check(sl_cursor_seek_time(cursor, time));
			while (index && rows.items[index - 1].position.place >= time)
				index--;
		} else {
			sl_cursor_seek(cursor, rows.items[index].position);
		}
		index = walk(cursor, index, ROWS_PER_JUMP, jump % 2, "after a jump");
		walk(cursor, index, (size_t)2 * ROWS_PER_JUMP, !(jump % 2), "after a turn");
		sl_cursor_destroy(cursor);
	}
}

int main(int argc, char **argv)
{
	struct sl_cursor_options options = { .size = sizeof(options), .branches = true };
	struct sl_recording *recording;
	struct sl_cursor *cursor;
	struct sl_filter *filter;

	check(sl_filter_create(&filter));
	options.filter = filter;
	for (int flag; (flag = getopt(argc, argv, "rt:T:")) != -1;) {
		if (flag == 'r')
			options.branches = false;
		else if (flag == 't')
			check(sl_filter_add(filter, SL_KEY_TID, optarg));
		else if (flag == 'T')
			options.time = optarg;
		else
			return 2;
	}
	check(sl_recording_open(argv[optind], NULL, &recording));
	/* No recording is too small to skip in. */
	sync_index_destroy(recording->index);
	recording->index = sync_index_create(&recording->run, 0);
	if (!recording->index)
		errx(1, "out of memory");
	check(sl_cursor_create(recording, &options, &cursor));
	read_whole(cursor);
	sl_cursor_seek(cursor, (struct sl_position)SL_POSITION_END);
	walk(cursor, rows.count, SIZE_MAX, true, "backwards");
	walk(cursor, 0, SIZE_MAX, false, "forwards");
	sl_cursor_destroy(cursor);

	recording->run.skips_by = recording->index;
	check(sl_cursor_create(recording, &options, &cursor));
	if (options.time) {
		size_t count = rows.count;

		read_whole(cursor);
		for (size_t i = 0; i < count; i++)
			if (rows.count != 2 * count ||
			    rows.items[i].digest != rows.items[count + i].digest)
				errx(1, "skipping: row %zu of %zu differs", i, count);
		rows.count = count;
	}
	sl_cursor_destroy(cursor);
	jump_about(recording, &options);
	printf("{\"rows\":%zu,\"skips\":%s}\n", rows.count,
	       sync_index_is_selective(recording->index) ? "true" : "false");
	vec_deinit(&rows);
	sl_recording_close(recording);
	sl_filter_destroy(filter);
	return 0;
}
