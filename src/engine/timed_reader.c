#include "engine/pending_buffer.h"

/* Few enough that their timed blocks are still in the cache when the caller reads them. */
#define STEPS_AT_ONCE 128

/* What is read in one order: all the recording, or one source's cursor. */
struct merge_input {
	struct tape_position position;
	struct pending_buffer pending;
	/* NULL between streams. */
	const struct fragment *fragment;
	const struct trace_source *source;
	/* The first timed block that the caller has not had. */
	size_t next;
	/* The stream: none of it has been given; all of it is in the pending buffer. */
	bool starts, ends;
	/* The tape at @position is the stream's last. */
	bool has_last_tape;
	/* Its place in the merge. */
	uint64_t time;
};

struct timed_reader {
	struct tape_reader *tapes;
	enum trace_clock clock;
	bool merges, has_begun;
	uint64_t generation;
	struct block_table table;
	struct merge_input *inputs;
	size_t input_count;
	/* A heap of those that have more to give, the earliest first. */
	struct merge_input **waiting;
	size_t waiting_count;
	struct timed_batch batch;
};

static enum trace_clock judge_clock(const struct recording *recording, const char **why_ret)
{
	bool has_timestamps = false, all_virtual = true;

	vec_for_each(source, &recording->sources) {
		has_timestamps |= source_has_timestamps(source);
		all_virtual &= !source_has_timestamps(source) || source->virtual_timestamps;
	}
	if (!has_timestamps) {
		*why_ret = "the trace has no timestamps; record with -e cs_etm/timestamp/";
		return TRACE_CLOCK_NONE;
	}
	if (recording->kind != RECORDING_PERF)
		*why_ret = "only a perf.data says how trace timestamps convert to time";
	else if (!all_virtual)
		*why_ret =
			"the recording does not say that the trace's timestamps come from the virtual counter; that takes a core with FEAT_TRF, and a perf that records ts_source";
	else if (!recording->clock.valid)
		*why_ret =
			"the recording has no usable TIME_CONV record to convert the trace's timestamps with";
	else
		*why_ret = NULL;
	return *why_ret ? TRACE_CLOCK_TICKS : TRACE_CLOCK_PERF;
}

enum trace_clock trace_clock_of(const struct recording *recording, const char **why_ret)
{
	const char *why;

	return judge_clock(recording, why_ret ? why_ret : &why);
}

static struct sl_error *make_inputs(struct timed_reader *reader, const struct recording *recording)
{
	size_t count = 1;
	struct sl_error *error = reader->merges ? tape_reader_split(reader->tapes, &count) : NULL;

	if (error)
		return error;
	reader->inputs = calloc(count + 1, sizeof(struct merge_input));
	reader->waiting = calloc(count + 1, sizeof(struct merge_input *));
	if (!reader->inputs || !reader->waiting)
		return error_no_memory();
	reader->input_count = count;
	for (struct merge_input *input = reader->inputs; input < reader->inputs + count; input++) {
		input->pending.table = &reader->table;
		if (reader->clock == TRACE_CLOCK_PERF)
			input->pending.conversion = &recording->clock;
	}
	return NULL;
}

struct sl_error *timed_reader_create(const struct run_options *options, enum read_order order,
				     struct timed_reader **ret)
{
	struct timed_reader *reader = calloc(1, sizeof(*reader));
	struct sl_error *error;

	if (!reader)
		return error_no_memory();
	reader->clock = trace_clock_of(options->recording, NULL);
	reader->merges = order == READ_BY_TIME && reader->clock != TRACE_CLOCK_NONE &&
			 options->recording->sources.count > 1;
	error = tape_reader_create(options, &reader->tapes);
	if (!error)
		error = make_inputs(reader, options->recording);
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
	for (size_t i = 0; i < reader->input_count; i++)
		pending_buffer_deinit(&reader->inputs[i].pending);
	free(reader->inputs);
	free(reader->waiting);
	block_table_deinit(&reader->table);
	tape_reader_destroy(reader->tapes);
	free(reader);
}

/* A new generation would leave the tapes that other inputs hold without meaning. */
static bool take_all_tapes(struct timed_reader *reader)
{
	for (size_t i = 0; i < reader->input_count; i++) {
		struct merge_input *input = &reader->inputs[i];

		if (!tape_position_is_end(&input->position) &&
		    !pending_buffer_take(&input->pending, &input->position, SIZE_MAX))
			return false;
	}
	return true;
}

static struct sl_error *fetch_tape(struct timed_reader *reader, struct merge_input *input)
{
	const struct tape *tape;
	struct sl_error *error;

	if (tape_reader_is_full(reader->tapes) && !take_all_tapes(reader))
		return error_no_memory();
	error = reader->merges ? tape_reader_next_of(reader->tapes,
						     (size_t)(input - reader->inputs), &tape) :
				 tape_reader_next(reader->tapes, &tape);
	if (error)
		return error;
	if (reader->generation != tape_reader_generation(reader->tapes))
		reader->table.of_graph.count = 0;
	reader->generation = tape_reader_generation(reader->tapes);
	input->position = (struct tape_position){ .tape = tape };
	input->has_last_tape = tape_reader_ends_stream(reader->tapes);
	if (tape && !input->fragment) {
		pending_buffer_begin(&input->pending, tape->source);
		input->source = tape->source;
		input->fragment = tape->fragment;
		input->starts = true;
	}
	return NULL;
}

/*
 * Sees to it that the input has a timed block or an end to give. At its own end it has no stream.
 */
static struct sl_error *refill(struct timed_reader *reader, struct merge_input *input)
{
	pending_buffer_drop_ready(&input->pending);
	input->next = 0;
	while (!input->pending.ready && !input->ends) {
		if (!tape_position_is_end(&input->position)) {
			if (!pending_buffer_take(&input->pending, &input->position, STEPS_AT_ONCE))
				return error_no_memory();
		} else if (input->fragment && input->has_last_tape) {
			pending_buffer_end(&input->pending);
			input->ends = true;
		} else {
			struct sl_error *error = fetch_tape(reader, input);

			if (error || !input->position.tape)
				return error;
		}
	}
	return NULL;
}

/* A stream with no timestamp goes where its fragment was closed, or else after the last. */
static void place_input(const struct timed_reader *reader, struct merge_input *input)
{
	const struct pending_buffer *pending = &input->pending;

	if (input->next == pending->ready)
		return;
	if (pending->timed_blocks.items[input->next].time != TIME_UNKNOWN)
		input->time = pending->timed_blocks.items[input->next].time;
	else if (reader->clock == TRACE_CLOCK_PERF && input->starts && input->ends)
		input->time = MAX(input->time, input->fragment->time_ns);
}

static bool goes_before(const struct merge_input *a, const struct merge_input *b)
{
	if (a->time != b->time)
		return a->time < b->time;
	return a->fragment != b->fragment ? a->fragment < b->fragment : a->source < b->source;
}

/* NULL if the input at @index has none below it in the heap. */
static struct merge_input **earliest_below(const struct timed_reader *reader, size_t index)
{
	size_t child = 2 * index + 1;

	if (child + 1 < reader->waiting_count &&
	    goes_before(reader->waiting[child + 1], reader->waiting[child]))
		child++;
	return child < reader->waiting_count ? &reader->waiting[child] : NULL;
}

static void sink(struct timed_reader *reader, size_t index)
{
	struct merge_input *input = reader->waiting[index], **below;

	while ((below = earliest_below(reader, index)) && goes_before(*below, input)) {
		reader->waiting[index] = *below;
		index = (size_t)(below - reader->waiting);
	}
	reader->waiting[index] = input;
}

static struct sl_error *begin(struct timed_reader *reader)
{
	reader->has_begun = true;
	for (size_t i = 0; i < reader->input_count; i++) {
		struct merge_input *input = &reader->inputs[i];
		struct sl_error *error = refill(reader, input);

		if (error)
			return error;
		if (!input->fragment)
			continue;
		place_input(reader, input);
		reader->waiting[reader->waiting_count++] = input;
	}
	for (size_t i = reader->waiting_count; i--;)
		sink(reader, i);
	return NULL;
}

/* Moves the first input on, now that the caller is done with its batch. */
static struct sl_error *move_on(struct timed_reader *reader)
{
	struct merge_input *input = reader->waiting[0];
	struct sl_error *error = NULL;

	input->starts = false;
	input->next += reader->batch.count;
	if (reader->batch.count)
		input->time =
			MAX(input->time, reader->batch.timed_blocks[reader->batch.count - 1].time);
	if (reader->batch.ends) {
		input->fragment = NULL;
		input->ends = false;
	}
	if (input->next == input->pending.ready)
		error = refill(reader, input);
	if (error)
		return error;
	if (input->fragment)
		place_input(reader, input);
	else
		reader->waiting[0] = reader->waiting[--reader->waiting_count];
	sink(reader, 0);
	return NULL;
}

/* Where the first input has to give way to another. */
static size_t end_of_turn(const struct timed_reader *reader)
{
	const struct merge_input *input = reader->waiting[0];
	struct merge_input **rival = earliest_below(reader, 0);
	size_t end = input->next + 1, ready = input->pending.ready;

	if (!rival || end >= ready)
		return ready;
	while (end < ready && input->pending.timed_blocks.items[end].time <= (*rival)->time)
		end++;
	return end;
}

struct sl_error *timed_reader_next(struct timed_reader *reader, const struct timed_batch **ret)
{
	struct sl_error *error = NULL;
	const struct merge_input *input;
	size_t end;

	*ret = NULL;
	if (!reader->has_begun)
		error = begin(reader);
	else if (reader->waiting_count)
		error = move_on(reader);
	if (error || !reader->waiting_count)
		return error;
	input = reader->waiting[0];
	end = end_of_turn(reader);
	reader->batch = (struct timed_batch){
		.source = input->source,
		.fragment = input->fragment,
		.starts = input->starts,
		.ends = input->ends && end == input->pending.ready,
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
	for (size_t i = 0; i < reader->input_count; i++)
		ret->unattributed_cycles += reader->inputs[i].pending.unattributed_cycles;
	return NULL;
}
