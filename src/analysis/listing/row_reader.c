#include "analysis/listing/row_reader.h"

#include "analysis/filter.h"
#include "engine/worker.h"

/* The most that one round of filling can add. */
#define ROOM_STOPS 8
#define TAPES_PER_FILL 16

bool row_counts_add(struct row_counts *sum, const struct row_counts *counts)
{
	sum->untimed_instructions += counts->untimed_instructions;
	return ledger_merge(&sum->all, &counts->all) && ledger_merge(&sum->within, &counts->within);
}

void row_counts_deinit(struct row_counts *counts)
{
	ledger_deinit(&counts->all);
	ledger_deinit(&counts->within);
	*counts = (struct row_counts){ 0 };
}

static struct sl_error *make_inputs(struct row_reader *reader)
{
	size_t count = 1;
	struct sl_error *error = reader->is_split ? tape_reader_split(reader->tapes, &count) : NULL;

	if (error)
		return error;
	if (!vec_extend(&reader->inputs, count))
		return error_no_memory();
	vec_for_each(input, &reader->inputs)
		input->pending.table = &reader->table;
	return NULL;
}

struct sl_error *row_reader_create(const struct row_setup *setup, bool for_all,
				   struct row_reader **ret)
{
	static const struct work no_work;
	struct row_reader *reader = calloc(1, sizeof(*reader));
	struct sl_error *error;

	if (!reader)
		return error_no_memory();
	reader->setup = setup;
	reader->options = setup->run;
	reader->options.work = &reader->work;
	if (!for_all) {
		reader->options.progress = NULL;
		reader->options.chosen = &no_work;
		reader->options.chosen_count = 0;
	}
	reader->clock = trace_clock_of(setup->run.recording, NULL);
	reader->is_split = for_all && setup->merges;
	reader->takes_paths = setup->events.are_branches && !setup->events.selection &&
			      !(setup->run.fast_paths_off & (FAST_PATHS | FAST_LINKS));
	reader->events = setup->events;
	reader->mirror.table = setup->table;
	error = tape_reader_create(&reader->options, 0, &reader->tapes);
	if (!error)
		error = make_inputs(reader);
	if (error)
		row_reader_destroy(reader);
	else
		*ret = reader;
	return error;
}

void row_reader_destroy(struct row_reader *reader)
{
	if (!reader)
		return;
	vec_for_each(input, &reader->inputs) {
		reader->work.pending_bytes += pending_buffer_size_bytes(&input->pending);
		pending_buffer_deinit(&input->pending);
	}
	vec_deinit(&reader->inputs);
	block_table_deinit(&reader->table);
	tape_reader_destroy(reader->tapes);
	events_deinit(&reader->events);
	vec_deinit(&reader->made);
	row_mirror_deinit(&reader->mirror);
	path_rows_deinit(&reader->paths);
	row_counts_deinit(&reader->counts);
	work_counts_add(reader->setup->run.work, &reader->work);
	free(reader);
}

void row_reader_restart(struct row_reader *reader, const struct work *works,
			const uint64_t *positions, size_t count)
{
	struct row_input *input = reader->inputs.items;

	tape_reader_restart(reader->tapes, works, positions, count);
	pending_buffer_clear(&input->pending);
	*input = (struct row_input){ .pending = input->pending };
	reader->events.branches.count = 0;
	reader->entry = reader->exit = (struct handover){ 0 };
	row_counts_deinit(&reader->counts);
}

struct sl_error *row_reader_begin_batch(struct row_reader *reader, const struct row_input *input,
					const struct timed_block *timed_blocks, size_t count)
{
	reader->batch = (struct timed_batch){ .source = input->source,
					      .fragment = input->fragment,
					      .starts = input->starts,
					      .timed_blocks = timed_blocks,
					      .count = count,
					      .marks = input->pending.marks.items,
					      .blocks = reader->table.blocks.items,
					      .block_count = reader->table.blocks.count };
	return events_begin_batch(&reader->events, &reader->batch);
}

static void look_for_handover(struct handover *handover, const struct tape *tape)
{
	bool counts_cycles = source_counts_cycles(tape->source);

	if (!handover->exists)
		return;
	tape_for_each_slice(slice, tape) {
		if (settling_has_position(&handover->settling))
			return;
		if (handover->seam.reached)
			settling_take(&handover->settling, tape, slice);
		else if (slice.mark)
			seam_passes(&handover->seam, slice.mark, counts_cycles);
	}
}

static bool leave_graph(struct row_reader *reader)
{
	vec_for_each(input, &reader->inputs) {
		if (!pending_buffer_leave_graph(&input->pending))
			return false;
	}
	reader->table.of_graph.count = 0;
	path_rows_forget(&reader->paths);
	return true;
}

/* At the input's end, it is left with no fragment. */
static struct sl_error *take_tape(struct row_reader *reader, struct row_input *input)
{
	const struct tape *tape;
	struct sl_error *error;

	if (tape_reader_is_full(reader->tapes) && !leave_graph(reader))
		return error_no_memory();
	error = reader->is_split ?
			tape_reader_next_of(reader->tapes, (size_t)(input - reader->inputs.items),
					    &tape) :
			tape_reader_next(reader->tapes, &tape);
	if (error || !tape)
		return error;
	if (!input->fragment) {
		pending_buffer_begin(&input->pending, reader->options.recording, tape->source,
				     reader->clock);
		input->source = tape->source;
		input->fragment = tape->fragment;
		input->starts = true;
		input->latest = 0;
	}
	input->has_last_tape = tape_reader_ends_stream(reader->tapes);
	look_for_handover(&reader->entry, tape);
	look_for_handover(&reader->exit, tape);
	return pending_buffer_take(&input->pending, tape) ? NULL : error_no_memory();
}

static void add_stop(const struct row_reader *reader, const struct row_input *input,
		     struct chunk *chunk, uint64_t time, bool restarts)
{
	if (reader->setup->merges)
		chunk->stops[chunk->stop_count++] =
			(struct merge_stop){ input->fragment, time, chunk->count, restarts };
}

/* A stream with no time goes where its fragment was closed, or else after the last. */
static void add_first_stop(const struct row_reader *reader, const struct row_input *input,
			   struct chunk *chunk, uint64_t time)
{
	bool has_time = time != TIME_UNKNOWN;

	add_stop(reader, input, chunk,
		 has_time || reader->clock != TRACE_CLOCK_PERF ? time : input->fragment->time_ns,
		 has_time);
}

static bool add_made(struct row_reader *reader, struct chunk *chunk)
{
	const struct spans *spans = reader->events.spans;

	vec_for_each(event, &reader->made) {
		if (event->type == SL_EVENT_TRACE_END && !reader->events.are_branches)
			continue;
		reader->has_left_spans |= spans->count && !spans_hold(spans, event->time);
		if (!row_of_event(&reader->mirror, event, &chunk->rows[chunk->count++]))
			return false;
	}
	return true;
}

static struct sl_error *end_stream(struct row_reader *reader, struct row_input *input,
				   struct chunk *chunk)
{
	struct sl_error *error = row_reader_begin_batch(reader, input, NULL, 0);

	if (error)
		return error;
	reader->events.ranges.stream->time = stream_clock_last_time(&input->pending.clock);
	add_stop(reader, input, chunk, input->latest, false);
	reader->made.count = 0;
	error = events_end_stream(&reader->events, &reader->made);
	if (error || !add_made(reader, chunk))
		return error ? error : error_no_memory();
	/* A stream with no time follows this one's last, even if that has gone back. */
	if (input->latest != TIME_UNKNOWN)
		add_stop(reader, input, chunk, input->latest, true);
	input->fragment = NULL;
	input->starts = input->has_last_tape = input->ends = false;
	return NULL;
}

static bool count_mark(struct ledger *ledger, struct row_input *input, const struct mark *mark)
{
	struct pending_buffer *pending = &input->pending;

	if (mark->kind == MARK_CYCLES &&
	    !stream_clock_read(&pending->clock, stream_place_index(pending->given) - 1)
		     .window->instructions)
		ledger->unattributed_cycles += mark->cycles.count;
	return ledger_add_mark(ledger, input->fragment, mark);
}

static bool count_batch(struct row_reader *reader, struct row_input *input)
{
	const struct timed_batch *batch = &reader->batch;
	const struct spans *spans = reader->events.spans;
	struct row_counts *counts = &reader->counts;

	for (const struct timed_block *timed = batch->timed_blocks;
	     timed < batch->timed_blocks + batch->count; timed++) {
		const struct mark *mark = timed_batch_mark(batch, timed);
		bool is_within = spans_hold(spans, timed->time);
		uint32_t instructions;

		if (mark)
			return count_mark(&counts->all, input, mark) &&
			       (!is_within || count_mark(&counts->within, input, mark));
		instructions = timed_batch_block(batch, timed)->instructions;
		counts->all.instructions += instructions;
		counts->all.branches++;
		counts->within.instructions += is_within ? instructions : 0;
		if (timed->time == TIME_UNKNOWN && spans->count)
			counts->untimed_instructions += instructions;
	}
	return true;
}

/* Whether the handover is at this sync. */
static bool reach(struct handover *handover, const struct row_reader *reader,
		  const struct mark *sync, uint64_t time)
{
	if (!handover->exists || handover->is_reached ||
	    !settling_has_position(&handover->settling) ||
	    handover->settling.position != sync->position)
		return false;
	handover->digest = hash_pair(hash_pair(sync->value, time),
				     (uintptr_t)reader->events.ranges.stream->context);
	handover->is_reached = true;
	return true;
}

static void take_sync(struct row_reader *reader, const struct row_input *input, struct chunk *chunk,
		      const struct mark *sync, uint64_t time)
{
	if (reach(&reader->entry, reader, sync, time)) {
		chunk->count = chunk->stop_count = 0;
		row_counts_deinit(&reader->counts);
	}
	if (reach(&reader->exit, reader, sync, time))
		add_stop(reader, input, chunk, time, false);
}

/* Makes timed blocks of a mark, of a step that has no rows of its own, or of many steps. */
static bool expand(struct row_reader *reader, struct row_input *input, struct chunk *chunk)
{
	struct pending_buffer *pending = &input->pending;
	uint64_t end_time = stream_clock_read(&pending->clock, stream_place_index(pending->given))
				    .interval->end_time;

	if (end_time < input->latest)
		add_stop(reader, input, chunk, input->latest, false);
	input->latest = end_time;
	input->next = 0;
	return pending_buffer_expand_next(pending, reader->takes_paths ? 1 : UINT32_MAX);
}

/* How many timed blocks to take at once. A range that is in several goes a block at a time. */
static size_t count_alike(const struct row_reader *reader, size_t most)
{
	const struct timed_batch *batch = &reader->batch;
	size_t count = 0;

	while (count < most && !reader->events.ranges.stream->has_open &&
	       batch->timed_blocks[count].edge &&
	       !timed_batch_block(batch, &batch->timed_blocks[count])->continues)
		count++;
	return MAX(count, 1);
}

static struct sl_error *take_timed_blocks(struct row_reader *reader, struct row_input *input,
					  struct chunk *chunk)
{
	const struct timed_block *timed = input->pending.timed_blocks.items + input->next;
	size_t left = input->pending.timed_blocks.count - input->next;
	struct sl_error *error = row_reader_begin_batch(reader, input, timed, left);
	const struct mark *mark = timed_batch_mark(&reader->batch, timed);

	if (error)
		return error;
	if (input->starts)
		add_first_stop(reader, input, chunk, timed->time);
	input->starts = false;
	reader->batch.count =
		count_alike(reader, MIN(left, (CHUNK_ROWS - chunk->count) / EVENTS_PER_BLOCK));
	input->next += reader->batch.count;
	reader->made.count = 0;
	error = events_add(&reader->events, 0, reader->batch.count, &reader->made);
	if (error)
		return error;
	/* Such a range has the time of its first block, and the place of its last. */
	if (reader->made.count && reader->made.items[0].time < timed->time)
		add_stop(reader, input, chunk, timed->time, false);
	if (!add_made(reader, chunk) || !count_batch(reader, input))
		return error_no_memory();
	if (mark && mark->kind == MARK_SYNC)
		take_sync(reader, input, chunk, mark, timed->time);
	return NULL;
}

static bool has_room(const struct chunk *chunk)
{
	return chunk->count + READER_ROOM_ROWS <= CHUNK_ROWS &&
	       chunk->stop_count + ROOM_STOPS <= CHUNK_STOPS;
}

static bool is_ready(const struct row_input *input)
{
	return input->fragment && stream_clock_knows(&input->pending.clock, input->pending.given);
}

static struct sl_error *take_ready(struct row_reader *reader, struct row_input *input,
				   struct chunk *chunk)
{
	struct sl_error *error =
		reader->takes_paths && !input->starts ? path_rows_add(reader, input, chunk) : NULL;

	if (error || !has_room(chunk) || !is_ready(input))
		return error;
	return expand(reader, input, chunk) ? NULL : error_no_memory();
}

static bool admits(const struct row_reader *reader, const struct sl_listing_row *row)
{
	const struct row_mirror *mirror = &reader->mirror;
	const struct events *events = &reader->events;

	return (!events->spans->count || spans_hold(events->spans, row->time)) &&
	       mirror->contexts.items[row->context]->passes &&
	       (!events->filters_code ||
		location_passes(mirror->origins.items[row->origin]->location) ||
		location_passes(row_target(mirror, row)));
}

static bool filter_chunk(struct row_reader *reader, const struct row_input *input,
			 struct chunk *chunk)
{
	uint32_t count = chunk->count, stop = 0;
	uint64_t last_time;

	if (!count || (!filter_keys(reader->events.interned->filter) && !reader->has_left_spans))
		return true;
	if (!row_mirror_update(&reader->mirror))
		return false;
	last_time = chunk->rows[count - 1].time;
	chunk->count = 0;
	for (uint32_t i = 0; i < count; i++) {
		for (; stop < chunk->stop_count && chunk->stops[stop].at == i; stop++)
			chunk->stops[stop].at = chunk->count;
		if (admits(reader, &chunk->rows[i]))
			chunk->rows[chunk->count++] = chunk->rows[i];
	}
	/* Sources are to go on side by side, even where none has a row. */
	if (stop == chunk->stop_count && input->fragment && !input->starts)
		add_stop(reader, input, chunk, last_time, false);
	else
		for (; stop < chunk->stop_count; stop++)
			chunk->stops[stop].at = chunk->count;
	return true;
}

struct sl_error *row_reader_fill(struct row_reader *reader, size_t index, struct chunk *chunk,
				 bool *ended_ret)
{
	struct row_input *input = &reader->inputs.items[index];
	struct sl_error *error = NULL;
	bool ended = false;

	reader->has_left_spans = false;
	for (unsigned tapes = 0; !error && !ended && has_room(chunk) && tapes < TAPES_PER_FILL;) {
		if (input->next < input->pending.timed_blocks.count) {
			error = take_timed_blocks(reader, input, chunk);
			ended = reader->exit.is_reached;
		} else if (is_ready(input)) {
			error = take_ready(reader, input, chunk);
		} else if (input->ends) {
			error = end_stream(reader, input, chunk);
		} else if (input->has_last_tape) {
			input->ends = true;
			error = pending_buffer_end(&input->pending) ? NULL : error_no_memory();
		} else {
			error = take_tape(reader, input);
			ended = !input->fragment;
			tapes++;
		}
	}
	*ended_ret = ended;
	chunk->source = input->source;
	if (reader->entry.exists && !reader->entry.is_reached)
		chunk->count = chunk->stop_count = 0;
	return error || filter_chunk(reader, input, chunk) ? error : error_no_memory();
}
