#include "engine/merge.h"
#include "engine/pending_buffer.h"

/* What is read in one order: all the recording, or one source's cursor. */
struct input {
	/* First, so that the merge leads to the rest. Its fragment is NULL between streams. */
	struct merge_input place;
	struct pending_buffer pending;
	/* The first timed block that the caller has not had. */
	size_t next;
	/* The stream: none of it has been given; its last tape is taken; it is known to the end. */
	bool starts, has_last_tape, ends;
};

struct timed_reader {
	const struct recording *recording;
	struct work_counts *work;
	struct tape_reader *tapes;
	enum trace_clock clock;
	bool merges, has_begun;
	struct block_table table;
	VEC(struct input) inputs;
	struct merge merge;
	struct timed_batch batch;
};

static struct sl_error *make_inputs(struct timed_reader *reader)
{
	size_t count = 1;
	struct sl_error *error = reader->merges ? tape_reader_split(reader->tapes, &count) : NULL;

	if (error)
		return error;
	if (!vec_extend(&reader->inputs, count))
		return error_no_memory();
	vec_for_each(input, &reader->inputs)
		input->pending.table = &reader->table;
	return NULL;
}

struct sl_error *timed_reader_create(const struct run_options *options, enum read_order order,
				     struct timed_reader **ret)
{
	struct timed_reader *reader = calloc(1, sizeof(*reader));
	struct sl_error *error;

	if (!reader)
		return error_no_memory();
	reader->recording = options->recording;
	reader->work = options->work;
	reader->clock = trace_clock_of(options->recording, NULL);
	reader->merges = order == READ_BY_TIME && reader->clock != TRACE_CLOCK_NONE &&
			 options->recording->sources.count > 1;
	error = tape_reader_create(options, 0, &reader->tapes);
	if (!error)
		error = make_inputs(reader);
	if (error)
		timed_reader_destroy(reader);
	else
		*ret = reader;
	return error;
}

void timed_reader_destroy(struct timed_reader *reader)
{
	if (!reader)
		return;
	vec_for_each(input, &reader->inputs) {
		if (reader->work)
			reader->work->pending_bytes += pending_buffer_size_bytes(&input->pending);
		pending_buffer_deinit(&input->pending);
	}
	vec_deinit(&reader->inputs);
	merge_deinit(&reader->merge);
	block_table_deinit(&reader->table);
	tape_reader_destroy(reader->tapes);
	free(reader);
}

static bool leave_graph(struct timed_reader *reader)
{
	vec_for_each(input, &reader->inputs) {
		if (!pending_buffer_leave_graph(&input->pending))
			return false;
	}
	reader->table.of_graph.count = 0;
	return true;
}

/* At the input's end, it is left with no fragment. */
static struct sl_error *take_tape(struct timed_reader *reader, struct input *input)
{
	const struct tape *tape;
	struct sl_error *error;

	if (tape_reader_is_full(reader->tapes) && !leave_graph(reader))
		return error_no_memory();
	error = reader->merges ?
			tape_reader_next_of(reader->tapes, (size_t)(input - reader->inputs.items),
					    &tape) :
			tape_reader_next(reader->tapes, &tape);
	if (error || !tape)
		return error;
	if (!input->place.fragment) {
		pending_buffer_begin(&input->pending, reader->recording, tape->source,
				     reader->clock);
		input->place.source = tape->source;
		input->place.fragment = tape->fragment;
		input->starts = true;
	}
	input->has_last_tape = tape_reader_ends_stream(reader->tapes);
	return pending_buffer_take(&input->pending, tape) ? NULL : error_no_memory();
}

/* Sees to it that the input has a timed block or an end to give, unless it is left with no stream.
 */
static struct sl_error *refill(struct timed_reader *reader, struct input *input)
{
	struct pending_buffer *pending = &input->pending;

	input->next = 0;
	for (;;) {
		struct sl_error *error;

		if (!pending_buffer_expand(pending))
			return error_no_memory();
		if (pending->timed_blocks.count || input->ends)
			return NULL;
		if (input->has_last_tape) {
			input->ends = true;
			error = pending_buffer_end(pending) ? NULL : error_no_memory();
		} else {
			error = take_tape(reader, input);
		}
		if (error || !input->place.fragment)
			return error;
	}
}

/* A stream with no timestamp goes where its fragment was closed, or else after the last. */
static void place_input(const struct timed_reader *reader, struct input *input)
{
	const struct pending_buffer *pending = &input->pending;

	if (input->next == pending->timed_blocks.count)
		return;
	if (pending->timed_blocks.items[input->next].time != TIME_UNKNOWN)
		input->place.time = pending->timed_blocks.items[input->next].time;
	else if (reader->clock == TRACE_CLOCK_PERF && input->starts)
		input->place.time = MAX(input->place.time, input->place.fragment->time_ns);
}

static struct sl_error *begin(struct timed_reader *reader)
{
	reader->has_begun = true;
	vec_for_each(input, &reader->inputs) {
		struct sl_error *error = refill(reader, input);

		if (error)
			return error;
		if (!input->place.fragment)
			continue;
		place_input(reader, input);
		if (!merge_add(&reader->merge, &input->place))
			return error_no_memory();
	}
	return NULL;
}

static struct input *first_input(const struct timed_reader *reader)
{
	return (struct input *)merge_first(&reader->merge);
}

/* Moves the first input on, now that the caller is done with its batch. */
static struct sl_error *move_on(struct timed_reader *reader)
{
	const struct timed_batch *batch = &reader->batch;
	struct input *input = first_input(reader);
	struct sl_error *error = NULL;

	input->starts = false;
	input->next += batch->count;
	if (batch->count)
		input->place.time =
			MAX(input->place.time, batch->timed_blocks[batch->count - 1].time);
	if (batch->ends) {
		/* What follows must not depend on how a time that went back fell into batches. */
		if (stream_clock_last_time(&input->pending.clock) != TIME_UNKNOWN)
			input->place.time = stream_clock_last_time(&input->pending.clock);
		input->place.fragment = NULL;
		input->has_last_tape = input->ends = false;
	}
	if (input->next == input->pending.timed_blocks.count)
		error = refill(reader, input);
	if (error)
		return error;
	if (!input->place.fragment) {
		merge_remove_first(&reader->merge);
		return NULL;
	}
	place_input(reader, input);
	merge_update_first(&reader->merge);
	return NULL;
}

/* Where the first input has to give way to another. */
static size_t end_of_turn(const struct timed_reader *reader, const struct input *input)
{
	uint64_t latest = merge_turn_end(&reader->merge);
	size_t end = input->next + 1, ready = input->pending.timed_blocks.count;

	if (latest == UINT64_MAX || end >= ready)
		return ready;
	while (end < ready && input->pending.timed_blocks.items[end].time <= latest)
		end++;
	return end;
}

struct sl_error *timed_reader_next(struct timed_reader *reader, const struct timed_batch **ret)
{
	struct sl_error *error = NULL;
	const struct input *input;
	size_t end;

	*ret = NULL;
	if (!reader->has_begun)
		error = begin(reader);
	else if (first_input(reader))
		error = move_on(reader);
	input = first_input(reader);
	if (error || !input)
		return error;
	end = end_of_turn(reader, input);
	reader->batch = (struct timed_batch){
		.source = input->place.source,
		.fragment = input->place.fragment,
		.starts = input->starts,
		.ends = input->ends && end == input->pending.timed_blocks.count &&
			pending_buffer_is_empty(&input->pending),
		.timed_blocks = input->pending.timed_blocks.items + input->next,
		.count = end - input->next,
		.marks = input->pending.marks.items,
		.blocks = reader->table.blocks.items,
		.block_count = reader->table.blocks.count,
	};
	*ret = &reader->batch;
	return NULL;
}

struct sl_error *timed_reader_ledger(const struct timed_reader *reader, struct ledger *ret)
{
	if (!ledger_copy(tape_reader_ledger(reader->tapes), ret))
		return error_no_memory();
	vec_for_each(input, &reader->inputs)
		ret->unattributed_cycles += input->pending.clock.unattributed_cycles;
	return NULL;
}
