#include "analysis/events/window.h"

#include "analysis/filter.h"

/* Going on, a window has so many rows; going back, up to twice the latter, the latest of a pass. */
#define FORWARD_ROWS ((size_t)1 << 10)
#define BACKWARD_ROWS ((size_t)1 << 18)
#define FIRST_PASS_BYTES ((uint64_t)4 << 10)
#define MAX_PASS_BYTES ((uint64_t)16 << 20)
#define LAST_PLACE (UINT64_MAX - 1)
/* Few enough for their events to stay in the cache. */
#define WARM_UP_BLOCKS 256

static void end_pass(struct window *window)
{
	timed_reader_destroy(window->pass.reader);
	window->pass.reader = NULL;
	events_deinit(window->events);
}

void window_deinit(struct window *window)
{
	timed_reader_destroy(window->pass.reader);
	chosen_trace_deinit(&window->pass.chosen);
	vec_deinit(&window->rows);
	vec_deinit(&window->made);
	excerpt_deinit(&window->excerpt);
}

static struct sl_position earlier(struct sl_position a, struct sl_position b)
{
	return position_is_before(a, b) ? a : b;
}

static struct sl_position later(struct sl_position a, struct sl_position b)
{
	return position_is_before(a, b) ? b : a;
}

static bool is_same(struct sl_position a, struct sl_position b)
{
	return a.place == b.place && a.ordinal == b.ordinal;
}

static bool range_holds(struct position_range range, struct sl_position position)
{
	return !position_is_before(position, range.start) &&
	       position_is_before(position, range.end);
}

static struct position_range range_of(struct span places)
{
	return (struct position_range){ { places.start, 0 }, { places.stop + 1, 0 } };
}

/* @range is not empty. */
static struct span places_of(struct position_range range)
{
	return (struct span){ range.start.place, range.end.place - !range.end.ordinal };
}

static struct position_range meet(struct position_range a, struct position_range b)
{
	return (struct position_range){ later(a.start, b.start), earlier(a.end, b.end) };
}

static bool is_empty(struct position_range range)
{
	return !position_is_before(range.start, range.end);
}

static struct sl_error *prepare(struct window *window)
{
	const struct spans *spans = window->events->spans;
	struct sl_error *error = sync_index_places_by_time(window->index, &window->by_time);
	struct span beyond = { 0, LAST_PLACE };

	window->limits = beyond;
	if (error || !window->by_time || !spans->count)
		return error;
	window->limits.start = LAST_PLACE;
	for (size_t i = 0; i < spans->count; i++) {
		window->limits.start = MIN(window->limits.start, spans->list[i].start);
		beyond.start = MAX(beyond.start, MIN(spans->list[i].stop, LAST_PLACE));
	}
	/* A range has the time of its first block, and the place of its last. */
	error = sync_index_choose_some(window->index, &beyond, false, FIRST_PASS_BYTES,
				       &window->pass.chosen);
	window->limits.stop = beyond.stop;
	return error;
}

/* Where time runs backwards, it says nothing of places. */
static struct position_range range_of_events(const struct window *window)
{
	return range_of(sync_index_is_selective(window->index) ? window->limits :
								 (struct span){ 0, LAST_PLACE });
}

static bool passes_thread(const void *filter, const struct trace_source *source,
			  const struct thread *thread)
{
	struct keys keys = {
		.comm = thread->comm, .pid = thread->pid, .tid = thread->tid, .cpu = source->cpu
	};

	return filter_passes(filter, ~KEYS_OF_CODE, &keys);
}

/* Starts a pass over one end of @range. It gets no reader if it could give nothing. */
static struct sl_error *begin_pass(struct window *window, struct position_range range,
				   bool backwards)
{
	const struct sl_filter *filter = window->events->interned->filter;
	struct pass *pass = &window->pass;
	struct span places = places_of(range);
	struct sl_error *error = sync_index_choose_some(window->index, &places, backwards,
							window->pass_bytes, &pass->chosen);
	bool is_wanted = true;

	if (!error && window->last_pass_was_empty && (filter_keys(filter) & ~KEYS_OF_CODE))
		error = sync_index_has_thread(window->index, &pass->chosen, passes_thread, filter,
					      &is_wanted);
	*pass = (struct pass){ .chosen = pass->chosen,
			       .options = chosen_trace_options(&pass->chosen, window->events->run),
			       .range = meet(range, range_of(places)) };
	window->last_pass_was_empty = true;
	if (error || !is_wanted)
		return error;
	return timed_reader_create(
		&pass->options, window->by_time ? READ_BY_TIME : READ_BY_FRAGMENT, &pass->reader);
}

static bool pass_needs_batch(const struct pass *pass)
{
	return !pass->batch || pass->next >= pass->batch->count + pass->batch->ends;
}

/* Leaves the pass without a batch at the end. */
static struct sl_error *next_batch(struct window *window)
{
	struct pass *pass = &window->pass;
	struct sl_error *error = timed_reader_next(pass->reader, &pass->batch);

	pass->next = 0;
	pass->has_stream_place = false;
	return error || !pass->batch ? error : events_begin_batch(window->events, pass->batch);
}

static NOINLINE struct sl_error *find_stream_place(struct window *window)
{
	struct pass *pass = &window->pass;
	const struct timed_batch *batch = pass->batch;

	pass->has_stream_place = true;
	if (window->by_time)
		return sync_index_untimed_place(window->index, batch->fragment,
						&pass->stream_place);
	return sync_index_stream_place(window->index, batch->fragment, batch->source,
				       &pass->stream_place);
}

/* Gives the pass the position of its next timed block. */
static inline struct sl_error *find_position(struct window *window)
{
	struct pass *pass = &window->pass;
	const struct timed_block *timed;
	const struct mark *mark;
	uint64_t place;

	if (pass->next == pass->batch->count)
		return NULL;
	timed = &pass->batch->timed_blocks[pass->next];
	place = MIN(timed->time, LAST_PLACE);
	if (!window->by_time || place == TIME_UNKNOWN) {
		struct sl_error *error = pass->has_stream_place ? NULL : find_stream_place(window);

		if (error)
			return error;
		mark = timed_batch_mark(pass->batch, timed);
		place = MIN(pass->stream_place, LAST_PLACE);
		if (!window->by_time && mark && mark->kind == MARK_SYNC)
			place += mark->position;
	}
	if (place > pass->position.place)
		pass->position = (struct sl_position){ place, 0 };
	else if (unlikely(place < pass->position.place) && window->by_time)
		sync_index_give_up(window->index);
	return NULL;
}

/* Goes past what comes before the pass's first place, only for the state that it leaves. */
static struct sl_error *warm_up(struct window *window)
{
	struct pass *pass = &window->pass;
	size_t start = pass->next, end = MIN(pass->batch->count, start + WARM_UP_BLOCKS);
	struct sl_error *error = NULL;

	while (!error && pass->position.place < pass->range.start.place && ++pass->next < end)
		error = find_position(window);
	window->made.count = 0;
	return error ? error : events_add(window->events, start, pass->next, &window->made);
}

static struct sl_error *take_block(struct window *window)
{
	struct pass *pass = &window->pass;
	struct sl_position position = pass->position;
	size_t index = pass->next++;
	bool is_end = index == pass->batch->count;
	const struct mark *mark =
		is_end ? NULL : timed_batch_mark(pass->batch, &pass->batch->timed_blocks[index]);
	bool is_skip = mark && mark->kind == MARK_SKIPPED;
	struct sl_error *error;

	window->made.count = 0;
	error = is_end ? events_end_stream(window->events, &window->made) :
			 events_add(window->events, index, index + 1, &window->made);
	if (error)
		return error;
	/* How many marks a run of skipped atoms takes depends on the decoder's chunks and caches.
	 */
	if (!is_skip || !pass->follows_skip)
		pass->position.ordinal += EVENTS_PER_BLOCK;
	pass->follows_skip = is_skip;
	if (!is_end && range_holds(pass->range, position) &&
	    !range_holds(window->covered, position) &&
	    !excerpt_add(&window->excerpt, window->events->run->recording, pass->batch, index,
			 index + 1))
		return error_no_memory();
	vec_for_each(event, &window->made) {
		if (range_holds(pass->range, position) && events_admit(window->events, event) &&
		    !vec_push(&window->rows,
			      (struct window_row){ *event, position, pass->batch->fragment }))
			return error_no_memory();
		position.ordinal++;
	}
	return NULL;
}

static void drop_early_rows(struct window *window)
{
	struct window_row *kept = window->rows.items + window->rows.count - BACKWARD_ROWS;

	window->range.start = kept->position;
	window->rows.count = BACKWARD_ROWS;
	memmove(window->rows.items, kept, BACKWARD_ROWS * sizeof(*kept));
}

/* The index chose for this pass on an assumption that has since failed. */
static bool pass_is_void(const struct window *window)
{
	return !window->pass.chosen.is_everything && !sync_index_is_selective(window->index);
}

/* Fills the window from the pass, which going on may be left under way. */
static struct sl_error *run_pass(struct window *window, bool backwards)
{
	struct pass *pass = &window->pass;
	struct sl_error *error = NULL;

	window->range = pass->range;
	while (!error && pass->reader) {
		if (pass_needs_batch(pass)) {
			error = next_batch(window);
			if (!pass->batch || pass_is_void(window))
				break;
			continue;
		}
		error = find_position(window);
		if (error || !position_is_before(pass->position, pass->range.end))
			break;
		if (!backwards && window->rows.count >= FORWARD_ROWS) {
			window->range.end = pass->range.start = pass->position;
			return NULL;
		}
		if (window->rows.count >= 2 * BACKWARD_ROWS)
			drop_early_rows(window);
		error = pass->position.place < pass->range.start.place &&
					pass->next < pass->batch->count ?
				warm_up(window) :
				take_block(window);
	}
	end_pass(window);
	return error;
}

static void forget_covered(struct window *window, struct sl_position position)
{
	excerpt_deinit(&window->excerpt);
	window->covered = (struct position_range){ position, position };
	window->pass_bytes = FIRST_PASS_BYTES;
	window->last_pass_was_empty = false;
}

static void cover(struct window *window, struct position_range range)
{
	window->covered.start = earlier(window->covered.start, range.start);
	window->covered.end = later(window->covered.end, range.end);
}

static void suit_next_pass(struct window *window, bool backwards)
{
	window->last_pass_was_empty &= !window->rows.count;
	if (window->pass.reader)
		return;
	if (!backwards || window->rows.count < BACKWARD_ROWS / 2)
		window->pass_bytes = MIN(2 * window->pass_bytes, MAX_PASS_BYTES);
	else if (position_is_before(window->pass.range.start, window->range.start))
		window->pass_bytes = MAX(window->pass_bytes / 4, FIRST_PASS_BYTES);
}

static struct sl_error *fill(struct window *window, struct sl_position position, bool backwards)
{
	struct pass *pass = &window->pass;
	struct position_range all = { .end = POSITION_END }, wanted;
	struct sl_error *error = NULL;

	*(backwards ? &all.end : &all.start) = position;
	wanted = meet(all, range_of_events(window));
	window->rows.count = 0;
	if (backwards || !is_same(position, pass->range.start) || pass_is_void(window))
		end_pass(window);
	if (is_empty(wanted)) {
		window->range = all;
		cover(window, all);
		return NULL;
	}
	/* Going back holds rows, so it begins small however far the cursor has gone on. */
	if (backwards && !window->went_back)
		window->pass_bytes = FIRST_PASS_BYTES;
	window->went_back = backwards;
	if (!pass->reader)
		error = begin_pass(window, wanted, backwards);
	if (!error)
		error = run_pass(window, backwards);
	*(backwards ? &window->range.end : &window->range.start) = position;
	cover(window,
	      backwards ? (struct position_range){ pass->range.start, position } : window->range);
	suit_next_pass(window, backwards);
	return error;
}

struct sl_error *window_move(struct window *window, struct sl_position position, bool backwards)
{
	struct sl_error *error = window->is_ready ? NULL : prepare(window);
	bool was_selective = sync_index_is_selective(window->index);

	if (error)
		return error;
	if (!window->is_ready || position_is_before(position, window->covered.start) ||
	    position_is_before(window->covered.end, position))
		forget_covered(window, position);
	window->is_ready = true;
	error = fill(window, position, backwards);
	if (!error && was_selective && !sync_index_is_selective(window->index)) {
		end_pass(window);
		forget_covered(window, position);
		error = fill(window, position, backwards);
	}
	if (error) {
		end_pass(window);
		forget_covered(window, position);
		window->rows.count = 0;
		window->range = window->covered;
	}
	return error;
}

bool window_has_covered_all(const struct window *window)
{
	struct position_range all = range_of_events(window);

	return window->is_ready && !position_is_before(all.start, window->covered.start) &&
	       !position_is_before(window->covered.end, all.end);
}

struct sl_error *window_ledger(struct window *window, struct ledger *ret)
{
	const struct run_options *run = window->events->run;
	struct position_range covered = meet(window->covered, range_of_events(window));
	struct span places = places_of(covered);
	struct chosen_trace chosen = { 0 };
	struct sl_error *error =
		is_empty(covered) ? NULL : sync_index_choose(window->index, &places, 1, &chosen);

	*ret = (struct ledger){ 0 };
	if (!error && !(ledger_merge(ret, &window->excerpt.ledger) &&
			ledger_close(ret, run->recording, run->space) &&
			ledger_add_unread(ret, chosen.size_bytes)))
		error = error_no_memory();
	chosen_trace_deinit(&chosen);
	return error;
}
