#include "analysis/stacks/stack_report.h"

#include "analysis/stacks/call_graph.h"
#include "analysis/stacks/stack_tally.h"
#include "api/results.h"

static struct sl_error *choose_measure(const struct recording *recording, enum sl_measure wanted,
				       enum sl_measure *ret)
{
	bool has_cycles = false;
	const char *why;

	vec_for_each(source, &recording->sources)
		has_cycles |= source_counts_cycles(source);
	*ret = wanted;
	if ((unsigned)wanted > SL_MEASURE_TIME)
		return error_create(SL_ERROR_USAGE, "there is no measure %u", (unsigned)wanted);
	if (wanted == SL_MEASURE_AUTO)
		*ret = has_cycles ? SL_MEASURE_CYCLES : SL_MEASURE_INSTRUCTIONS;
	if (wanted == SL_MEASURE_CYCLES && !has_cycles)
		return error_create(SL_ERROR_INPUT,
				    "the trace has no cycle counts; record with -e cs_etm/cycacc/");
	if (wanted == SL_MEASURE_TIME && trace_clock_of(recording, &why) == TRACE_CLOCK_NONE)
		return error_create(SL_ERROR_INPUT, "%s", why);
	return NULL;
}

/* With nothing to visit, it takes the quick way if it can. */
static struct sl_error *follow(struct arena *arena, struct stacks *stacks,
			       const struct run_options *run, const char *time,
			       const struct call_visitor *visitor, struct sl_stacks *ret)
{
	struct ledger ledger = { 0 };
	struct spans spans;
	struct sl_error *error = spans_parse(run, time, &spans);
	bool stopped = false;

	if (error)
		return error;
	if (visitor->call || spans.count || (run->fast_paths_off & FAST_PATHS))
		error = calls_follow(stacks, run, &spans, visitor, &stopped, &ledger);
	else
		error = stack_tally(stacks, run, &ledger);
	if (!error && !stopped)
		error = result_ledger(arena, run->recording, &ledger, &ret->ledger);
	ret->lost_stacks = stacks->world.lost_stacks;
	ret->guessed_unwinds = stacks->world.guessed_unwinds;
	ledger_deinit(&ledger);
	return error;
}

struct sl_error *stack_report(struct arena *arena, const struct run_options *run,
			      struct debug *debug, const struct sl_stacks_options *options,
			      struct sl_stacks *ret)
{
	struct durations durations = { 0 };
	struct call_visitor visitor = { .call = options->durations ? durations_add : NULL,
					.context = &durations };
	struct stacks stacks;
	struct sl_error *error = stacks_init(&stacks, run->recording, debug, options);

	if (!error)
		error = choose_measure(run->recording, options->durations, &durations.measure);
	ret->measure = durations.measure;
	if (!error)
		error = follow(arena, &stacks, run, options->time, &visitor, ret);
	if (!error && durations.failed)
		error = error_no_memory();
	if (!error) {
		durations_finish(&durations);
		error = call_graph_build(arena, &stacks, &durations, ret);
	}
	durations_deinit(&durations);
	stacks_deinit(&stacks);
	return error;
}

struct sl_error *stack_visit(struct arena *arena, const struct run_options *run,
			     struct debug *debug, const struct sl_stacks_options *options,
			     const struct call_visitor *visitor, struct sl_stacks *ret)
{
	struct stacks stacks;
	struct sl_error *error = stacks_init(&stacks, run->recording, debug, options);

	if (!error)
		error = follow(arena, &stacks, run, options->time, visitor, ret);
	stacks_deinit(&stacks);
	return error;
}
