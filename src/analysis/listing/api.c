/* A whole listing has row readers of its own. One that starts at an end has a cursor that seeks. */
#include "analysis/events/cursor.h"
#include "analysis/listing/scheduler.h"
#include "analysis/span_reader.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"
#include "base/threads.h"

/* Less than either of these is not worth a thread. */
#define ROWS_PER_THREAD 32768
#define BYTES_PER_THREAD 16384

/* What lasts only while the rows are made. */
struct lister {
	struct sl_recording *handle;
	struct sl_listing_options options;
	struct sl_listing *result;
	/* It holds the contexts and the locations, even where it gives no rows. */
	struct sl_cursor *cursor;
	pthread_mutex_t lock;
	struct state_selection selection;
	struct row_table table;
	struct chunk_pool pool;
	struct code_reader code_reader;
	struct row_setup setup;
	struct schedule schedule;

	/* For a cursor: how many more rows are wanted, and what it has yet to give. */
	uint64_t left;
	struct sl_batch batch;
	struct row_mirror mirror;
};

static unsigned count_threads(const struct run_options *run, uint64_t rows)
{
	uint64_t threads =
		MIN(run->threads ? run->threads : threads_available(), SL_LISTING_THREADS);
	uint64_t total_bytes = 0;

	vec_for_each(fragment, &run->recording->fragments)
		total_bytes += fragment->size_bytes;
	return (unsigned)MIN(threads,
			     MIN(rows / ROWS_PER_THREAD, total_bytes / BYTES_PER_THREAD) + 1);
}

static struct sl_error *fill_from_reader(void *reader, size_t input, struct chunk *chunk,
					 bool *ended_ret)
{
	return row_reader_fill(reader, input, chunk, ended_ret);
}

static struct sl_error *read_all(struct lister *lister, struct row_counts *ret)
{
	struct schedule *schedule = &lister->schedule;
	struct row_reader *reader = NULL;
	struct sl_error *error = row_reader_create(&lister->setup, true, &reader);

	if (error)
		return error;
	schedule->fill = fill_from_reader;
	schedule->context = reader;
	schedule->input_count = reader->inputs.count;
	error = schedule_run(schedule);
	if (!error && !schedule->stopped) {
		/* Only the tape reader has the gaps that are on no tape. */
		if (!ledger_copy(tape_reader_ledger(reader->tapes), &ret->all) ||
		    !ledger_merge(&ret->within, &reader->counts.within))
			error = error_no_memory();
		ret->all.unattributed_cycles = reader->counts.all.unattributed_cycles;
		ret->untimed_instructions = reader->counts.untimed_instructions;
	}
	row_reader_destroy(reader);
	return error;
}

static struct sl_error *read_pieces(struct lister *lister, struct row_counts *ret)
{
	const struct run_options *run = &lister->setup.run;
	struct sl_error *error = schedule_run(&lister->schedule);

	if (error || lister->schedule.stopped)
		return error;
	return row_counts_add(ret, row_pieces_counts(lister->schedule.pieces)) &&
			       ledger_close(&ret->all, run->recording, run->space) ?
		       NULL :
		       error_no_memory();
}

static struct sl_error *list_all(struct lister *lister)
{
	struct row_setup *setup = &lister->setup;
	struct schedule *schedule = &lister->schedule;
	struct spans spans = *setup->events.spans;
	struct chosen_trace chosen = { 0 };
	struct row_counts counts = { 0 };
	bool skips = false;
	struct sl_error *error =
		setup->events.selection ? NULL : spans_choose(&setup->run, &spans, &chosen, &skips);

	if (skips)
		setup->run = chosen_trace_options(&chosen, &setup->run);
	setup->merges = trace_clock_of(setup->run.recording, NULL) != TRACE_CLOCK_NONE &&
			setup->run.recording->sources.count > 1;
	schedule->threads = count_threads(&setup->run, UINT64_MAX);
	if (!error)
		error = row_pieces_create(setup, schedule->threads, &schedule->pieces);
	if (!error)
		error = (schedule->pieces ? read_pieces : read_all)(lister, &counts);
	spans.untimed_instructions = counts.untimed_instructions;
	if (!error && !schedule->stopped)
		error = spans_add_untimed(&spans, &counts.all) &&
					(!skips || ledger_narrow(&counts.all, &counts.within,
								 chosen.size_bytes)) ?
				result_ledger(result_arena(lister->result), setup->run.recording,
					      &counts.all, &lister->result->ledger) :
				error_no_memory();
	row_pieces_destroy(schedule->pieces);
	row_counts_deinit(&counts);
	chosen_trace_deinit(&chosen);
	return error;
}

static struct sl_error *fill_from_cursor(void *context, UNUSED size_t input, struct chunk *chunk,
					 bool *ended_ret)
{
	struct lister *lister = context;
	struct sl_batch *batch = &lister->batch;

	for (; lister->left && chunk->count < CHUNK_ROWS; lister->left--, batch->event_count--) {
		if (!batch->event_count) {
			const struct sl_batch *next;
			struct sl_error *error =
				(lister->options.reverse ? sl_cursor_previous :
							   sl_cursor_next)(lister->cursor, &next);

			if (error || !next) {
				*ended_ret = true;
				return error;
			}
			*batch = *next;
		}
		if (!row_of_event(&lister->mirror, *batch->events++, &chunk->rows[chunk->count++]))
			return error_no_memory();
	}
	*ended_ret = !lister->left;
	return NULL;
}

/* Leaves @cursor before the last @count of the events that come before it. */
static struct sl_error *go_back(struct sl_cursor *cursor, uint64_t count)
{
	const struct sl_batch *batch;
	struct sl_position position;
	struct sl_error *error;

	while (!(error = sl_cursor_previous(cursor, &batch)) && batch && batch->event_count < count)
		count -= batch->event_count;
	if (error || !batch || !count)
		return error;
	error = sl_cursor_tell(cursor, batch->events[count - 1], &position);
	if (!error)
		sl_cursor_seek(cursor, position);
	return error;
}

/* A cursor that has sought decodes no more than it has to. */
static struct sl_error *list_some(struct lister *lister)
{
	const struct sl_listing_options *options = &lister->options;
	struct sl_cursor *cursor = lister->cursor;
	struct schedule *schedule = &lister->schedule;
	struct sl_error *error = lister->setup.events.selection ? cursor_never_skip(cursor) : NULL;

	lister->left = MIN(options->last ? *options->last : UINT64_MAX,
			   options->top ? *options->top : UINT64_MAX);
	sl_cursor_seek(cursor, options->last || options->reverse ?
				       (struct sl_position)SL_POSITION_END :
				       (struct sl_position){ 0 });
	if (!error && options->last && !options->reverse)
		error = go_back(cursor, *options->last);
	schedule->threads = count_threads(&lister->setup.run, lister->left);
	schedule->fill = fill_from_cursor;
	schedule->context = lister;
	schedule->input_count = 1;
	if (!error)
		error = schedule_run(schedule);
	return error || schedule->stopped ? error :
					    cursor_account(cursor, result_arena(lister->result),
							   &lister->result->ledger);
}

static struct sl_error *list(struct lister *lister)
{
	const struct sl_listing_options *options = &lister->options;
	struct events *events = cursor_events(lister->cursor);
	struct sl_recording *handle = lister->handle;
	struct sl_error *error =
		options->contexts ? state_selection_find(&handle->run, handle->debug, false,
							 options->contexts, &lister->selection) :
				    NULL;

	events->interned->lock = &lister->lock;
	events->selection = options->contexts ? &lister->selection : NULL;
	events->ranges.flags_isa = true;
	events->ranges.keeps_blocks =
		!options->branches && (options->details & SL_DETAIL_INSTRUCTIONS);
	lister->table.interned = events->interned;
	lister->mirror.table = &lister->table;
	lister->code_reader = (struct code_reader){ .interned = events->interned,
						    .details = options->details,
						    .are_branches = options->branches,
						    .sources.store = handle->store };
	lister->setup = (struct row_setup){ .run = handle->run,
					    .events = *events,
					    .table = &lister->table,
					    .pool = &lister->pool };
	lister->schedule = (struct schedule){ .options = options,
					      .setup = &lister->setup,
					      .code_reader = &lister->code_reader };
	if (!error)
		error = options->last || options->reverse || options->top ? list_some(lister) :
									    list_all(lister);
	events->interned->lock = NULL;
	events->selection = NULL;
	state_selection_deinit(&lister->selection);
	row_mirror_deinit(&lister->mirror);
	row_table_deinit(&lister->table);
	work_counts_add(
		handle->run.work,
		&(struct work_counts){ .pending_bytes = chunk_pool_size_bytes(&lister->pool) });
	chunk_pool_deinit(&lister->pool);
	code_reader_deinit(&lister->code_reader);
	pthread_mutex_destroy(&lister->lock);
	return vfs_check(handle->recording.vfs, error);
}

struct sl_error *sl_listing_create(struct sl_recording *recording,
				   const struct sl_listing_options *given, struct sl_listing **ret)
{
	struct lister lister = { .handle = recording,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .pool.lock = PTHREAD_MUTEX_INITIALIZER };
	const struct sl_listing_options *options = &lister.options;
	struct sl_error *error = options_read(given, sizeof(lister.options), &lister.options);

	if (error)
		return error;
	if (!options->format || !options->write)
		return error_create(SL_ERROR_USAGE,
				    "a listing needs its format and write callbacks");
	lister.result = result_create(sizeof(*lister.result));
	if (!lister.result)
		return error_no_memory();
	error = sl_cursor_create(
		recording,
		&(struct sl_cursor_options){ .size = sizeof(struct sl_cursor_options),
					     .branches = options->branches,
					     .filter = options->filter,
					     .time = options->time },
		&lister.cursor);
	if (!error)
		error = list(&lister);
	sl_cursor_destroy(lister.cursor);
	return result_hand_over(lister.result, error, ret);
}

void sl_listing_destroy(struct sl_listing *listing)
{
	result_destroy(listing);
}

const struct sl_event *sl_listing_event(const struct sl_listing_part *part,
					const struct sl_listing_row *row)
{
	struct formatting *formatting = (struct formatting *)part;

	row_to_event(&formatting->mirror, row, &formatting->event);
	return &formatting->event;
}

struct sl_error *sl_listing_code(const struct sl_listing_part *part,
				 const struct sl_listing_row *row,
				 const struct sl_listing_code **ret)
{
	struct formatting *formatting = (struct formatting *)part;

	*ret = &formatting->code.code;
	return row_code_read(formatting->code_reader, &formatting->mirror, row, &formatting->code);
}
