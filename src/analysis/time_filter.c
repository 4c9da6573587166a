#include "analysis/time_filter.h"

#include "engine/rows.h"

/* All zeros but for @splits, a mask of enum tally_split, is empty. */
struct picks {
	unsigned splits;
	struct rows rows;
	/* By the replay's index of a block: the row that it last went to, plus 1. */
	VEC(uint32_t) last_rows;
};

/* One run of a block. @index is the replay's. */
struct pick {
	const struct block *block;
	uint32_t index;
	bool taken;
	const struct thread *thread;
	int32_t cpu;
	uint64_t fine_cycles;
};

static NOINLINE bool find_row(struct picks *picks, const struct pick *pick)
{
	uint32_t row = rows_find(&picks->rows, pick->block, pick->thread, pick->cpu);

	if (!vec_extend(&picks->last_rows, (size_t)pick->index + 1))
		return false;
	picks->last_rows.items[pick->index] = row + 1;
	return row != MAP_NONE;
}

static bool picks_add(struct picks *picks, struct pick pick)
{
	uint32_t last =
		pick.index < picks->last_rows.count ? picks->last_rows.items[pick.index] : 0;
	struct tally_row *row = last ? &picks->rows.list.items[last - 1] : NULL;

	pick.thread = picks->splits & TALLY_BY_THREAD ? pick.thread : NULL;
	pick.cpu = picks->splits & TALLY_BY_CPU ? pick.cpu : ID_UNKNOWN;
	if (unlikely(!row || row->thread != pick.thread || row->cpu != pick.cpu)) {
		if (!find_row(picks, &pick))
			return false;
		last = picks->last_rows.items[pick.index];
		row = &picks->rows.list.items[last - 1];
	}
	row->count++;
	row->taken += pick.taken;
	rows_add_cycles(&picks->rows, last - 1, pick.fine_cycles);
	return true;
}

/* Moves the rows to @tally, and leaves its ledger alone. */
static bool picks_finish(struct picks *picks, struct tally *tally)
{
	struct ledger ledger = tally->ledger;
	bool ok = rows_finish(&picks->rows, tally);

	tally->ledger = ledger;
	return ok;
}

static void picks_deinit(struct picks *picks)
{
	rows_deinit(&picks->rows);
	vec_deinit(&picks->last_rows);
}

/* @thread is who runs on the passage's source. */
static bool pick_passage(struct picks *picks, struct spans *spans, const struct passage *passage,
			 const struct thread **thread)
{
	for (const struct moment *moment = passage->moments;
	     moment < passage->moments + passage->count; moment++) {
		const struct mark *mark = moment_mark(passage, moment);
		const struct block *block = moment_block(passage, moment);

		if (mark && mark->kind == MARK_CONTEXT)
			*thread = mark->context.thread;
		if (!mark && spans_admit(spans, moment->time, block->instructions) &&
		    !picks_add(picks, (struct pick){ block, EDGE_BLOCK(moment->edge),
						     EDGE_TAKEN(moment->edge), *thread,
						     passage->source->cpu, moment->fine_cycles }))
			return false;
	}
	return true;
}

struct sl_error *tally_spans(const struct run_options *run, unsigned splits, struct spans *spans,
			     struct tally *ret)
{
	struct picks picks = { .splits = splits };
	const struct thread *thread = NULL;
	const struct passage *passage;
	struct replay *replay = NULL;
	struct sl_error *error = replay_create(run, REPLAY_BY_FRAGMENT, &replay);

	*ret = (struct tally){ 0 };
	while (!error && !(error = replay_next(replay, &passage)) && passage)
		if (!pick_passage(&picks, spans, passage, &thread))
			error = error_no_memory();
	if (!error)
		error = picks_finish(&picks, ret) ? spans_ledger(spans, replay, &ret->ledger) :
						    error_no_memory();
	replay_destroy(replay);
	picks_deinit(&picks);
	return error;
}
