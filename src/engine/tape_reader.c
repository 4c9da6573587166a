#include "engine/narrowing.h"
#include "engine/stream_table.h"
#include "engine/trim.h"
#include "versions/resolution.h"

/* One source's way through the recording. All share the worker, and so its cache. */
struct source_cursor {
	uint32_t source;
	/* Indexes into the table, and the next of them. */
	VEC(size_t) streams;
	size_t next_stream;
	/* Where the worker left off, unless it is between fragments. */
	bool is_under_way, is_past_end;
	struct work work;
	const struct version_map *version_map;
	size_t offset;
	uint8_t trace_id;
	struct source_decoder *decoder;
};

struct tape_reader {
	struct run_options options;
	struct worker worker;
	struct scout *scout;
	/* Of the current fragment; or of all, for the cursors. */
	struct stream_table table;
	size_t next_chosen, next_stream;
	uint64_t done_bytes, total_bytes;
	bool ended, has_restarted;

	VEC(struct source_cursor) cursors;
	size_t ended_cursors;
	/* A fragment counts once for each of its sources. */
	uint64_t cursors_done_bytes, cursors_total_bytes;
};

static size_t count_chosen(const struct run_options *options)
{
	return options->chosen ? options->chosen_count : options->recording->fragments.count;
}

static size_t work_bytes(struct work work)
{
	return work.end - work.start;
}

struct sl_error *tape_reader_create(const struct run_options *options, unsigned economies,
				    struct tape_reader **ret)
{
	struct tape_reader *reader;
	struct sl_error *error;

	if (options->stored)
		return error_create(SL_ERROR_INPUT, "%s", options->recording->no_trace_message);
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return error_no_memory();
	reader->options = narrowed_options(options);
	options = &reader->options;
	work_counts_add(options->work, &(struct work_counts){ .passes = 1 });
	for (size_t i = 0; i < count_chosen(options); i++)
		reader->total_bytes += work_bytes(run_work_at(options, i));
	error = worker_init(&reader->worker, &reader->options, 1);
	reader->worker.economies = economies;
	if (!error)
		error = resolution_prepare(options);
	if (error)
		tape_reader_destroy(reader);
	else
		*ret = reader;
	return error;
}

void tape_reader_destroy(struct tape_reader *reader)
{
	if (!reader)
		return;
	vec_for_each(cursor, &reader->cursors)
		vec_deinit(&cursor->streams);
	stream_table_deinit(&reader->table);
	vec_deinit(&reader->cursors);
	worker_deinit(&reader->worker);
	scout_destroy(reader->scout);
	free(reader);
}

void tape_reader_restart(struct tape_reader *reader, const struct work *chosen,
			 const uint64_t *positions, size_t count)
{
	worker_abandon(&reader->worker);
	reader->worker.finished = reader->has_restarted = true;
	stream_table_deinit(&reader->table);
	reader->options.chosen = chosen;
	reader->options.chosen_positions = positions;
	reader->options.chosen_count = count;
	reader->next_chosen = reader->next_stream = 0;
	reader->ended = false;
}

static struct work work_of(const struct tape_reader *reader, size_t stream)
{
	return reader->table.streams.items[stream].work;
}

/* At the end of the recording, it leaves the worker finished. False when memory runs out. */
static bool begin_next_stream(struct tape_reader *reader)
{
	const struct run_options *options = &reader->options;
	struct stream_table *table = &reader->table;
	struct demux *demux = &reader->worker.demux;
	struct work work;

	if (reader->next_stream)
		stream_table_end(table, reader->next_stream - 1);
	while (reader->next_stream == table->streams.count) {
		if (reader->next_chosen)
			reader->done_bytes +=
				work_bytes(run_work_at(options, reader->next_chosen - 1));
		if (reader->next_chosen == count_chosen(options))
			return true;
		reader->next_stream = table->streams.count = 0;
		if (!stream_table_add(table, demux, run_work_at(options, reader->next_chosen++)))
			return false;
	}
	if (!stream_table_begin(table, demux, reader->next_stream))
		return false;
	demux->sorted = table->streams.items[reader->next_stream].sorted;
	work = work_of(reader, reader->next_stream++);
	reader->options.version_map = resolution_version_map(&reader->options, work.fragment);
	worker_begin(&reader->worker, work);
	return true;
}

static bool count_tape(struct ledger *ledger, const struct tape *tape)
{
	vec_for_each(step, &tape->steps) {
		ledger->instructions += tape->graph->path_instructions.items[step->path];
		ledger->branches += tape->graph->paths.items[step->path].edge_count;
	}
	vec_for_each(mark, &tape->marks) {
		if (mark->kind != MARK_TIMESTAMP && !ledger_add_mark(ledger, tape->fragment, mark))
			return false;
	}
	return true;
}

static void show_progress(const struct tape_reader *reader)
{
	struct work work = reader->worker.work;
	uint64_t passed_bytes = (reader->next_stream - 1) * work_bytes(work) +
				MIN(reader->worker.demux.offset, work.end) - work.start;

	if (reader->options.progress)
		reader->options.progress(reader->options.progress_context,
					 reader->done_bytes +
						 passed_bytes / reader->table.streams.count,
					 reader->total_bytes);
}

static struct sl_error *end_tape_reader(struct tape_reader *reader)
{
	reader->ended = true;
	return reader->has_restarted ||
			       ledger_close(&reader->worker.ledger, reader->options.recording,
					    reader->options.space) ?
		       NULL :
		       error_no_memory();
}

/* Of the chunk that was just read, from @start on. */
static size_t chunk_bytes(const struct worker *worker, size_t start)
{
	if (!worker->demux.sorted && !worker->options->chosen)
		return worker->demux.offset - start;
	return demux_bytes_of(&worker->demux, worker->work.source);
}

/* Leaves @ret alone if the chunk gave nothing. */
static struct sl_error *play_chunk(struct tape_reader *reader, const struct tape **ret)
{
	struct worker *worker = &reader->worker;
	size_t start = worker->demux.offset;
	struct sl_error *error = resolution_advance(worker, &reader->options, &reader->scout);
	const struct tape *tape = NULL;

	if (!error && worker->open.count && !(tape = tape_to_read(worker, worker->open.items[0])))
		return error_no_memory();
	if (worker->options->work)
		worker->options->work->decoded_bytes += chunk_bytes(worker, start);
	if (error || !tape || (!tape->steps.count && !tape->marks.count && !worker->finished))
		return error;
	*ret = tape;
	return reader->has_restarted || count_tape(&worker->ledger, tape) ? NULL :
									    error_no_memory();
}

bool tape_reader_ends_stream(const struct tape_reader *reader)
{
	return reader->worker.finished;
}

bool tape_reader_is_full(const struct tape_reader *reader)
{
	return worker_cache_is_full(&reader->worker);
}

static struct sl_error *renew_if_full(struct tape_reader *reader)
{
	return tape_reader_is_full(reader) ? worker_empty_cache(&reader->worker) : NULL;
}

struct sl_error *tape_reader_next(struct tape_reader *reader, const struct tape **ret)
{
	struct sl_error *error = renew_if_full(reader);

	*ret = NULL;
	while (!error && !*ret && !reader->ended) {
		if (reader->worker.finished && !begin_next_stream(reader))
			return error_no_memory();
		if (reader->worker.finished)
			return end_tape_reader(reader);
		error = play_chunk(reader, ret);
		show_progress(reader);
	}
	return error;
}

static bool add_to_cursor(struct tape_reader *reader, struct map *index, size_t stream)
{
	uint32_t source = reader->table.streams.items[stream].work.source;
	uint32_t cursor = map_get(index, source, 0);

	if (cursor == MAP_NONE) {
		cursor = (uint32_t)reader->cursors.count;
		if (!vec_push(&reader->cursors, (struct source_cursor){ .source = source }) ||
		    !map_put(index, source, 0, cursor))
			return false;
	}
	reader->cursors_total_bytes += work_bytes(work_of(reader, stream));
	return vec_push(&reader->cursors.items[cursor].streams, stream);
}

struct sl_error *tape_reader_split(struct tape_reader *reader, size_t *cursor_count_ret)
{
	struct map index = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < count_chosen(&reader->options); i++)
		ok = stream_table_add(&reader->table, &reader->worker.demux,
				      run_work_at(&reader->options, i));
	for (size_t i = 0; ok && i < reader->table.streams.count; i++)
		ok = add_to_cursor(reader, &index, i);
	map_deinit(&index);
	*cursor_count_ret = reader->cursors.count;
	if (!ok)
		return error_no_memory();
	return reader->cursors.count ? NULL : end_tape_reader(reader);
}

/* False when memory runs out. */
static bool begin_stream_of(struct tape_reader *reader, struct source_cursor *cursor)
{
	size_t stream = cursor->streams.items[cursor->next_stream++];

	cursor->work = work_of(reader, stream);
	cursor->version_map = resolution_version_map(&reader->options, cursor->work.fragment);
	cursor->offset = cursor->work.start;
	if (cursor->decoder)
		cursor->decoder->is_open = false;
	return stream_table_begin(&reader->table, &reader->worker.demux, stream);
}

/* Gives the worker the cursor's place. */
static void take_up(struct tape_reader *reader, struct source_cursor *cursor)
{
	struct worker *worker = &reader->worker;

	worker->demux.sorted =
		reader->table.streams.items[cursor->streams.items[cursor->next_stream - 1]].sorted;
	reader->options.version_map = cursor->version_map;
	worker_begin(worker, cursor->work);
	if (cursor->is_under_way) {
		worker->demux.offset = cursor->offset;
		worker->demux.frames->id = cursor->trace_id;
		worker->past_end = cursor->is_past_end;
	}
	if (cursor->decoder) {
		cursor->decoder->walker.tape.steps.count =
			cursor->decoder->walker.tape.marks.count = 0;
		if (cursor->decoder->is_open)
			worker->open.items[worker->open.count++] = cursor->decoder;
	}
}

/* Takes the cursor's decoder from the worker, so that its tape outlasts the turns of the others. */
static void put_down(struct tape_reader *reader, struct source_cursor *cursor)
{
	struct worker *worker = &reader->worker;
	double share;

	reader->cursors_done_bytes += worker->demux.offset - cursor->offset;
	cursor->is_under_way = !worker->finished;
	if (worker->finished)
		stream_table_end(&reader->table, cursor->streams.items[cursor->next_stream - 1]);
	cursor->version_map = reader->options.version_map;
	cursor->offset = worker->demux.offset;
	cursor->is_past_end = worker->past_end;
	cursor->trace_id = worker->demux.frames->id;
	if (worker->open.count)
		cursor->decoder = worker->open.items[--worker->open.count];
	share = (double)reader->cursors_done_bytes / (double)(reader->cursors_total_bytes + 1);
	if (reader->options.progress)
		reader->options.progress(reader->options.progress_context,
					 (uint64_t)(MIN(share, 1) * (double)reader->total_bytes),
					 reader->total_bytes);
}

struct sl_error *tape_reader_next_of(struct tape_reader *reader, size_t index,
				     const struct tape **ret)
{
	struct source_cursor *cursor = &reader->cursors.items[index];
	struct sl_error *error = renew_if_full(reader);

	*ret = NULL;
	while (!error && !*ret) {
		if (!cursor->is_under_way && cursor->next_stream == cursor->streams.count)
			return ++reader->ended_cursors == reader->cursors.count ?
				       end_tape_reader(reader) :
				       NULL;
		if (!cursor->is_under_way && !begin_stream_of(reader, cursor))
			return error_no_memory();
		take_up(reader, cursor);
		error = play_chunk(reader, ret);
		put_down(reader, cursor);
	}
	return error;
}

uint64_t tape_reader_generation(const struct tape_reader *reader)
{
	return reader->worker.generation;
}

const struct ledger *tape_reader_ledger(const struct tape_reader *reader)
{
	return &reader->worker.ledger;
}
