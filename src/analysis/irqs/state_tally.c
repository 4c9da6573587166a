#include "analysis/irqs/state_tally.h"

#include "analysis/irqs/regions.h"

struct counter {
	const struct state_tally_options *options;
	struct region_search search;
	/* Until they are finished, the cpu of each row holds its context too. */
	struct rows rows;
	/* By sub-block: what has not gone to the rows yet, and on which CPU it ran. */
	VEC(struct held {
		struct visit visit;
		int32_t cpu;
	})
	held;
};

static bool release(struct counter *counter, const struct held *held)
{
	int32_t key = (held->cpu - ID_UNKNOWN) * CONTEXT_COUNT + (int32_t)held->visit.context;

	return !held->visit.count ||
	       visit_add_to_rows(&counter->search.sub_blocks, &held->visit, key, &counter->rows);
}

static bool count(struct counter *counter, struct visit visit, int32_t cpu)
{
	const struct state_tally_options *options = counter->options;
	struct held *held;

	if (!(options->contexts >> visit.context & 1))
		return true;
	if (!vec_extend(&counter->held, (size_t)visit.sub_block + 1))
		return false;
	held = &counter->held.items[visit.sub_block];
	visit.context = options->by_context ? visit.context : CONTEXT_UNKNOWN;
	visit.thread = options->splits & TALLY_BY_THREAD ? visit.thread : NULL;
	cpu = options->splits & TALLY_BY_CPU ? cpu : ID_UNKNOWN;
	if (!held->visit.count || held->visit.context != visit.context ||
	    held->visit.thread != visit.thread || held->cpu != cpu) {
		bool ok = release(counter, held);

		*held = (struct held){ visit, cpu };
		return ok;
	}
	held->visit.count += visit.count;
	held->visit.taken += visit.taken;
	held->visit.untimed += visit.untimed;
	held->visit.cycles += visit.cycles;
	held->visit.last_cycles += visit.last_cycles;
	return true;
}

static bool count_region(void *context, const struct region *region)
{
	vec_for_each(visit, &region->visits)
		if (!count(context, *visit, region->cpu))
			return false;
	return true;
}

static bool count_run(void *context, const struct sub_block_run *run)
{
	struct counter *counter = context;
	const struct state_tally_options *options = counter->options;

	return !spans_admit(options->spans, run->time, run->sub_block->block.instructions) ||
	       count(counter,
		     (struct visit){ run->index, run->context, run->thread, 1, run->taken,
				     run->fine_cycles, run->last_cycles, !run->fine_cycles },
		     options->run->recording->sources.items[run->position.source].cpu);
}

static void forget(void *context)
{
	struct counter *counter = context;

	rows_deinit(&counter->rows);
	counter->rows = (struct rows){ 0 };
	vec_deinit(&counter->held);
}

static bool begin(void *context)
{
	forget(context);
	return true;
}

static bool finish(struct counter *counter, struct tally *ret)
{
	vec_for_each(held, &counter->held)
		if (!release(counter, held))
			return false;
	if (!rows_finish(&counter->rows, ret))
		return false;
	vec_for_each(row, &ret->rows) {
		row->context = (uint8_t)(row->cpu % CONTEXT_COUNT);
		row->cpu = row->cpu / CONTEXT_COUNT + ID_UNKNOWN;
	}
	return true;
}

struct sl_error *state_tally(const struct state_tally_options *options, struct tally *ret)
{
	struct counter counter = { .options = options,
				   .search = { .run = options->run,
					       .spans = options->spans,
					       .splits_threads = options->splits & TALLY_BY_THREAD,
					       .splits_contexts = options->by_context ||
								  options->contexts != CONTEXTS_ALL,
					       .found = count_region,
					       .restart = forget,
					       .context = &counter,
					       .sub_blocks.debug = options->debug } };
	struct masking_options everything = { .run = options->run,
					      .spans = options->spans,
					      .sub_blocks = &counter.search.sub_blocks,
					      .wants_everything = true,
					      .visitor = { begin, count_run, NULL, &counter,
							   NULL } };
	struct sl_error *error = options->irq_states ?
					 region_search_run(&counter.search) :
					 masking_follow(&everything, &counter.search.ledger);

	*ret = (struct tally){ 0 };
	if (!error && !finish(&counter, ret))
		error = error_no_memory();
	if (options->irq_states)
		*options->irq_states = counter.search.states;
	ret->ledger = counter.search.ledger;
	counter.search.ledger = (struct ledger){ 0 };
	forget(&counter);
	region_search_deinit(&counter.search);
	return error;
}
