#include "analysis/stacks/piece_maker.h"

#include "engine/cycle_window.h"

struct stream_state {
	/* The open window is held back here, as its cycles are not known. */
	struct segment_tape tape;
	/* On that tape: what has not been taken, and the first mark that has not been looked at. */
	size_t next_segment, next_mark, next_unseen;
	struct cycle_window window;
	uint64_t window_start;

	struct piece *piece;
	struct odometer at;
	struct context context;
	/* A timestamp that is in no event yet, if its value is not 0. */
	struct stack_event timestamp;
	/* It has had a timestamp since that context. */
	bool is_stamped;
};

void piece_maker_deinit(struct piece_maker *maker)
{
	for (size_t i = 0; maker->streams && i < maker->options->recording->sources.count; i++) {
		if (maker->streams[i])
			segment_tape_deinit(&maker->streams[i]->tape);
		free(maker->streams[i]);
	}
	free(maker->streams);
	free(maker->builder);
	vec_deinit(&maker->listed.answers);
	path_summaries_deinit(&maker->summaries);
	pieces_destroy(maker->first);
}

static struct stream_state **slot_of(const struct piece_maker *maker,
				     const struct trace_source *source)
{
	return &maker->streams[source - maker->options->recording->sources.items];
}

static bool set_up(struct piece_maker *maker)
{
	const struct piece_options *options = maker->options;

	maker->summaries.functions = options->functions;
	maker->summaries.unwanted_marks =
		(options->dates_calls || options->listed ? 0 : 1U << MARK_SYNC) |
		(options->dates_calls || options->orders_stints ? 0 : 1U << MARK_TIMESTAMP) |
		1U << MARK_EXCEPTION_RETURN | 1U << MARK_EVENT | 1U << MARK_INSTRUMENTATION;
	maker->streams = calloc(options->recording->sources.count, sizeof(struct stream_state *));
	maker->builder = subtree_builder_create(&maker->summaries, options->measure,
						options->has_no_subtrees, options->shows_calls);
	maker->listed =
		(struct listed_functions){ options->listed, .functions = options->functions };
	if (maker->builder)
		maker->builder->has_no_costs = options->has_no_costs;
	if (maker->builder && options->listed)
		maker->builder->listed = &maker->listed;
	return maker->streams && maker->builder;
}

/* The source's state, with a piece to add to. NULL when memory runs out. */
static struct stream_state *turn_to(struct piece_maker *maker, const struct trace_source *source,
				    const struct fragment *fragment)
{
	struct stream_state **slot, *stream;

	if (!maker->streams && !set_up(maker))
		return NULL;
	slot = slot_of(maker, source);
	if (!*slot) {
		*slot = calloc(1, sizeof(**slot));
		if (!*slot)
			return NULL;
		(*slot)->at.fine_progress = 1U << (CYCLE_FRACTION_BITS - 1);
	}
	stream = *slot;
	if (maker->builder->piece != stream->piece)
		subtrees_cut(maker->builder);
	if (stream->piece)
		return stream;
	stream->piece = calloc(1, sizeof(*stream->piece));
	if (!stream->piece)
		return NULL;
	stream->piece->source = source;
	stream->piece->fragment = fragment;
	stream->piece->start = stream->at.place;
	*(maker->last ? &maker->last->next : &maker->first) = stream->piece;
	maker->last = stream->piece;
	return stream;
}

static bool add_event(struct stream_state *stream, const struct mark *mark,
		      uint64_t instructions_before)
{
	struct piece *piece = stream->piece;

	if (!vec_push(&piece->events,
		      (struct stack_event){ .mark = *mark,
					    .instructions_before = instructions_before }))
		return false;
	vec_last(&piece->events)->mark.at = (uint32_t)piece->subtrees.count;
	return true;
}

static bool give_timestamp(struct stream_state *stream)
{
	bool ok = !stream->timestamp.mark.value ||
		  add_event(stream, &stream->timestamp.mark, stream->timestamp.instructions_before);

	stream->timestamp.mark.value = 0;
	return ok;
}

static bool take_timestamp(struct stream_state *stream, const struct mark *mark)
{
	stream->timestamp.mark.kind = MARK_TIMESTAMP;
	stream->timestamp.mark.value = mark->value;
	stream->timestamp.instructions_before = stream->at.place.instructions;
	if (stream->is_stamped)
		return true;
	stream->is_stamped = true;
	return give_timestamp(stream);
}

/* Each synchronisation point repeats the context. */
static bool is_repeated(const struct context *context, const struct context *last)
{
	return context->thread == last->thread && context->context_id == last->context_id &&
	       context->vmid == last->vmid;
}

static bool take_mark(struct piece_maker *maker, struct stream_state *stream,
		      const struct placed_mark *placed)
{
	const struct mark *mark = &placed->mark;
	struct piece *piece = stream->piece;
	struct stream_place place;

	stream->at.place.instructions = placed->instructions_before;
	place = stream->at.place;
	if (maker->options->dates_calls) {
		bool counts;

		if (!vec_reserve(&piece->clock_marks, 1))
			return false;
		counts = clock_mark_of(mark, stream->at.place,
				       piece->clock_marks.items + piece->clock_marks.count);
		piece->clock_marks.count += counts;
		stream->at.place.marks +=
			counts || ((maker->options->shows_calls || maker->options->listed) &&
				   mark->kind == MARK_EXCEPTION);
	}
	switch (mark->kind) {
	case MARK_CYCLES:
		piece->ledger.cycles += mark->cycles.count;
		return true;
	case MARK_SYNC:
		return !maker->options->listed ||
		       vec_push(&piece->syncs,
				(struct piece_sync){ place.instructions, mark->position });
	case MARK_TIMESTAMP:
		return !maker->options->orders_stints || !mark->value ||
		       take_timestamp(stream, mark);
	case MARK_SKIPPED:
		return ledger_add_mark(&piece->ledger, piece->fragment, mark);
	case MARK_CONTEXT:
		if (is_repeated(&mark->context, &stream->context))
			return true;
		stream->context = mark->context;
		stream->is_stamped = false;
		if (!give_timestamp(stream))
			return false;
		break;
	default:
		break;
	}
	subtrees_cut(maker->builder);
	if (!add_event(stream, mark, placed->instructions_before))
		return false;
	vec_last(&piece->events)->place = place;
	return ledger_add_mark(&piece->ledger, piece->fragment, mark);
}

/* @share is that of a window whose segments end at @window_end. */
static void take_segments(struct piece_maker *maker, struct stream_state *stream, size_t end,
			  struct window_share share, size_t window_end)
{
	if (end > stream->next_segment)
		subtrees_add(maker->builder, stream->piece, &stream->at,
			     stream->tape.segments.items + stream->next_segment,
			     end - stream->next_segment, share.each,
			     end == window_end ? share.last : 0);
	stream->next_segment = end;
}

/* Takes the marks that have been looked at, and the segments before them. */
static bool take_seen(struct piece_maker *maker, struct stream_state *stream,
		      struct window_share share, size_t window_end)
{
	for (; stream->next_mark < stream->next_unseen; stream->next_mark++) {
		const struct placed_mark *placed = &stream->tape.marks.items[stream->next_mark];

		take_segments(maker, stream, placed->mark.at, share, window_end);
		if (!take_mark(maker, stream, placed))
			return false;
	}
	return true;
}

static bool take_closed_windows(struct piece_maker *maker, struct stream_state *stream,
				bool counts_cycles)
{
	while (stream->next_unseen < stream->tape.marks.count) {
		const struct placed_mark *placed = &stream->tape.marks.items[stream->next_unseen++];
		struct window_share share;

		if (placed->mark.kind != MARK_CYCLES) {
			window_take_mark(&stream->window, &placed->mark);
			continue;
		}
		if (counts_cycles)
			window_add(&stream->window,
				   placed->instructions_before - stream->window_start);
		stream->window_start = placed->instructions_before;
		if (!window_close(&stream->window, &placed->mark, &share))
			stream->piece->ledger.unattributed_cycles += placed->mark.cycles.count;
		if (!take_seen(maker, stream, share, placed->mark.at))
			return false;
	}
	window_add(&stream->window,
		   counts_cycles ? stream->tape.instructions - stream->window_start : 0);
	stream->window_start = stream->tape.instructions;
	return true;
}

/* Takes the open window, which will have no cycles. */
static bool take_rest(struct piece_maker *maker, struct stream_state *stream)
{
	if (!take_seen(maker, stream, (struct window_share){ 0 }, 0))
		return false;
	take_segments(maker, stream, stream->tape.segments.count, (struct window_share){ 0 }, 0);
	stream->at.place.instructions = stream->tape.instructions;
	return true;
}

static void drop_taken(struct stream_state *stream)
{
	segment_tape_drop(&stream->tape, stream->next_segment, stream->next_mark);
	stream->next_unseen -= stream->next_mark;
	stream->next_segment = stream->next_mark = 0;
}

struct sl_error *piece_maker_read(struct piece_maker *maker, const struct tape *tape)
{
	struct stream_state *stream = turn_to(maker, tape->source, tape->fragment);
	bool counts_cycles = source_counts_cycles(tape->source);
	struct sl_error *error;

	if (!stream)
		return error_no_memory();
	error = path_summaries_translate(&maker->summaries, tape, &stream->tape,
					 &stream->piece->ledger);
	if (error)
		return error;
	if (!take_closed_windows(maker, stream, counts_cycles) ||
	    ((!counts_cycles || stream->window.is_spoilt) && !take_rest(maker, stream)))
		return error_no_memory();
	drop_taken(stream);
	return maker->builder->failed ? error_no_memory() : NULL;
}

static bool close_piece(struct piece_maker *maker, struct stream_state *stream)
{
	bool ok;

	subtrees_cut(maker->builder);
	ok = give_timestamp(stream);
	stream->piece->end = stream->at.place;
	stream->piece = NULL;
	return ok && !maker->builder->failed;
}

struct sl_error *piece_maker_end(struct piece_maker *maker, const struct trace_source *source,
				 const struct fragment *fragment, bool ends_stream)
{
	struct stream_state *stream = maker->streams ? *slot_of(maker, source) : NULL;

	/* The stream is some other part's, and may have ended there. */
	if (!ends_stream && (!stream || !stream->piece))
		return NULL;
	stream = turn_to(maker, source, fragment);
	if (!stream || !take_rest(maker, stream))
		return error_no_memory();
	drop_taken(stream);
	stream->window = (struct cycle_window){ 0 };
	stream->context = (struct context){ 0 };
	stream->piece->ends_stream = ends_stream;
	return close_piece(maker, stream) ? NULL : error_no_memory();
}

struct sl_error *piece_maker_forget_graph(struct piece_maker *maker)
{
	segment_list kept = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && maker->streams && i < maker->options->recording->sources.count;
	     i++)
		ok = !maker->streams[i] ||
		     path_summaries_keep(&maker->summaries, &maker->streams[i]->tape, &kept);
	path_summaries_forget(&maker->summaries, kept);
	return ok ? NULL : error_no_memory();
}

size_t piece_maker_size_bytes(const struct piece_maker *maker)
{
	size_t size_bytes = 0;

	for (const struct piece *piece = maker->first; piece; piece = piece->next)
		size_bytes += piece_size_bytes(piece);
	return size_bytes;
}

struct sl_error *piece_maker_take(struct piece_maker *maker, struct piece **ret)
{
	for (struct piece *piece = maker->first; piece; piece = piece->next) {
		struct stream_state *stream = *slot_of(maker, piece->source);

		if (stream->piece == piece && !close_piece(maker, stream))
			return error_no_memory();
	}
	*ret = maker->first;
	maker->first = maker->last = NULL;
	return NULL;
}
