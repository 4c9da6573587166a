/* A cursor streams its events from one reader, until it first seeks; from then on it has a window.
 */
#include "analysis/events/address.h"
#include "analysis/events/cursor.h"
#include "analysis/events/window.h"
#include "analysis/filter.h"
#include "analysis/span_reader.h"
#include "analysis/time_filter.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"
#include "base/bisect.h"

/* Few enough to stay in the cache while the caller goes through them. */
#define BATCH_EVENTS 256

struct sl_cursor {
	struct sl_recording *handle;
	bool failed, has_filter;
	struct interned interned;
	struct spans spans;
	struct events events;
	VEC(const struct sl_event *) passed;
	struct sl_batch batch;
	const struct sl_ledger *ledger;
	struct sl_address address;
	struct arena arena;

	struct span_reader reader;
	const struct timed_batch *timed;
	size_t next;
	bool ended;
	event_list made;

	bool seeks;
	struct window window;
	/* NULL unless the window has it in place of the recording's. */
	struct sync_index *own_index;
	struct sl_position position;
};

struct sl_error *sl_cursor_create(struct sl_recording *recording,
				  const struct sl_cursor_options *given, struct sl_cursor **ret)
{
	struct sl_cursor_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_cursor *cursor;

	if (!error)
		error = require_trace(recording);
	if (error)
		return error;
	if (recording->run.stored)
		return error_create(SL_ERROR_INPUT, "%s", recording->recording.no_trace_message);
	cursor = calloc(1, sizeof(*cursor));
	if (!cursor)
		return error_no_memory();
	cursor->handle = recording;
	cursor->has_filter = filter_keys(options.filter);
	cursor->interned.debug = recording->debug;
	cursor->interned.filter = options.filter;
	cursor->events =
		(struct events){ .run = &recording->run,
				 .interned = &cursor->interned,
				 .spans = &cursor->spans,
				 .are_branches = options.branches,
				 .filters_code = filter_keys(options.filter) & KEYS_OF_CODE };
	cursor->window.index = recording->index;
	cursor->window.events = &cursor->events;
	error = spans_parse(&recording->run, options.time, &cursor->spans);
	if (error)
		sl_cursor_destroy(cursor);
	else
		*ret = cursor;
	return error;
}

void sl_cursor_destroy(struct sl_cursor *cursor)
{
	if (!cursor)
		return;
	window_deinit(&cursor->window);
	sync_index_destroy(cursor->own_index);
	span_reader_deinit(&cursor->reader);
	events_deinit(&cursor->events);
	interned_deinit(&cursor->interned);
	vec_deinit(&cursor->made);
	vec_deinit(&cursor->passed);
	arena_deinit(&cursor->arena);
	free(cursor);
}

struct events *cursor_events(struct sl_cursor *cursor)
{
	return &cursor->events;
}

struct sl_error *cursor_never_skip(struct sl_cursor *cursor)
{
	cursor->own_index = sync_index_create(&cursor->handle->run, UINT64_MAX);
	cursor->window.index = cursor->own_index;
	return cursor->own_index ? NULL : error_no_memory();
}

void cursor_expect_in(struct sl_cursor *cursor, const bool *fragments)
{
	cursor->window.wanted_fragments = fragments;
}

void cursor_limit_reading(struct sl_cursor *cursor, uint64_t size_bytes)
{
	cursor->window.max_read_bytes = cursor->window.read_bytes + size_bytes;
}

/* The ledger counts what has no time, which branches would not tell. */
static void count_untimed(struct spans *spans, const struct timed_batch *batch)
{
	for (size_t i = 0; spans->count && i < batch->count; i++)
		if (batch->timed_blocks[i].time == TIME_UNKNOWN && batch->timed_blocks[i].edge)
			spans->untimed_instructions +=
				timed_batch_block(batch, &batch->timed_blocks[i])->instructions;
}

static struct sl_error *next_timed_batch(struct sl_cursor *cursor)
{
	struct sl_error *error = NULL;

	if (cursor->timed && cursor->timed->ends)
		error = events_end_stream(&cursor->events, &cursor->made);
	if (!error)
		error = span_reader_next(&cursor->reader, &cursor->timed);
	cursor->next = 0;
	cursor->ended = !error && !cursor->timed;
	if (error || cursor->ended)
		return error;
	count_untimed(&cursor->spans, cursor->timed);
	return events_begin_batch(&cursor->events, cursor->timed);
}

static void keep_admitted(struct sl_cursor *cursor)
{
	const struct sl_event **passed = cursor->passed.items, *made = cursor->made.items;
	bool admits_all =
		cursor->events.are_branches && !cursor->has_filter && !cursor->spans.count;
	size_t count = 0, total = cursor->made.count;

	for (; admits_all && count < total; count++)
		passed[count] = &made[count];
	for (size_t i = 0; !admits_all && i < total; i++)
		if (events_admit(&cursor->events, &made[i]))
			passed[count++] = &made[i];
	cursor->batch = (struct sl_batch){ passed, count };
}

/* The batch may come out empty. */
static struct sl_error *stream_batch(struct sl_cursor *cursor)
{
	struct sl_error *error = NULL;

	cursor->made.count = 0;
	while (!error && !cursor->ended && cursor->made.count < BATCH_EVENTS / 2) {
		size_t start = cursor->next;

		if (!cursor->timed || start == cursor->timed->count) {
			error = next_timed_batch(cursor);
		} else {
			cursor->next = MIN(cursor->timed->count, start + BATCH_EVENTS);
			error = events_add(&cursor->events, start, cursor->next, &cursor->made);
		}
	}
	if (!error && !vec_reserve(&cursor->passed, cursor->made.count))
		return error_no_memory();
	if (!error)
		keep_admitted(cursor);
	return error;
}

static struct sl_error *publish(const struct sl_cursor *cursor, struct arena *arena,
				struct ledger *ledger, struct sl_error *error,
				const struct sl_ledger **ret)
{
	if (!error)
		error = result_ledger(arena, &cursor->handle->recording, ledger, ret);
	ledger_deinit(ledger);
	return error;
}

static struct sl_error *stream_on(struct sl_cursor *cursor)
{
	struct sl_error *error = NULL;
	struct ledger ledger;

	if (!cursor->reader.reader)
		error = span_reader_init(&cursor->reader, &cursor->handle->run, &cursor->spans,
					 READ_BY_TIME, false);
	while (!error && !cursor->ended && !cursor->batch.event_count)
		error = stream_batch(cursor);
	if (error || cursor->batch.event_count || cursor->ledger)
		return error;
	error = span_reader_ledger(&cursor->reader, &ledger);
	return publish(cursor, &cursor->arena, &ledger, error, &cursor->ledger);
}

/* Gives what the window has next to the cursor, and moves past that, or else to the window's edge.
 */
static void take_rows(struct sl_cursor *cursor, bool backwards)
{
	const struct window *window = &cursor->window;
	const struct window_row *rows = window->rows.items;
	size_t before = bisect(at, window->rows.count,
			       position_is_before(rows[at].position, cursor->position));
	size_t count = MIN(backwards ? before : window->rows.count - before, BATCH_EVENTS);

	for (size_t i = 0; i < count; i++)
		cursor->passed.items[i] = &rows[backwards ? before - 1 - i : before + i].event;
	cursor->batch = (struct sl_batch){ cursor->passed.items, count };
	if (!count) {
		cursor->position = backwards ? window->range.start : window->range.end;
		return;
	}
	cursor->position = rows[backwards ? before - count : before + count - 1].position;
	cursor->position.ordinal += !backwards;
}

static struct sl_error *step(struct sl_cursor *cursor, bool backwards)
{
	const struct position_range *range = &cursor->window.range;

	if (!vec_reserve(&cursor->passed, BATCH_EVENTS))
		return error_no_memory();
	while (!cursor->batch.event_count) {
		struct sl_position at = cursor->position;
		bool is_inside = backwards ? position_is_before(range->start, at) &&
						     !position_is_before(range->end, at) :
					     !position_is_before(at, range->start) &&
						     position_is_before(at, range->end);
		struct sl_error *error;

		if (backwards ? !at.place && !at.ordinal : !position_is_before(at, POSITION_END))
			return NULL;
		error = is_inside ? NULL : window_move(&cursor->window, at, backwards);
		if (error)
			return error;
		take_rows(cursor, backwards);
	}
	return NULL;
}

static struct sl_error *check_usable(const struct sl_cursor *cursor)
{
	return cursor->failed ?
		       error_create(SL_ERROR_USAGE, "the cursor has failed, and cannot go on") :
		       NULL;
}

static struct sl_error *move(struct sl_cursor *cursor, bool backwards, const struct sl_batch **ret)
{
	struct sl_error *error = check_usable(cursor);

	*ret = NULL;
	if (error)
		return error;
	cursor->batch.event_count = 0;
	error = cursor->seeks ? step(cursor, backwards) : stream_on(cursor);
	if (error)
		cursor->failed = !cursor->seeks || sl_error_kind(error) != SL_ERROR_CANCELLED;
	else if (cursor->batch.event_count)
		*ret = &cursor->batch;
	return error;
}

struct sl_error *sl_cursor_next(struct sl_cursor *cursor, const struct sl_batch **ret)
{
	return move(cursor, false, ret);
}

struct sl_error *sl_cursor_previous(struct sl_cursor *cursor, const struct sl_batch **ret)
{
	*ret = NULL;
	if (!cursor->seeks)
		return error_create(SL_ERROR_USAGE, "a cursor goes back only once it has sought");
	return move(cursor, true, ret);
}

void sl_cursor_seek(struct sl_cursor *cursor, struct sl_position position)
{
	if (!cursor->seeks) {
		span_reader_deinit(&cursor->reader);
		events_deinit(&cursor->events);
	}
	cursor->seeks = true;
	cursor->position = position_is_before(position, POSITION_END) ? position : POSITION_END;
}

struct sl_error *sl_cursor_seek_time(struct sl_cursor *cursor, uint64_t time)
{
	bool by_time;
	struct sl_error *error = sync_index_places_by_time(cursor->handle->index, &by_time);

	if (!error && !by_time)
		return error_create(
			SL_ERROR_INPUT,
			"%s: cannot seek a time: the trace has no timestamp that is not 0; record with -e cs_etm/timestamp/",
			cursor->handle->recording.path);
	if (!error)
		sl_cursor_seek(cursor, (struct sl_position){ time, 0 });
	return error;
}

static struct sl_error *find_row(const struct sl_cursor *cursor, const struct sl_event *event,
				 const struct window_row **ret)
{
	const struct window *window = &cursor->window;
	uintptr_t offset = (uintptr_t)event - (uintptr_t)window->rows.items;

	*ret = (const struct window_row *)event;
	if (offset / sizeof(**ret) < window->rows.count && offset % sizeof(**ret) == 0)
		return NULL;
	return error_create(SL_ERROR_USAGE,
			    "the event is not in the last batch of a cursor that has sought");
}

struct sl_error *sl_cursor_tell(const struct sl_cursor *cursor, const struct sl_event *event,
				struct sl_position *ret)
{
	const struct window_row *row;
	struct sl_error *error = find_row(cursor, event, &row);

	if (!error)
		*ret = row->position;
	return error;
}

struct sl_error *sl_cursor_describe(struct sl_cursor *cursor, const struct sl_event *event,
				    uint64_t address, const struct sl_address **ret)
{
	const struct window_row *row;
	struct sl_error *error = find_row(cursor, event, &row);

	*ret = &cursor->address;
	return error ? error :
		       address_describe(&cursor->handle->run, cursor->handle->debug, row->fragment,
					event, address, &cursor->address);
}

const struct sl_ledger *sl_cursor_ledger(const struct sl_cursor *cursor)
{
	return cursor->ledger;
}

/* The ledger that the cursor would have after streaming to the end. */
static struct sl_error *count_all(const struct sl_cursor *cursor, struct ledger *ret)
{
	const struct run_options *run = &cursor->handle->run;
	struct spans spans = cursor->spans;
	struct tally tally;
	struct sl_error *error;

	spans.untimed_instructions = 0;
	error = spans.count ? tally_spans(run, 0, &spans, &tally) : run_tally(run, 0, &tally);
	*ret = tally.ledger;
	tally.ledger = (struct ledger){ 0 };
	tally_deinit(&tally);
	return error;
}

struct sl_error *cursor_account(struct sl_cursor *cursor, struct arena *arena,
				const struct sl_ledger **ret)
{
	struct sync_index *index = cursor->handle->run.skips_by;
	struct sl_error *error = check_usable(cursor);
	struct ledger ledger;

	*ret = cursor->ledger;
	if (error || cursor->ledger)
		return error;
	if (cursor->seeks && index && sync_index_is_selective(cursor->window.index) &&
	    !window_has_covered_all(&cursor->window))
		error = window_ledger(&cursor->window, &ledger);
	else
		error = count_all(cursor, &ledger);
	return publish(cursor, arena, &ledger, error, ret);
}

struct sl_error *sl_cursor_account(struct sl_cursor *cursor, const struct sl_ledger **ret)
{
	return cursor_account(cursor, &cursor->arena, ret);
}
