#include "analysis/irqs/path_reader.h"

#include "engine/merge.h"

/* So many steps; or if there are none, a mark. */
struct item {
	struct stream_place place;
	size_t step_count;
};

/* What is read in one order: all the recording, or one source's cursor. */
struct input {
	/* First, so that the merge leads to the rest. Its fragment is NULL between streams. */
	struct merge_input next;
	struct stream_clock clock;
	struct stream_place taken;
	bool skips_steps, has_ended;

	/* What waits for its cycles and its time, and how much of each has been given. */
	VEC(struct item) items;
	VEC(struct path_step) steps;
	VEC(struct mark) marks;
	size_t next_item, next_step, next_mark;
};

struct path_reader {
	const struct path_reading *reading;
	const struct recording *recording;
	struct tape_reader *tapes;
	enum trace_clock clock;
	bool merges, stopped;
	uint64_t generation;
	VEC(struct input) inputs;
	struct merge merge;
	/* By source: those of its earlier streams. */
	VEC(uint64_t) instructions;
};

static bool matters(const struct mark *mark)
{
	return mark->kind == MARK_CONTEXT || mark->kind == MARK_EXCEPTION ||
	       mark->kind == MARK_TARGET || mark->kind == MARK_TRACE_ON || mark->kind == MARK_GAP ||
	       mark->kind == MARK_SKIPPED;
}

static struct sl_error *hold_steps(struct sub_blocks *sub_blocks, struct input *input,
				   const struct tape *tape, struct tape_slice slice)
{
	const struct graph *graph = tape->graph;
	struct path_step *held = input->steps.items + input->steps.count;

	input->items.items[input->items.count++] =
		(struct item){ input->taken, slice.end - slice.first };
	for (size_t i = slice.first; i < slice.end; i++) {
		struct step step = tape->steps.items[i];
		uint32_t *known = &sub_blocks->of_path.items[step.path];
		struct sl_error *error =
			likely(*known) ? NULL : sub_blocks_add_path(sub_blocks, graph, step.path);

		if (error)
			return error;
		*held++ = (struct path_step){ graph->biases.items[step.mapping], *known };
	}
	input->steps.count += slice.end - slice.first;
	return NULL;
}

static bool hold_mark(const struct path_reader *reader, struct input *input,
		      const struct mark *mark)
{
	struct clock_mark for_clock;

	if (clock_mark_of(mark, input->taken, &for_clock) &&
	    !stream_clock_add(&input->clock, &for_clock))
		return false;
	if (matters(mark)) {
		if (!vec_push(&input->marks, *mark))
			return false;
		input->items.items[input->items.count++] = (struct item){ .place = input->taken };
	}
	if (mark->kind == MARK_CONTEXT)
		input->skips_steps = is_user(&mark->context) && !reader->reading->wants_user_code;
	input->taken.marks++;
	return true;
}

static struct sl_error *hold_tape(struct path_reader *reader, struct input *input,
				  const struct tape *tape)
{
	struct sub_blocks *sub_blocks = reader->reading->sub_blocks;

	vec_drop_front(&input->items, input->next_item);
	vec_drop_front(&input->steps, input->next_step);
	vec_drop_front(&input->marks, input->next_mark);
	input->next_item = input->next_step = input->next_mark = 0;
	if (!vec_reserve(&input->items, 2 * tape->marks.count + 1))
		return error_no_memory();
	tape_for_each_slice(slice, tape) {
		if (slice.first < slice.end && !input->skips_steps) {
			struct sl_error *error =
				vec_reserve(&input->steps, slice.end - slice.first) &&
						sub_blocks_cover(sub_blocks, tape->graph) ?
					hold_steps(sub_blocks, input, tape, slice) :
					error_no_memory();

			if (error)
				return error;
		}
		stream_place_add_slice(&input->taken, tape, slice);
		if (slice.mark && !hold_mark(reader, input, slice.mark))
			return error_no_memory();
	}
	input->has_ended = tape_reader_ends_stream(reader->tapes);
	return (input->has_ended ? stream_clock_end : stream_clock_reach)(&input->clock,
									  input->taken) ?
		       NULL :
		       error_no_memory();
}

/* At the input's end, it is left with no fragment. */
static struct sl_error *take_tape(struct path_reader *reader, struct input *input)
{
	const struct tape *tape;
	struct sl_error *error =
		reader->merges ?
			tape_reader_next_of(reader->tapes, (size_t)(input - reader->inputs.items),
					    &tape) :
			tape_reader_next(reader->tapes, &tape);

	if (error || !tape)
		return error;
	if (reader->generation != tape_reader_generation(reader->tapes))
		sub_blocks_leave_graph(reader->reading->sub_blocks);
	reader->generation = tape_reader_generation(reader->tapes);
	if (!input->next.fragment) {
		stream_clock_begin(&input->clock, reader->recording, tape->source, reader->clock);
		input->clock.has_timestamps &= reader->reading->wants_time;
		input->taken = (struct stream_place){ 0 };
		input->next.source = tape->source;
		input->next.fragment = tape->fragment;
	}
	return hold_tape(reader, input, tape);
}

static size_t source_of(const struct path_reader *reader, const struct input *input)
{
	return (size_t)(input->next.source - reader->recording->sources.items);
}

static void end_stream(struct path_reader *reader, struct input *input)
{
	const struct path_visitor *visitor = &reader->reading->visitor;
	uint64_t time = stream_clock_last_time(&input->clock);

	reader->stopped = !visitor->mark(visitor->context, source_of(reader, input), NULL, time);
	reader->instructions.items[source_of(reader, input)] += input->taken.instructions;
	input->next.fragment = NULL;
	input->has_ended = false;
}

/* @ret is NULL if the input has no more, or the visitor has stopped. */
static struct sl_error *await_item(struct path_reader *reader, struct input *input,
				   const struct item **ret)
{
	*ret = NULL;
	for (;;) {
		bool is_empty = input->next_item == input->items.count;
		struct sl_error *error;

		if (!is_empty &&
		    stream_clock_knows(&input->clock, input->items.items[input->next_item].place)) {
			*ret = &input->items.items[input->next_item];
			return NULL;
		}
		stream_clock_forget(
			&input->clock,
			stream_place_index(is_empty ? input->taken :
						      input->items.items[input->next_item].place));
		if (input->has_ended)
			end_stream(reader, input);
		error = reader->stopped ? NULL : take_tape(reader, input);
		if (error || !input->next.fragment)
			return error;
	}
}

static bool give_steps(const struct path_reader *reader, struct input *input,
		       const struct item *item)
{
	const struct path_visitor *visitor = &reader->reading->visitor;
	size_t source = source_of(reader, input);
	struct path_slice slice = { input->steps.items + input->next_step,
				    item->step_count,
				    item->place,
				    reader->instructions.items[source] + item->place.instructions,
				    &input->clock,
				    input->steps.items + input->steps.count };

	input->next_step += item->step_count;
	return visitor->slice(visitor->context, source, &slice);
}

/* A stream with no timestamp goes where its fragment was closed, or else after the last. */
static void place_input(const struct path_reader *reader, struct input *input, uint64_t time)
{
	if (time != TIME_UNKNOWN)
		input->next.time = time;
	else if (reader->clock == TRACE_CLOCK_PERF)
		input->next.time = MAX(input->next.time, input->next.fragment->time_ns);
}

/* Gives @marks marks and what follows them, and goes on to one that is not before @end_time. */
static struct sl_error *take_turn(struct path_reader *reader, struct input *input, size_t marks,
				  uint64_t end_time)
{
	const struct path_visitor *visitor = &reader->reading->visitor;
	struct sl_error *error = NULL;
	const struct item *item;

	for (; !reader->stopped && !(error = await_item(reader, input, &item)) && item;
	     input->next_item++) {
		uint64_t time;

		if (item->step_count) {
			reader->stopped = !give_steps(reader, input, item);
			continue;
		}
		time = stream_clock_time(&input->clock, item->place);
		place_input(reader, input, time);
		if (!marks && input->next.time >= end_time)
			break;
		marks -= marks > 0;
		reader->stopped = !visitor->mark(visitor->context, source_of(reader, input),
						 &input->marks.items[input->next_mark++], time);
	}
	return error;
}

static struct sl_error *read_inputs(struct path_reader *reader)
{
	struct sl_error *error = NULL;
	struct input *input;

	vec_for_each(each, &reader->inputs) {
		error = take_turn(reader, each, 0, 0);
		if (error)
			return error;
		if (each->next.fragment && !merge_add(&reader->merge, &each->next))
			return error_no_memory();
	}
	while (!error && !reader->stopped &&
	       (input = (struct input *)merge_first(&reader->merge))) {
		error = take_turn(reader, input, 1, merge_turn_end(&reader->merge));
		(input->next.fragment ? merge_update_first : merge_remove_first)(&reader->merge);
	}
	return error;
}

struct sl_error *path_reader_run(const struct path_reading *reading, struct ledger *ret)
{
	const struct recording *recording = reading->run->recording;
	struct path_reader reader = { .reading = reading, .recording = recording };
	struct sl_error *error = tape_reader_create(
		reading->run, reading->wants_time ? 0 : TAPE_NO_TIMESTAMPS, &reader.tapes);
	size_t count = 1;

	reader.clock = reading->wants_time ? trace_clock_of(recording, NULL) : TRACE_CLOCK_NONE;
	reader.merges = reader.clock != TRACE_CLOCK_NONE && recording->sources.count > 1;
	if (!error && reader.merges)
		error = tape_reader_split(reader.tapes, &count);
	if (!error)
		error = vec_extend(&reader.inputs, count) &&
					vec_extend(&reader.instructions, recording->sources.count) ?
				read_inputs(&reader) :
				error_no_memory();
	if (!error && !reader.stopped && !ledger_copy(tape_reader_ledger(reader.tapes), ret))
		error = error_no_memory();
	vec_for_each(input, &reader.inputs) {
		ret->unattributed_cycles += reader.stopped ? 0 : input->clock.unattributed_cycles;
		stream_clock_deinit(&input->clock);
		vec_deinit(&input->items);
		vec_deinit(&input->steps);
		vec_deinit(&input->marks);
	}
	vec_deinit(&reader.inputs);
	vec_deinit(&reader.instructions);
	merge_deinit(&reader.merge);
	tape_reader_destroy(reader.tapes);
	return error;
}
