#include "analysis/events/branches.h"
#include "analysis/filter.h"
#include "analysis/span.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

struct sl_cursor {
	const struct recording *recording;
	bool filters_code, ended, failed;
	struct interned interned;
	struct ranges *ranges;
	/* By source; NULL if ranges are wanted. */
	struct branches *branches;
	struct spans spans;
	event_list range_events, branch_events;
	VEC(const struct sl_event *) passed;
	struct sl_batch batch;
	const struct sl_ledger *ledger;
	struct arena arena;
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
	cursor = calloc(1, sizeof(*cursor));
	if (!cursor)
		return error_no_memory();
	cursor->recording = &recording->recording;
	cursor->filters_code = filter_keys(options.filter) & KEYS_OF_CODE;
	cursor->interned.debug = recording->debug;
	cursor->interned.filter = options.filter;
	error = spans_parse(&recording->run, options.time, &cursor->spans);
	if (!error && options.branches) {
		cursor->branches =
			calloc(cursor->recording->sources.count + 1, sizeof(struct branches));
		error = cursor->branches ? NULL : error_no_memory();
	}
	if (!error)
		error = ranges_create(&recording->run, &cursor->interned, &cursor->ranges);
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
	ranges_destroy(cursor->ranges);
	free(cursor->branches);
	interned_deinit(&cursor->interned);
	vec_deinit(&cursor->range_events);
	vec_deinit(&cursor->branch_events);
	vec_deinit(&cursor->passed);
	arena_deinit(&cursor->arena);
	free(cursor);
}

static bool keep_passing(struct sl_cursor *cursor, const event_list *events)
{
	size_t count = 0;

	if (!vec_reserve(&cursor->passed, events->count))
		return false;
	for (size_t i = 0; i < events->count; i++) {
		const struct sl_event *event = &events->items[i];

		if (event->type == SL_EVENT_TRACE_END && !cursor->branches)
			continue;
		if (spans_admit(&cursor->spans, event->time, 0) && context_passes(event->context) &&
		    (!cursor->filters_code || location_passes(event->from.location) ||
		     location_passes(event->to.location)))
			cursor->passed.items[count++] = event;
	}
	cursor->batch = (struct sl_batch){ cursor->passed.items, count };
	return true;
}

/* The batch may come out empty. */
static struct sl_error *fill_batch(struct sl_cursor *cursor)
{
	const event_list *events = &cursor->range_events;
	struct sl_error *error = ranges_next(cursor->ranges, &cursor->range_events);

	if (error)
		return error;
	cursor->ended = !events->count;
	/* The ledger counts what has no time, which branches would not tell. */
	for (size_t i = 0; cursor->spans.count && i < events->count; i++)
		if (events->items[i].type == SL_EVENT_RANGE)
			spans_admit(&cursor->spans, events->items[i].time, events->items[i].value);
	if (cursor->branches) {
		if (!branches_next(cursor->branches, cursor->recording->sources.items, events,
				   &cursor->branch_events))
			return error_no_memory();
		events = &cursor->branch_events;
	}
	return keep_passing(cursor, events) ? NULL : error_no_memory();
}

static struct sl_error *make_ledger(struct sl_cursor *cursor)
{
	struct ledger ledger;
	struct sl_error *error =
		spans_ledger(&cursor->spans, ranges_timed_reader(cursor->ranges), &ledger);

	if (!error)
		error = result_ledger(&cursor->arena, cursor->recording, &ledger, &cursor->ledger);
	ledger_deinit(&ledger);
	return error;
}

static struct sl_error *advance(struct sl_cursor *cursor, const struct sl_batch **ret)
{
	while (!cursor->ended) {
		struct sl_error *error = fill_batch(cursor);

		if (error)
			return error;
		if (cursor->batch.event_count) {
			*ret = &cursor->batch;
			return NULL;
		}
	}
	return cursor->ledger ? NULL : make_ledger(cursor);
}

struct sl_error *sl_cursor_next(struct sl_cursor *cursor, const struct sl_batch **ret)
{
	struct sl_error *error;

	*ret = NULL;
	if (cursor->failed)
		return error_create(SL_ERROR_USAGE, "the cursor has failed, and cannot go on");
	error = advance(cursor, ret);
	cursor->failed = error != NULL;
	return error;
}

const struct sl_ledger *sl_cursor_ledger(const struct sl_cursor *cursor)
{
	return cursor->ledger;
}
