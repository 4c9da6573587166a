/*
 * The consumer that counts a whole recording. Each lane sums up all its parts, but keeps those of
 * a fragment that is cut in a lot of their own, which is dropped if one of its seams fails.
 */
#include "engine/counter.h"
#include "engine/driver.h"
#include "engine/partial_tally.h"

struct lot {
	uint32_t fragment;
	struct rows rows;
	struct ledger ledger;
};

struct account {
	struct counter counter;
	struct ledger ledger;
};

struct tally_lane {
	/* For the fragments that are not cut; for the last that is, @fragment; the one in use. */
	struct account whole, cut, *current;
	uint32_t fragment;
	/* The earlier ones that were cut. */
	VEC(struct lot) lots;
};

struct tally_job {
	const struct recording *recording;
	unsigned splits;
	/* For the last counts of each lot, and for joining the lots. */
	row_source last_rows;
	/* By fragment. */
	bool *is_void;
	/* It takes in the counts of the others, where it can. */
	struct account *first;
	struct rows rows;
	struct tally *tally;
};

static void account_init(struct account *account, const struct tally_job *job)
{
	account->counter = (struct counter){ job->recording, job->splits, &account->ledger,
					     .cpu = ID_UNKNOWN };
}

static bool put_lot_aside(struct tally_lane *lane, row_source row_for)
{
	struct account *cut = &lane->cut;

	if (!counter_flush(&cut->counter, row_for) ||
	    !vec_push(&lane->lots, (struct lot){ lane->fragment, cut->counter.rows, cut->ledger }))
		return false;
	cut->counter.rows = (struct rows){ 0 };
	cut->ledger = (struct ledger){ 0 };
	return true;
}

static struct sl_error *begin_part(void *context, void *state, const struct part *part)
{
	const struct tally_job *job = context;
	struct tally_lane *lane = state;

	if (!lane->current) {
		account_init(&lane->whole, job);
		account_init(&lane->cut, job);
	}
	lane->current = part->is_tentative ? &lane->cut : &lane->whole;
	if (!part->is_tentative || part->work.fragment == lane->fragment)
		return NULL;
	if (lane->cut.counter.graph && !put_lot_aside(lane, job->last_rows))
		return error_no_memory();
	lane->fragment = part->work.fragment;
	return NULL;
}

static struct sl_error *count_tape(UNUSED void *context, void *state, const struct tape *tape)
{
	struct tally_lane *lane = state;

	return counter_read(&lane->current->counter, tape) ? NULL : error_no_memory();
}

static struct sl_error *end_source(UNUSED void *context, void *state,
				   const struct trace_source *source, UNUSED bool ends_stream)
{
	struct tally_lane *lane = state;

	counter_end_stream(&lane->current->counter, source);
	return NULL;
}

static struct sl_error *forget_graph(UNUSED void *context, void *state)
{
	struct tally_lane *lane = state;

	return counter_flush(&lane->whole.counter, rows_find) &&
			       counter_flush(&lane->cut.counter, rows_find) ?
		       NULL :
		       error_no_memory();
}

static void void_fragment(void *context, uint32_t fragment)
{
	struct tally_job *job = context;

	job->is_void[fragment] = true;
}

static bool add_rows(struct tally_job *job, struct rows *rows, const struct ledger *ledger)
{
	if (!job->rows.list.count) {
		struct rows empty = job->rows;

		job->rows = *rows;
		*rows = empty;
	}
	return rows_merge(&job->rows, rows, job->last_rows) &&
	       ledger_merge(&job->tally->ledger, ledger);
}

static bool close_account(struct tally_job *job, struct account *account)
{
	return counter_flush(&account->counter, job->last_rows) &&
	       add_rows(job, &account->counter.rows, &account->ledger) &&
	       jumps_finish(&account->counter.jumps, job->tally);
}

static bool join_account(struct tally_job *job, struct account *account)
{
	if (!account->counter.graph)
		return true;
	if (job->first)
		return counter_absorb(&job->first->counter, &account->counter) &&
		       close_account(job, account);
	job->first = account;
	return true;
}

static struct sl_error *join_lane(void *context, void *state)
{
	struct tally_job *job = context;
	struct tally_lane *lane = state;
	bool ok = join_account(job, &lane->whole) &&
		  (job->is_void[lane->fragment] || join_account(job, &lane->cut));

	vec_for_each(lot, &lane->lots)
		ok = ok && (job->is_void[lot->fragment] || add_rows(job, &lot->rows, &lot->ledger));
	return ok ? NULL : error_no_memory();
}

static struct sl_error *finish(void *context)
{
	struct tally_job *job = context;

	return !job->first || close_account(job, job->first) ? NULL : error_no_memory();
}

static void deinit_lane(UNUSED void *context, void *state)
{
	struct tally_lane *lane = state;

	vec_for_each(lot, &lane->lots) {
		rows_deinit(&lot->rows);
		ledger_deinit(&lot->ledger);
	}
	vec_deinit(&lane->lots);
	ledger_deinit(&lane->whole.ledger);
	ledger_deinit(&lane->cut.ledger);
	counter_deinit(&lane->whole.counter);
	counter_deinit(&lane->cut.counter);
}

static struct sl_error *copy_stored(const struct run_options *options, unsigned splits,
				    struct tally *ret)
{
	const struct tally *stored = options->stored;
	bool ok;

	if (splits & ~TALLY_JUMPS)
		return error_create(SL_ERROR_INPUT, "%s", options->recording->no_trace_message);
	ok = ledger_merge(&ret->ledger, &stored->ledger);
	vec_for_each(row, &stored->rows)
		ok = ok && vec_push(&ret->rows, *row);
	vec_for_each(jump, &stored->jumps)
		ok = ok && vec_push(&ret->jumps, *jump);
	return ok ? NULL : error_no_memory();
}

static struct sl_error *count(const struct run_options *options, struct tally_job *job)
{
	const struct consumer consumer = {
		.economies = TAPE_NO_TIMESTAMPS | TAPE_FOR_COUNTING,
		/* A seam would part a branch from its target. */
		.cuts_fragments = !(job->splits & TALLY_JUMPS),
		.lane_bytes = sizeof(struct tally_lane),
		.begin_part = begin_part,
		.tape = count_tape,
		.end_source = end_source,
		.forget_graph = forget_graph,
		.void_fragment = void_fragment,
		.join_lane = join_lane,
		.finish = finish,
		.deinit_lane = deinit_lane,
	};
	struct drive drive = { .consumer = &consumer,
			       .context = job,
			       .chosen = options->chosen,
			       .chosen_count = options->chosen_count };
	struct sl_error *error;

	job->recording = options->recording;
	job->last_rows = rows_append;
	vec_for_each(source, &options->recording->sources) {
		if (source_counts_cycles(source))
			job->last_rows = rows_find;
	}
	job->is_void = calloc(options->recording->fragments.count + 1, sizeof(bool));
	error = job->is_void ? driver_run(options, &drive) : error_no_memory();
	if (!error && !ledger_merge(&job->tally->ledger, &drive.ledger))
		error = error_no_memory();
	ledger_deinit(&drive.ledger);
	free(job->is_void);
	return error;
}

struct sl_error *run_tally(const struct run_options *options, unsigned splits, struct tally *ret)
{
	struct tally_job job = { .splits = splits, .tally = ret };
	struct sl_error *error;

	*ret = (struct tally){ 0 };
	if (options->stored)
		return copy_stored(options, splits, ret);
	error = count(options, &job);
	if (!error && !(rows_finish(&job.rows, ret) &&
			ledger_close(&ret->ledger, options->recording, options->space)))
		error = error_no_memory();
	rows_deinit(&job.rows);
	return error;
}

struct sl_error *tally_chosen(const struct run_options *options, unsigned splits, struct rows *rows,
			      struct ledger *ledger)
{
	struct tally tally = { 0 };
	struct tally_job job = { .splits = splits, .tally = &tally };
	struct sl_error *error = count(options, &job);

	vec_for_each(row, &job.rows.list) {
		ledger->instructions += row->count * row->block.instructions;
		ledger->branches += row->count;
	}
	if (!error &&
	    !(rows_merge(rows, &job.rows, rows_find) && ledger_merge(ledger, &tally.ledger)))
		error = error_no_memory();
	rows_deinit(&job.rows);
	tally_deinit(&tally);
	return error;
}

void tally_deinit(struct tally *tally)
{
	vec_deinit(&tally->rows);
	vec_deinit(&tally->jumps);
	ledger_deinit(&tally->ledger);
}
