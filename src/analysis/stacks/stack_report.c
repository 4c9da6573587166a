#include "analysis/stacks/stack_report.h"

#include "analysis/stacks/call_graph.h"
#include "analysis/stacks/function_sums.h"
#include "analysis/stacks/stack_tally.h"
#include "api/results.h"
#include "symbols/shown_names.h"

struct sl_error *measure_choose(const struct recording *recording, enum sl_measure wanted,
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
		return error_create(SL_ERROR_INPUT, "the trace has no cycle counts; %s",
				    recording->kind == RECORDING_PERF ?
					    "record with -e cs_etm/cycacc/" :
					    "turn them on in the trace unit");
	if (wanted == SL_MEASURE_TIME && trace_clock_of(recording, &why) == TRACE_CLOCK_NONE)
		return error_create(SL_ERROR_INPUT, "%s", why);
	return NULL;
}

static bool add_doubt(struct ledger *ledger, enum gap_reason reason, uint64_t count)
{
	return !count ||
	       vec_push(&ledger->gaps, (struct ledger_gap){ .reason = reason, .count = count });
}

bool stacks_add_doubts(const struct stacks *stacks, struct ledger *ledger)
{
	return add_doubt(ledger, GAP_STACK_LOST, stacks->world.lost_stacks) &&
	       add_doubt(ledger, GAP_STACK_GUESSED, stacks->world.guessed_unwinds);
}

static struct sl_error *conclude(struct arena *arena, const struct stacks *stacks,
				 struct ledger *ledger, struct sl_stacks *ret)
{
	ret->lost_stacks = stacks->world.lost_stacks;
	ret->guessed_unwinds = stacks->world.guessed_unwinds;
	if (!ledger)
		return NULL;
	if (!stacks_add_doubts(stacks, ledger))
		return error_no_memory();
	return result_ledger(arena, stacks->recording, ledger, &ret->ledger);
}

/* Block by block, for questions that need the time of each. */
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
	error = calls_follow(stacks, run, &spans, visitor, &stopped, &ledger);
	if (!error)
		error = conclude(arena, stacks, stopped ? NULL : &ledger, ret);
	ledger_deinit(&ledger);
	return error;
}

static struct sl_error *tally(struct arena *arena, struct stacks *stacks,
			      struct durations *durations, const struct run_options *run,
			      struct stack_method *method, bool *again_ret, struct sl_stacks *ret)
{
	struct ledger ledger = { 0 };
	struct sl_error *error = stack_tally(stacks, durations, run, method, again_ret, &ledger);

	if (!error && !*again_ret && run->narrowing)
		stacks_close(stacks, true);
	if (!error && !*again_ret)
		error = conclude(arena, stacks, &ledger, ret);
	ledger_deinit(&ledger);
	return error;
}

static struct sl_error *build(struct arena *arena, struct stacks *stacks,
			      struct durations *durations, const struct run_options *run,
			      struct sl_stacks *ret)
{
	size_t nodes;

	vec_for_each(thread, &stacks->threads)
		stack_leave_trail(&(*thread)->stack);
	durations_join_legs(durations);
	nodes = stacks->world.tree.nodes.count;
	if (durations->failed || (stacks->sums && !function_sums_finish(stacks, durations)))
		return error_no_memory();
	nodes = MAX(nodes, stacks->sums ? stacks->sums->most_nodes : stacks->folding.most_nodes);
	if (run->work)
		run->work->stack_nodes = MAX(run->work->stack_nodes, nodes);
	durations_finish(durations);
	return call_graph_build(arena, stacks, durations, ret);
}

struct sl_error *stack_report(struct arena *arena, const struct run_options *run,
			      struct debug *debug, const struct sl_stacks_options *options,
			      struct sl_stacks *ret)
{
	return stack_report_with(arena, run, debug, options, NULL, NULL, ret);
}

static void add_name(struct shown_names *names, const struct sl_stack_function *function)
{
	if (function->kind == SL_FRAME_FUNCTION)
		shown_names_add(names, function->dso,
				&((struct sl_stack_function *)function)->symbol);
}

/* False when memory runs out. */
static bool settle_names(struct arena *arena, const struct debug *debug, struct sl_stacks *graph)
{
	struct shown_names names = { .debug = debug, .arena = arena };

	for (size_t i = 0; i < graph->function_count; i++) {
		const struct sl_durations *durations = graph->functions[i]->durations;

		add_name(&names, graph->functions[i]);
		/* With no list of frames, only the chosen functions are listed. */
		for (const struct sl_frame *frame =
			     durations && !graph->frame_count ? durations->slowest_frame : NULL;
		     frame; frame = frame->caller)
			if (!frame->function->chosen)
				add_name(&names, frame->function);
	}
	return shown_names_settle(&names);
}

static struct sl_error *build_for(const struct site_reader *reader, struct arena *arena,
				  struct stacks *stacks, struct durations *durations,
				  const struct run_options *run, struct sl_stacks *ret)
{
	bool filters_code = stacks->filters_code;
	struct sl_error *error;

	stacks->filters_code &= !reader || !reader->wants_all_code;
	error = build(arena, stacks, durations, run, ret);
	stacks->filters_code = filters_code;
	if (!error && reader)
		error = reader->read(reader->context, stacks, ret);
	return error || settle_names(arena, stacks->functions.debug, ret) ? error :
									    error_no_memory();
}

struct sl_error *stack_report_with(struct arena *arena, const struct run_options *run,
				   struct debug *debug, const struct sl_stacks_options *options,
				   const struct site_reader *reader, struct stack_limit *limit,
				   struct sl_stacks *ret)
{
	bool selects = options->irqs_off || options->contexts;
	struct stack_method method = { .is_serial = limit && limit->folds };
	struct state_selection selection = { 0 };
	struct sl_error *error = NULL;

	for (bool again = true; again && !error;) {
		struct stacks stacks;
		struct durations durations = { .stacks = &stacks };
		struct durations *wanted = options->durations ? &durations : NULL;

		again = false;
		error = stacks_init(&stacks, run->recording, debug, options);
		stacks.functions.has_sites = reader;
		if (limit && limit->folds)
			stacks.folding.full_nodes = limit->max_nodes;
		else if (limit)
			stacks.world.tree.max_nodes = limit->max_nodes;
		if (!error)
			error = measure_choose(run->recording, options->durations,
					       &durations.measure);
		ret->measure = durations.measure;
		if (!error && selects)
			error = state_selection_find(run, debug, options->irqs_off,
						     options->contexts, &selection);
		if (!error && (selects || options->time || durations.measure == SL_MEASURE_TIME))
			error = follow(
				arena, &stacks, run, options->time,
				&(struct call_visitor){ .durations = wanted,
							.selection = selects ? &selection : NULL },
				ret);
		else if (!error)
			error = tally(arena, &stacks, wanted, run, &method, &again, ret);
		if (limit && !limit->folds && stacks.world.tree.nodes.count >= limit->max_nodes) {
			limit->was_reached = true;
			sl_error_destroy(error);
			error = NULL;
			again = false;
		} else if (!error && !again) {
			error = build_for(reader, arena, &stacks, &durations, run, ret);
		}
		durations_deinit(&durations);
		stacks_deinit(&stacks);
	}
	state_selection_deinit(&selection);
	return error;
}

static struct sl_error *init_for_visit(struct stacks *stacks, const struct run_options *run,
				       struct debug *debug, const struct sl_stacks_options *options)
{
	struct sl_error *error = stacks_init(stacks, run->recording, debug, options);

	stacks->world.tree.is_unwanted = true;
	return error;
}

static struct sl_error *visit_threads(struct arena *arena, const struct run_options *run,
				      struct debug *debug, const struct sl_stacks_options *options,
				      const struct call_visitor *visitor, struct sl_stacks *ret)
{
	struct call_attempt attempt = { 0 };
	struct sl_error *error;

	do {
		CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
		struct stacks stacks;
		bool stopped = false;

		visitor->forget_indexes(visitor->context);
		error = init_for_visit(&stacks, run, debug, options);
		if (!error)
			error = calls_follow_threads(&stacks, run, visitor, &attempt, &stopped,
						     &ledger);
		if (!error && !attempt.again)
			error = conclude(arena, &stacks, stopped ? NULL : &ledger, ret);
		stacks_deinit(&stacks);
	} while (!error && attempt.again);
	return error;
}

struct sl_error *stack_visit(struct arena *arena, const struct run_options *run,
			     struct debug *debug, const struct sl_stacks_options *options,
			     const struct call_visitor *visitor, struct sl_stacks *ret)
{
	struct stacks stacks;
	struct sl_error *error;

	if (visitor->forget_indexes && !options->time)
		return visit_threads(arena, run, debug, options, visitor, ret);
	error = init_for_visit(&stacks, run, debug, options);
	if (!error)
		error = follow(arena, &stacks, run, options->time, visitor, ret);
	stacks_deinit(&stacks);
	return error;
}
