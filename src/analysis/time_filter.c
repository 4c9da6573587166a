#include "analysis/time_filter.h"

#include "analysis/span_reader.h"
#include "engine/partial_tally.h"

/* All zeros but for @splits, a mask of enum tally_split, is empty. */
struct time_filter {
	unsigned splits;
	struct rows rows;
	/* By the timed reader's index of a block: the row that it last went to, plus 1. */
	VEC(uint32_t) last_rows;
};

/* One run of a block. @index is the timed reader's. */
struct block_run {
	const struct block *block;
	uint32_t index;
	bool taken;
	const struct thread *thread;
	int32_t cpu;
	uint64_t fine_cycles;
};

static NOINLINE bool find_row(struct time_filter *filter, const struct block_run *ran)
{
	uint32_t row = rows_find(&filter->rows, ran->block, ran->thread, ran->cpu);

	if (!vec_extend(&filter->last_rows, (size_t)ran->index + 1))
		return false;
	filter->last_rows.items[ran->index] = row + 1;
	return row != MAP_NONE;
}

static bool time_filter_add(struct time_filter *filter, struct block_run ran)
{
	uint32_t last =
		ran.index < filter->last_rows.count ? filter->last_rows.items[ran.index] : 0;
	struct tally_row *row = last ? &filter->rows.list.items[last - 1] : NULL;

	ran.thread = filter->splits & TALLY_BY_THREAD ? ran.thread : NULL;
	ran.cpu = filter->splits & TALLY_BY_CPU ? ran.cpu : ID_UNKNOWN;
	if (unlikely(!row || row->thread != ran.thread || row->cpu != ran.cpu)) {
		if (!find_row(filter, &ran))
			return false;
		last = filter->last_rows.items[ran.index];
		row = &filter->rows.list.items[last - 1];
	}
	row->count++;
	row->taken += ran.taken;
	rows_add_cycles(&filter->rows, last - 1, ran.fine_cycles);
	return true;
}

/* Moves the rows to @tally, and leaves its ledger alone. */
static bool time_filter_finish(struct time_filter *filter, struct tally *tally)
{
	struct ledger ledger = tally->ledger;
	bool ok = rows_finish(&filter->rows, tally);

	tally->ledger = ledger;
	return ok;
}

static void time_filter_deinit(struct time_filter *filter)
{
	rows_deinit(&filter->rows);
	vec_deinit(&filter->last_rows);
}

/* @thread is who runs on the batch's source. */
static bool filter_batch(struct time_filter *filter, struct spans *spans,
			 const struct timed_batch *batch, const struct thread **thread)
{
	for (const struct timed_block *timed = batch->timed_blocks;
	     timed < batch->timed_blocks + batch->count; timed++) {
		const struct mark *mark = timed_batch_mark(batch, timed);
		const struct block *block = timed_batch_block(batch, timed);

		if (mark && mark->kind == MARK_CONTEXT)
			*thread = mark->context.thread;
		if (!mark && spans_admit(spans, timed->time, block->instructions) &&
		    !time_filter_add(filter,
				     (struct block_run){ block, EDGE_BLOCK(timed->edge),
							 EDGE_TAKEN(timed->edge), *thread,
							 batch->source->cpu, timed->fine_cycles }))
			return false;
	}
	return true;
}

/* A fragment that is all within a span needs no times, and is counted as fast as any. */
static struct sl_error *count_inner(struct time_filter *filter, const struct run_options *run,
				    struct span_reader *reader)
{
	struct run_options options = *run;

	options.chosen = reader->inner.items;
	options.chosen_count = reader->inner.count;
	return tally_chosen(&options, filter->splits, &filter->rows, &reader->inner_ledger);
}

struct sl_error *tally_spans(const struct run_options *run, unsigned splits, struct spans *spans,
			     struct tally *ret)
{
	struct time_filter filter = { .splits = splits };
	const struct thread *thread = NULL;
	const struct timed_batch *batch;
	struct span_reader reader;
	struct sl_error *error = span_reader_init(&reader, run, spans, READ_BY_FRAGMENT, true);

	*ret = (struct tally){ 0 };
	while (!error && !(error = span_reader_next(&reader, &batch)) && batch)
		if (!filter_batch(&filter, spans, batch, &thread))
			error = error_no_memory();
	if (!error && reader.inner.count)
		error = count_inner(&filter, run, &reader);
	if (!error)
		error = time_filter_finish(&filter, ret) ?
				span_reader_ledger(&reader, &ret->ledger) :
				error_no_memory();
	span_reader_deinit(&reader);
	time_filter_deinit(&filter);
	return error;
}
