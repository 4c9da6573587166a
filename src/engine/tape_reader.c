#include "engine/worker.h"
#include "versions/resolution.h"

/* One source's way through the recording. All share the worker, and so its cache. */
struct source_cursor {
	uint32_t source;
	/* Those that have bytes of the source, and the next of them. */
	VEC(uint32_t) fragments;
	size_t next_fragment;
	/* Where the worker left off, unless it is between fragments. */
	bool is_under_way;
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
	/* The next fragment, and the sources of the current one that are still to come. */
	uint32_t next_fragment;
	struct source_list sources;
	unsigned next_source;
	uint64_t done_bytes, total_bytes;
	bool ended;

	VEC(struct source_cursor) cursors;
	size_t ended_cursors;
	/* A fragment counts once for each of its sources. */
	uint64_t cursors_done_bytes, cursors_total_bytes;
};

struct sl_error *tape_reader_create(const struct run_options *options, struct tape_reader **ret)
{
	struct tape_reader *reader;
	struct sl_error *error;

	if (options->stored)
		return error_create(SL_ERROR_INPUT, "%s", options->recording->no_trace_message);
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return error_no_memory();
	reader->options = *options;
	work_counts_add(options->work, &(struct work_counts){ .passes = 1 });
	vec_for_each(fragment, &options->recording->fragments)
		reader->total_bytes += fragment->size_bytes;
	error = worker_init(&reader->worker, &reader->options, 1);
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
		vec_deinit(&cursor->fragments);
	vec_deinit(&reader->cursors);
	worker_deinit(&reader->worker);
	scout_destroy(reader->scout);
	free(reader);
}

/* False at the end of the recording. */
static bool begin_next_stream(struct tape_reader *reader)
{
	const struct recording *recording = reader->options.recording;
	struct work work;

	while (reader->next_source == reader->sources.count) {
		if (reader->next_fragment)
			reader->done_bytes +=
				recording->fragments.items[reader->next_fragment - 1].size_bytes;
		if (reader->next_fragment == recording->fragments.count)
			return false;
		demux_list_sources(&reader->worker.demux,
				   &recording->fragments.items[reader->next_fragment++],
				   &reader->sources);
		reader->next_source = 0;
	}
	work = (struct work){ .fragment = reader->next_fragment - 1,
			      .source = reader->sources.sources[reader->next_source++] };
	work.end = recording->fragments.items[work.fragment].size_bytes;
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
		if (!ledger_add_mark(ledger, tape->fragment, mark))
			return false;
	}
	return true;
}

static void show_progress(const struct tape_reader *reader)
{
	const struct demux *demux = &reader->worker.demux;
	uint64_t passed_bytes =
		(reader->next_source - 1) * demux->fragment->size_bytes + demux->offset;

	if (reader->options.progress)
		reader->options.progress(reader->options.progress_context,
					 reader->done_bytes + passed_bytes / reader->sources.count,
					 reader->total_bytes);
}

static struct sl_error *end_tape_reader(struct tape_reader *reader)
{
	reader->ended = true;
	return ledger_close(&reader->worker.ledger, reader->options.recording,
			    reader->options.space) ?
		       NULL :
		       error_no_memory();
}

/* Leaves @ret alone if the chunk gave nothing. */
static struct sl_error *play_chunk(struct tape_reader *reader, const struct tape **ret)
{
	struct worker *worker = &reader->worker;
	size_t start = worker->demux.offset;
	struct sl_error *error = resolution_advance(worker, &reader->options, &reader->scout);
	const struct tape *tape = worker->open.count ? &worker->open.items[0]->walker.tape : NULL;

	if (worker->options->work)
		worker->options->work->decoded_bytes += worker->demux.offset - start;
	if (error || !tape || (!tape->steps.count && !tape->marks.count && !worker->finished))
		return error;
	*ret = tape;
	return count_tape(&worker->ledger, tape) ? NULL : error_no_memory();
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
			return end_tape_reader(reader);
		error = play_chunk(reader, ret);
		show_progress(reader);
	}
	return error;
}

static bool add_to_cursor(struct tape_reader *reader, struct map *index, uint32_t source,
			  uint32_t fragment)
{
	uint32_t cursor = map_get(index, source, 0);

	if (cursor == MAP_NONE) {
		cursor = (uint32_t)reader->cursors.count;
		if (!vec_push(&reader->cursors, (struct source_cursor){ .source = source }) ||
		    !map_put(index, source, 0, cursor))
			return false;
	}
	reader->cursors_total_bytes +=
		reader->options.recording->fragments.items[fragment].size_bytes;
	return vec_push(&reader->cursors.items[cursor].fragments, fragment);
}

struct sl_error *tape_reader_split(struct tape_reader *reader, size_t *cursor_count_ret)
{
	const struct recording *recording = reader->options.recording;
	struct map index = { 0 };
	bool ok = true;

	for (uint32_t i = 0; ok && i < recording->fragments.count; i++) {
		struct source_list list;

		demux_list_sources(&reader->worker.demux, &recording->fragments.items[i], &list);
		for (unsigned n = 0; ok && n < list.count; n++)
			ok = add_to_cursor(reader, &index, list.sources[n], i);
	}
	map_deinit(&index);
	*cursor_count_ret = reader->cursors.count;
	if (!ok)
		return error_no_memory();
	return reader->cursors.count ? NULL : end_tape_reader(reader);
}

/* Gives the worker the cursor's place. False at the end of the cursor. */
static bool take_up(struct tape_reader *reader, struct source_cursor *cursor)
{
	struct worker *worker = &reader->worker;
	const struct fragment *fragments = worker->options->recording->fragments.items;

	if (!cursor->is_under_way) {
		if (cursor->next_fragment == cursor->fragments.count)
			return false;
		cursor->work =
			(struct work){ .fragment = cursor->fragments.items[cursor->next_fragment++],
				       .source = cursor->source };
		cursor->work.end = fragments[cursor->work.fragment].size_bytes;
		cursor->version_map =
			resolution_version_map(&reader->options, cursor->work.fragment);
		cursor->offset = 0;
		cursor->trace_id = TRACE_ID_NONE;
		if (cursor->decoder)
			cursor->decoder->is_open = false;
	}
	reader->options.version_map = cursor->version_map;
	worker_begin(worker, cursor->work);
	worker->demux.offset = cursor->offset;
	worker->demux.frames->id = cursor->trace_id;
	if (cursor->decoder) {
		cursor->decoder->walker.tape.steps.count =
			cursor->decoder->walker.tape.marks.count = 0;
		if (cursor->decoder->is_open)
			worker->open.items[worker->open.count++] = cursor->decoder;
	}
	return true;
}

/* Takes the cursor's decoder from the worker, so that its tape outlasts the turns of the others. */
static void put_down(struct tape_reader *reader, struct source_cursor *cursor)
{
	struct worker *worker = &reader->worker;
	double share;

	reader->cursors_done_bytes += worker->demux.offset - cursor->offset;
	cursor->is_under_way = !worker->finished;
	cursor->version_map = reader->options.version_map;
	cursor->offset = worker->demux.offset;
	cursor->trace_id = worker->demux.frames->id;
	if (worker->open.count)
		cursor->decoder = worker->open.items[--worker->open.count];
	share = (double)reader->cursors_done_bytes / (double)(reader->cursors_total_bytes + 1);
	if (reader->options.progress)
		reader->options.progress(reader->options.progress_context,
					 (uint64_t)(share * (double)reader->total_bytes),
					 reader->total_bytes);
}

struct sl_error *tape_reader_next_of(struct tape_reader *reader, size_t index,
				     const struct tape **ret)
{
	struct source_cursor *cursor = &reader->cursors.items[index];
	struct sl_error *error = renew_if_full(reader);

	*ret = NULL;
	while (!error && !*ret) {
		if (!take_up(reader, cursor))
			return ++reader->ended_cursors == reader->cursors.count ?
				       end_tape_reader(reader) :
				       NULL;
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
