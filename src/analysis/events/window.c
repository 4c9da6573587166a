#include "analysis/events/window.h"

#include "analysis/filter.h"
#include "engine/worker.h"

/* Going on, a window has so many rows; going back, up to twice the latter, the latest of a pass. */
#define FORWARD_ROWS ((size_t)1 << 10)
#define BACKWARD_ROWS ((size_t)1 << 18)
#define FIRST_PASS_BYTES ((uint64_t)4 << 10)
#define MAX_PASS_BYTES ((uint64_t)16 << 20)
/* A pass that is skipped may be longer, if it takes no decoding to tell who ran in it. */
#define MAX_IDLE_PASS_BYTES ((uint64_t)1 << 40)
/* So much of a thread's own streams may be read to see whether it is idle. */
#define IDLE_SEARCH_BYTES ((uint64_t)256 << 10)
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

/* Adds to @ret those of the pass's works in which a thread runs that the filter passes. */
static struct sl_error *choose_wanted(struct window *window, struct chosen_trace *ret)
{
	const struct chosen_trace *chosen = &window->pass.chosen;
	struct sl_error *error = NULL;

	for (size_t i = 0; !error && i < chosen->works.count; i++) {
		struct work work = chosen->works.items[i];
		bool is_wanted =
			window->wanted_fragments && window->wanted_fragments[work.fragment];

		if (!window->wanted_fragments)
			error = sync_index_has_thread(window->index, work.fragment, passes_thread,
						      window->events->interned->filter, &is_wanted);
		if (!error && is_wanted &&
		    !(vec_push(&ret->works, work) &&
		      vec_push(&ret->positions, chosen->positions.items[i])))
			error = error_no_memory();
		ret->size_bytes += is_wanted ? work.end - work.start : 0;
	}
	return error;
}

/* The first and the last time that @chosen has within @times; the wrong way round if none. */
static struct sl_error *find_busy_times(const struct window *window,
					const struct chosen_trace *chosen, struct span times,
					struct span *ret)
{
	struct run_options options = chosen_trace_options(chosen, window->events->run);
	struct timed_reader *reader = NULL;
	struct sl_error *error = timed_reader_create(&options, READ_BY_FRAGMENT, &reader);
	const struct timed_batch *batch;

	*ret = (struct span){ UINT64_MAX, 0 };
	while (!error && !(error = timed_reader_next(reader, &batch)) && batch) {
		for (size_t i = 0; i < batch->count; i++) {
			uint64_t time = MIN(batch->timed_blocks[i].time, LAST_PLACE);

			if (time == TIME_UNKNOWN)
				*ret = times;
			else if (time >= times.start && time <= times.stop)
				*ret = (struct span){ MIN(ret->start, time), MAX(ret->stop, time) };
		}
	}
	timed_reader_destroy(reader);
	return error;
}

/*
 * A thread may sleep while others fill the trace. If the filter's threads are idle at the near end
 * of @places, this cuts @places down to that stretch, and reads only their own streams to find it.
 */
static struct sl_error *find_idle_places(struct window *window, bool backwards, struct span *places,
					 bool *ret)
{
	struct chosen_trace wanted = { 0 };
	struct sl_error *error = choose_wanted(window, &wanted);
	struct span busy = *places;

	if (!error && window->by_time && wanted.works.count &&
	    wanted.size_bytes <= MAX(2 * window->read_pass_bytes, IDLE_SEARCH_BYTES) &&
	    wanted.works.count < window->pass.chosen.works.count)
		error = find_busy_times(window, &wanted, *places, &busy);
	*ret = !wanted.works.count || busy.start > busy.stop;
	if (!*ret && (backwards ? busy.stop < places->stop : busy.start > places->start)) {
		*places = backwards ? (struct span){ busy.stop + 1, places->stop } :
				      (struct span){ places->start, busy.start - 1 };
		*ret = true;
		window->pass_bytes = window->read_pass_bytes / 2;
		window->last_pass_was_empty = false;
	}
	chosen_trace_deinit(&wanted);
	return error;
}

static struct sl_error *choose_pass(struct window *window, bool backwards, struct span *places,
				    bool *is_idle_ret)
{
	struct chosen_trace *chosen = &window->pass.chosen;
	bool may_be_idle = window->last_pass_was_empty &&
			   (filter_keys(window->events->interned->filter) & ~KEYS_OF_CODE);

	window->last_pass_was_empty = true;
	/* Passes that are skipped grow faster than those that are read, so it homes in. */
	for (struct span all = *places;; *places = all, window->pass_bytes /= 2) {
		struct sl_error *error = sync_index_choose_some(window->index, places, backwards,
								window->pass_bytes, chosen);

		if (error || !may_be_idle || chosen->is_everything)
			return error;
		error = find_idle_places(window, backwards, places, is_idle_ret);
		if (error || *is_idle_ret ||
		    window->pass_bytes <= MIN(2 * window->read_pass_bytes, MAX_PASS_BYTES))
			return error;
	}
}

/* Starts a pass over one end of @range. It gets no reader if it could give nothing. */
static struct sl_error *begin_pass(struct window *window, struct position_range range,
				   bool backwards)
{
	struct pass *pass = &window->pass;
	struct span places = places_of(range);
	bool is_idle = false;
	struct sl_error *error = choose_pass(window, backwards, &places, &is_idle);

	*pass = (struct pass){ .chosen = pass->chosen,
			       .options = chosen_trace_options(&pass->chosen, window->events->run),
			       .range = meet(range, range_of(places)) };
	if (error || is_idle)
		return error;
	window->read_pass_bytes = window->pass_bytes;
	window->read_bytes += pass->chosen.size_bytes;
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
		window->pass_bytes = MIN(2 * window->pass_bytes,
					 window->last_pass_was_empty && window->wanted_fragments ?
						 MAX_IDLE_PASS_BYTES :
						 MAX_PASS_BYTES);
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
	if (is_empty(wanted) ||
	    (window->max_read_bytes && window->read_bytes >= window->max_read_bytes)) {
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
