#include "analysis/time_filter.h"

#include "analysis/span_reader.h"
#include "engine/partial_tally.h"

struct edge_sum {
	uint64_t count, untimed;
	fine_cycles_t fine_cycles;
};

/* All zeros but for @splits, a mask of enum tally_split, is empty. */
struct time_filter {
	unsigned splits;
	struct rows rows;
	/* Who runs in the stream at hand; NULL unless rows are split by thread. */
	const struct thread *thread;
	/* By the timed reader's edges: what it has run that is in no row yet. And which those are.
	 */
	VEC(struct edge_sum) sums;
	VEC(uint32_t) edges;
};

static bool move_to_rows(struct time_filter *filter, const struct timed_batch *batch)
{
	int32_t cpu = filter->splits & TALLY_BY_CPU ? batch->source->cpu : ID_UNKNOWN;

	vec_for_each(edge, &filter->edges) {
		struct edge_sum *sum = &filter->sums.items[*edge];
		uint32_t row = rows_find(&filter->rows, &batch->blocks[EDGE_BLOCK(*edge)],
					 filter->thread, cpu);

		if (row == MAP_NONE)
			return false;
		filter->rows.list.items[row].count += sum->count;
		filter->rows.list.items[row].taken += EDGE_TAKEN(*edge) ? sum->count : 0;
		filter->rows.list.items[row].untimed += sum->untimed;
		rows_add_cycles(&filter->rows, row, sum->fine_cycles);
		*sum = (struct edge_sum){ 0 };
	}
	filter->edges.count = 0;
	return true;
}

static bool take_mark(struct time_filter *filter, const struct timed_batch *batch,
		      const struct mark *mark)
{
	if (mark->kind != MARK_CONTEXT || !(filter->splits & TALLY_BY_THREAD) ||
	    mark->context.thread == filter->thread)
		return true;
	if (!move_to_rows(filter, batch))
		return false;
	filter->thread = mark->context.thread;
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
	vec_deinit(&filter->sums);
	vec_deinit(&filter->edges);
}

static bool filter_batch(struct time_filter *filter, struct spans *spans,
			 const struct timed_batch *batch)
{
	const struct timed_block *end = batch->timed_blocks + batch->count;
	struct span hint = SPAN_NONE;

	if (!vec_extend(&filter->sums, EDGE(batch->block_count, false)) ||
	    !vec_reserve(&filter->edges, batch->count))
		return false;
	for (const struct timed_block *timed = batch->timed_blocks; timed < end; timed++) {
		struct edge_sum *sum = &filter->sums.items[timed->edge];

		if (unlikely(!timed->edge)) {
			if (!take_mark(filter, batch, timed_batch_mark(batch, timed)))
				return false;
		} else if (likely(spans_hold_near(spans, timed->time, &hint)) ||
			   spans_admit(spans, timed->time,
				       timed_batch_block(batch, timed)->instructions)) {
			if (unlikely(!sum->count++))
				filter->edges.items[filter->edges.count++] = timed->edge;
			sum->fine_cycles += timed->fine_cycles;
			sum->untimed += !timed->fine_cycles;
		}
	}
	return !batch->ends || move_to_rows(filter, batch);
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
	const struct timed_batch *batch;
	struct span_reader reader;
	struct sl_error *error = span_reader_init(&reader, run, spans, READ_BY_FRAGMENT, true);

	*ret = (struct tally){ 0 };
	while (!error && !(error = span_reader_next(&reader, &batch)) && batch)
		if (!filter_batch(&filter, spans, batch))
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
