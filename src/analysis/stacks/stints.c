#include "analysis/stacks/stints.h"

#include "analysis/stacks/function_sums.h"

/* With no timestamp this near, a stint is as early as it can be. */
#define MAX_UNDATED_INSTRUCTIONS ((uint64_t)1 << 20)

/* One source's pieces. */
struct piece_queue {
	struct merge_input input;
	/* It is in the merge; and with the date of its next stint, rather than a lower bound.
	 */
	bool is_merged, is_dated;
	/* No fragment from this one on has any of the source. */
	size_t end_fragment;

	struct piece *first, *last;
	/* In the first. */
	struct piece_position position;
	size_t next_event;

	/* After the last: whether a stream is under way, how far, and its last date. */
	bool is_in_stream;
	struct stream_place end;
	uint64_t last_date;
	/* The contexts that wait for a timestamp, from @first_undated on. */
	VEC(struct stack_event *) undated;
	size_t first_undated;

	struct stream_clock clock;
	/* The first piece that the clock has not had, or NULL. */
	struct piece *unclocked;
};

static struct piece_queue *queue_of(const struct stints *stints, const struct trace_source *source)
{
	return &stints->queues[source - stints->options->recording->sources.items];
}

static bool find_end_fragments(struct stints *stints)
{
	const struct recording *recording = stints->options->recording;
	size_t *of_sink = calloc(recording->sinks.count + 1, sizeof(size_t));

	if (!of_sink)
		return false;
	for (size_t i = 0; i < recording->fragments.count; i++) {
		const struct fragment *fragment = &recording->fragments.items[i];

		if (fragment->framing == FRAMING_FRAMES)
			of_sink[fragment->origin] = i + 1;
		else if (fragment->origin < recording->sources.count)
			stints->queues[fragment->origin].end_fragment = i + 1;
	}
	for (size_t sink = 0; sink < recording->sinks.count; sink++) {
		for (unsigned id = 0; id < TRACE_ID_COUNT; id++) {
			size_t source = recording->sinks.items[sink].source_of_id[id];

			if (source < recording->sources.count)
				stints->queues[source].end_fragment =
					MAX(stints->queues[source].end_fragment, of_sink[sink]);
		}
	}
	free(of_sink);
	return true;
}

/* Only on perf's clock can the records be set beside timestamps. */
static uint64_t opening_date(const struct stints *stints, const struct fragment *fragment)
{
	return stints->clock == TRACE_CLOCK_PERF ? fragment->start_ns : 0;
}

static bool find_earliest_dates(struct stints *stints)
{
	const struct recording *recording = stints->options->recording;
	uint64_t earliest = UINT64_MAX;

	stints->earliest_dates = calloc(recording->fragments.count + 1, sizeof(uint64_t));
	/* They are a guess, and calls that have been shown cannot be taken back. */
	if (stints->options->shows_calls)
		return stints->earliest_dates;
	for (size_t i = recording->fragments.count; stints->earliest_dates && i--;) {
		earliest = MIN(earliest, opening_date(stints, &recording->fragments.items[i]));
		stints->earliest_dates[i] = earliest;
	}
	return stints->earliest_dates;
}

static void put_first(const struct stints *stints, struct piece_queue *queue)
{
	queue->input.time = 0;
	queue->input.fragment = stints->options->recording->fragments.items;
	queue->is_dated = false;
}

static bool expect_sources(struct stints *stints)
{
	vec_for_each(source, &stints->options->recording->sources) {
		struct piece_queue *queue = queue_of(stints, source);

		queue->input.source = source;
		queue->is_merged = stints->options->orders_stints;
		put_first(stints, queue);
		if (queue->is_merged && !merge_add(&stints->merge, &queue->input))
			return false;
	}
	return find_end_fragments(stints) && find_earliest_dates(stints);
}

struct stints *stints_create(const struct piece_options *options, struct stacks *stacks,
			     struct durations *durations)
{
	struct stints *stints = calloc(1, sizeof(*stints));

	if (!stints)
		return NULL;
	stints->options = options;
	stints->clock = trace_clock_of(options->recording, NULL);
	stints->grafter.stacks = stacks;
	stints->grafter.durations = durations;
	stints->grafter.is_plain = options->has_no_subtrees || options->shows_calls;
	stints->queues = calloc(options->recording->sources.count + 1, sizeof(*stints->queues));
	if (stints->queues && expect_sources(stints))
		return stints;
	stints_destroy(stints);
	return NULL;
}

void stints_destroy(struct stints *stints)
{
	if (!stints)
		return;
	for (size_t i = 0; stints->queues && i < stints->options->recording->sources.count; i++) {
		pieces_destroy(stints->queues[i].first);
		vec_deinit(&stints->queues[i].undated);
		stream_clock_deinit(&stints->queues[i].clock);
	}
	free(stints->queues);
	free(stints->earliest_dates);
	merge_deinit(&stints->merge);
	grafter_deinit(&stints->grafter);
	ledger_deinit(&stints->ledger);
	free(stints);
}

/* Dates the contexts that came before @end: by @date, or if that is 0 by the one before. */
static void date_contexts(struct piece_queue *queue, uint64_t end, uint64_t date)
{
	for (; queue->first_undated < queue->undated.count; queue->first_undated++) {
		struct stack_event *event = queue->undated.items[queue->first_undated];

		if (event->instructions_before >= end)
			return;
		event->date = date ? date : event->date;
		event->is_dated = true;
	}
	queue->undated.count = queue->first_undated = 0;
}

static void give_up_dating(struct piece_queue *queue, uint64_t instructions)
{
	date_contexts(queue, instructions - MIN(instructions, MAX_UNDATED_INSTRUCTIONS), 0);
}

static uint64_t date_of(const struct stints *stints, uint64_t timestamp)
{
	return stints->clock == TRACE_CLOCK_PERF ?
		       clock_to_ns(&stints->options->recording->clock, timestamp) :
		       timestamp;
}

static bool date_piece(const struct stints *stints, struct piece_queue *queue, struct piece *piece)
{
	if (piece->starts_stream)
		queue->last_date = MAX(queue->last_date, opening_date(stints, piece->fragment));
	vec_for_each(event, &piece->events) {
		event->instructions_before += piece->shift.instructions;
		if (event->mark.kind == MARK_TIMESTAMP) {
			give_up_dating(queue, event->instructions_before);
			queue->last_date = date_of(stints, event->mark.value);
			date_contexts(queue, UINT64_MAX, queue->last_date);
		} else if (event->mark.kind == MARK_CONTEXT) {
			event->date = queue->last_date;
			if (!vec_push(&queue->undated, event))
				return false;
		}
	}
	give_up_dating(queue, queue->end.instructions);
	if (piece->ends_stream)
		date_contexts(queue, UINT64_MAX, 0);
	return true;
}

static bool add_piece(struct stints *stints, struct piece *piece)
{
	const struct graft_observer *observer = stints->grafter.observer;
	struct piece_queue *queue = queue_of(stints, piece->source);

	*(queue->first ? &queue->last->next : &queue->first) = piece;
	queue->last = piece;
	stints->waiting_bytes += piece_size_bytes(piece);
	if (!queue->unclocked)
		queue->unclocked = piece;
	piece->starts_stream = !queue->is_in_stream;
	if (piece->starts_stream) {
		queue->end = (struct stream_place){ 0 };
		piece->stream_number = ++stints->stream_count;
	}
	piece->shift = (struct stream_place){ queue->end.instructions - piece->start.instructions,
					      queue->end.blocks - piece->start.blocks,
					      queue->end.marks - piece->start.marks };
	queue->end = piece_place(piece, piece->end);
	queue->is_in_stream = !piece->ends_stream;
	if (!ledger_merge(&stints->ledger, &piece->ledger) ||
	    (stints->options->listed && !observer->piece(observer->context, piece)))
		return false;
	if (stints->options->orders_stints)
		return date_piece(stints, queue, piece);
	if (queue->is_merged)
		return true;
	queue->is_merged = true;
	return merge_add(&stints->merge, &queue->input);
}

bool stints_add(struct stints *stints, struct piece *pieces)
{
	while (pieces) {
		struct piece *piece = pieces;

		pieces = piece->next;
		piece->next = NULL;
		if (!add_piece(stints, piece)) {
			pieces_destroy(pieces);
			return false;
		}
	}
	return true;
}

void stints_end_source(struct stints *stints, const struct trace_source *source)
{
	queue_of(stints, source)->end_fragment = 0;
}

static bool clock_piece(const struct stints *stints, struct piece_queue *queue)
{
	const struct recording *recording = stints->options->recording;
	const struct piece *piece = queue->unclocked;

	queue->unclocked = piece->next;
	if (piece->starts_stream)
		stream_clock_begin(&queue->clock, recording, piece->source, stints->clock);
	vec_for_each(mark, &piece->clock_marks) {
		mark->place = piece_place(piece, mark->place);
		if (!stream_clock_add(&queue->clock, mark))
			return false;
	}
	return (piece->ends_stream ? stream_clock_end : stream_clock_reach)(
		&queue->clock, piece_place(piece, piece->end));
}

/* Whether the clock knows all of the first piece up to @place. */
static bool wind_clock(struct stints *stints, struct piece_queue *queue, struct stream_place place)
{
	const struct piece *piece = queue->first;
	struct stream_place end = piece_place(piece, place);

	while (queue->unclocked == piece || !stream_clock_knows(&queue->clock, end)) {
		if (!queue->unclocked)
			return !queue->is_in_stream;
		if (queue->unclocked != piece && queue->unclocked->starts_stream)
			return true;
		if (!clock_piece(stints, queue)) {
			stints->grafter.failed = true;
			return false;
		}
	}
	return true;
}

static void drop_piece(struct stints *stints, struct piece_queue *queue)
{
	struct piece *piece = queue->first;

	if (queue->unclocked == piece && stints->options->dates_calls)
		stints->grafter.failed |= !clock_piece(stints, queue);
	else if (queue->unclocked == piece)
		queue->unclocked = piece->next;
	/* Its contexts are past. */
	while (queue->first_undated < queue->undated.count && piece->events.count &&
	       queue->undated.items[queue->first_undated] >= piece->events.items &&
	       queue->undated.items[queue->first_undated] <= vec_last(&piece->events))
		queue->first_undated++;
	queue->first = piece->next;
	queue->position = (struct piece_position){ 0 };
	queue->next_event = 0;
	stints->waiting_bytes -= piece_size_bytes(piece);
	piece->next = NULL;
	pieces_destroy(piece);
}

/* These are false if they cannot go on. */
static bool run_subtrees(struct stints *stints, struct piece_queue *queue, size_t end)
{
	bool dates = stints->options->dates_calls;

	while (queue->position.subtree < end) {
		if (dates && !wind_clock(stints, queue,
					 queue->first->timings.items[queue->position.subtree].end))
			return false;
		stints->is_too_deep = !graft_next(&stints->grafter, queue->first, &queue->position,
						  dates ? &queue->clock : NULL);
		if (stints->is_too_deep || stints->grafter.failed)
			return false;
	}
	return true;
}

static bool show_event(struct stints *stints, struct piece_queue *queue,
		       const struct stack_event *event)
{
	const struct graft_observer *observer = stints->grafter.observer;
	uint64_t time = TIME_UNKNOWN;

	if (!observer || (event->mark.kind != MARK_GAP && event->mark.kind != MARK_EXCEPTION))
		return true;
	if (stints->options->dates_calls) {
		if (!wind_clock(stints, queue, event->place))
			return false;
		time = stream_clock_time(&queue->clock, piece_place(queue->first, event->place));
	}
	stints->grafter.failed |=
		!observer->mark(observer->context, queue->input.source, &event->mark, time);
	return !stints->grafter.failed;
}

static bool show_watcher(struct stints *stints, const struct piece *piece, const struct mark *mark)
{
	const struct stack_watcher *watcher = stints->grafter.stacks->watcher;

	stints->grafter.failed |=
		watcher && !watcher->pause(watcher->context, piece->source, piece->fragment, mark);
	return !stints->grafter.failed;
}

static bool ends_stint(const struct stints *stints, const struct trace_source *source,
		       const struct mark *mark)
{
	const struct stack_source *state = stacks_of_source(stints->grafter.stacks, source);

	return mark->kind == MARK_CONTEXT && stints->options->orders_stints && state->has_run &&
	       mark->context.thread != state->current->thread;
}

static bool run_stint(struct stints *stints, struct piece_queue *queue)
{
	struct stacks *stacks = stints->grafter.stacks;

	for (const struct piece *piece; (piece = queue->first);) {
		bool ends_stream = piece->ends_stream;

		for (; queue->next_event < piece->events.count; queue->next_event++) {
			const struct mark *mark = &piece->events.items[queue->next_event].mark;

			if (!run_subtrees(stints, queue, mark->at) ||
			    !show_watcher(stints, piece, NULL) ||
			    !show_event(stints, queue, &piece->events.items[queue->next_event]))
				return false;
			if (ends_stint(stints, piece->source, mark)) {
				stacks_leave(stacks, piece->source);
				return true;
			}
			if (!stacks_take_mark(stacks, piece->source, mark) ||
			    !show_watcher(stints, piece, mark)) {
				stints->grafter.failed = true;
				return false;
			}
		}
		if (!run_subtrees(stints, queue, piece->subtrees.count) ||
		    !show_watcher(stints, piece, NULL))
			return false;
		drop_piece(stints, queue);
		stints->grafter.failed |=
			!function_sums_keep_up(stacks, stints->grafter.durations) ||
			!folding_keep_up(stacks);
		if (ends_stream)
			stacks_end_stream(stacks, queue->input.source);
		if (ends_stream || stints->grafter.failed)
			return !stints->grafter.failed;
	}
	return false;
}

/* Of a queue that has a piece. A stint starts with a context, which may be in a later piece. */
static bool date_stint(struct stints *stints, struct piece_queue *queue)
{
	const struct piece *piece = queue->first;
	size_t at = queue->next_event;
	uint64_t bound = queue->input.time;

	if (stints->options->orders_stints) {
		for (; at == piece->events.count && !piece->ends_stream; at = 0) {
			if (!(piece = piece->next))
				return false;
		}
		if (at < piece->events.count && !piece->events.items[at].is_dated)
			return false;
		queue->input.time = at < piece->events.count ? piece->events.items[at].date : 0;
		stints->is_out_of_order |=
			queue->input.time < bound && queue->input.time <= stints->latest_date;
	} else {
		queue->input.time = piece->stream_number;
	}
	queue->input.fragment = piece->fragment;
	return queue->is_dated = true;
}

static bool has_ended(const struct stints *stints, const struct piece_queue *queue, size_t fragment)
{
	return !queue->first &&
	       (!stints->options->orders_stints || fragment >= queue->end_fragment);
}

struct sl_error *stints_run(struct stints *stints, size_t fragment,
			    const struct trace_source **wanted_ret)
{
	struct merge_input *input;

	while ((input = merge_first(&stints->merge)) && !stints->is_too_deep &&
	       !stints->is_out_of_order) {
		struct piece_queue *queue = queue_of(stints, input->source);

		if (queue->is_dated) {
			stints->latest_date = MAX(stints->latest_date, input->time);
			if (!run_stint(stints, queue))
				break;
			put_first(stints, queue);
		} else if (has_ended(stints, queue, fragment)) {
			queue->is_merged = false;
			merge_remove_first(&stints->merge);
		} else if (queue->first && date_stint(stints, queue)) {
			merge_update_first(&stints->merge);
		} else if (!queue->first && fragment &&
			   input->time < stints->earliest_dates[fragment]) {
			input->time = stints->earliest_dates[fragment];
			merge_update_first(&stints->merge);
		} else {
			break;
		}
	}
	*wanted_ret = input ? input->source : NULL;
	if (stints->grafter.failed ||
	    (stints->grafter.durations && stints->grafter.durations->failed))
		return error_no_memory();
	return call_tree_check(&stints->grafter.stacks->world.tree);
}
