/*
 * The consumer that counts a whole recording. Each lane sums up all its parts, but keeps those of
 * a fragment that is cut in a lot of their own, which is dropped if one of its seams fails.
 */
#include "engine/counter.h"
#include "engine/driver.h"

#define NOT_CUT UINT32_MAX

struct lot {
	uint32_t fragment;
	struct rows rows;
	struct ledger ledger;
};

struct tally_lane {
	struct counter counter;
	/* The lot that the counter adds to, which has its rows meanwhile. */
	struct lot lot;
	/* That of the fragments that are not cut, while it is not the one above. */
	struct lot uncut;
	VEC(struct lot) lots;
};

struct tally_job {
	const struct recording *recording;
	unsigned splits;
	/* For the last counts of each lot, and for joining the lots. */
	row_source last_rows;
	/* By fragment. */
	bool *is_void;
	struct rows rows;
	struct tally *tally;
};

static void lot_deinit(struct lot *lot)
{
	rows_deinit(&lot->rows);
	ledger_deinit(&lot->ledger);
}

static bool change_lot(struct tally_lane *lane, uint32_t fragment, row_source row_for)
{
	if (!counter_flush(&lane->counter, row_for))
		return false;
	lane->lot.rows = lane->counter.rows;
	if (lane->lot.fragment == NOT_CUT) {
		lane->uncut = lane->lot;
	} else if (!vec_push(&lane->lots, lane->lot)) {
		return false;
	}
	lane->lot = (struct lot){ .fragment = fragment };
	if (fragment == NOT_CUT) {
		lane->lot = lane->uncut;
		lane->uncut = (struct lot){ .fragment = NOT_CUT };
	}
	lane->counter.rows = lane->lot.rows;
	return true;
}

static struct sl_error *begin_part(void *context, void *state, const struct part *part)
{
	const struct tally_job *job = context;
	struct tally_lane *lane = state;
	uint32_t fragment = part->is_tentative ? part->work.fragment : NOT_CUT;

	if (!lane->counter.recording) {
		lane->counter.recording = job->recording;
		lane->counter.splits = job->splits;
		lane->counter.ledger = &lane->lot.ledger;
		lane->counter.cpu = ID_UNKNOWN;
		lane->lot.fragment = lane->uncut.fragment = NOT_CUT;
	}
	return fragment == lane->lot.fragment || change_lot(lane, fragment, job->last_rows) ?
		       NULL :
		       error_no_memory();
}

static struct sl_error *count_tape(void *context, void *state, const struct tape *tape)
{
	struct tally_lane *lane = state;

	(void)context;
	return counter_read(&lane->counter, tape) ? NULL : error_no_memory();
}

static struct sl_error *end_source(void *context, void *state, const struct trace_source *source,
				   bool ends_stream)
{
	struct tally_lane *lane = state;

	(void)context;
	(void)ends_stream;
	counter_end_stream(&lane->counter, source);
	return NULL;
}

static struct sl_error *forget_graph(void *context, void *state)
{
	struct tally_lane *lane = state;

	(void)context;
	return counter_flush(&lane->counter, rows_find) ? NULL : error_no_memory();
}

static struct sl_error *end_lane(void *context, void *state)
{
	const struct tally_job *job = context;

	return change_lot(state, 0, job->last_rows) ? NULL : error_no_memory();
}

static void void_fragment(void *context, uint32_t fragment)
{
	struct tally_job *job = context;

	job->is_void[fragment] = true;
}

static bool join_lot(struct tally_job *job, struct lot *lot)
{
	if (!job->rows.list.count) {
		struct rows empty = job->rows;

		job->rows = lot->rows;
		lot->rows = empty;
	}
	return rows_merge(&job->rows, &lot->rows, job->last_rows) &&
	       ledger_merge(&job->tally->ledger, &lot->ledger);
}

static struct sl_error *join_lane(void *context, void *state)
{
	struct tally_job *job = context;
	struct tally_lane *lane = state;
	bool ok = join_lot(job, &lane->uncut) && jumps_finish(&lane->counter.jumps, job->tally);

	vec_for_each(lot, &lane->lots)
		ok = ok && (job->is_void[lot->fragment] || join_lot(job, lot));
	return ok ? NULL : error_no_memory();
}

static void deinit_lane(void *context, void *state)
{
	struct tally_lane *lane = state;

	(void)context;
	vec_for_each(lot, &lane->lots)
		lot_deinit(lot);
	vec_deinit(&lane->lots);
	lot_deinit(&lane->uncut);
	ledger_deinit(&lane->lot.ledger);
	counter_deinit(&lane->counter);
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

struct sl_error *run_tally(const struct run_options *options, unsigned splits, struct tally *ret)
{
	const struct consumer consumer = {
		.economies = TAPE_NO_TIMESTAMPS | TAPE_FOR_COUNTING,
		/* A seam would part a branch from its target. */
		.cuts_fragments = !(splits & TALLY_JUMPS),
		.lane_bytes = sizeof(struct tally_lane),
		.begin_part = begin_part,
		.tape = count_tape,
		.end_source = end_source,
		.forget_graph = forget_graph,
		.end_lane = end_lane,
		.void_fragment = void_fragment,
		.join_lane = join_lane,
		.deinit_lane = deinit_lane,
	};
	struct tally_job job = { options->recording, splits, rows_append, .tally = ret };
	struct drive drive = { .consumer = &consumer, .context = &job };
	struct sl_error *error;

	*ret = (struct tally){ 0 };
	if (options->stored)
		return copy_stored(options, splits, ret);
	vec_for_each(source, &options->recording->sources) {
		if (source_counts_cycles(source))
			job.last_rows = rows_find;
	}
	job.is_void = calloc(options->recording->fragments.count + 1, sizeof(bool));
	error = job.is_void ? driver_run(options, &drive) : error_no_memory();
	if (!error && !(rows_finish(&job.rows, ret) && ledger_merge(&ret->ledger, &drive.ledger) &&
			ledger_close(&ret->ledger, options->recording, options->space)))
		error = error_no_memory();
	ledger_deinit(&drive.ledger);
	rows_deinit(&job.rows);
	free(job.is_void);
	return error;
}

void tally_deinit(struct tally *tally)
{
	vec_deinit(&tally->rows);
	vec_deinit(&tally->jumps);
	ledger_deinit(&tally->ledger);
}
