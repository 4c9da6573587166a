#include <inttypes.h>

#include "analysis/calls/callers.h"
#include "analysis/calls/causes.h"
#include "analysis/calls/listing.h"
#include "analysis/stacks/stack_report.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

struct sl_error *sl_callers_create(struct sl_recording *recording,
				   const struct sl_callers_options *given, struct sl_callers **ret)
{
	struct sl_callers_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_callers *result;

	if (!error)
		error = require_trace(recording);
	if (error)
		return error;
	result = result_create(sizeof(*result));
	if (!result)
		return error_no_memory();
	error = callers_find(result_arena(result), &recording->run, recording->debug,
			     &(struct sl_stacks_options){ .keys = options.keys,
							  .key_count = options.key_count,
							  .filter = options.filter,
							  .time = options.time,
							  .irqs_off = options.irqs_off,
							  .contexts = options.contexts },
			     NULL, NULL, result);
	return result_hand_over(result, error, ret);
}

void sl_callers_destroy(struct sl_callers *callers)
{
	result_destroy(callers);
}

/* Calls are numbered, and found again, in the whole recording. */
static struct run_options widened(const struct sl_recording *recording)
{
	struct run_options run = recording->run;

	run.narrowing = NULL;
	return run;
}

static struct sl_error *fill_log(const struct call_question *question, struct call_log *log,
				 struct ledger *ledger)
{
	if (!question->function || !*question->function || (question->until && !*question->until))
		return error_create(SL_ERROR_USAGE, "name a function");
	if (question->until)
		return log_intervals(question, log, ledger);
	if (is_probe_name(question->function))
		return error_create(SL_ERROR_USAGE,
				    "a probe does not return; say where %s ends, with --until",
				    question->function);
	return log_calls(question, false, log, ledger);
}

/* The numbers rest on the times of the quick pass, so those stay. */
static struct sl_error *measure_exactly(const struct call_question *question, struct call_log *log)
{
	CLEANUP(call_log_deinit) struct call_log exact = { 0 };
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	struct sl_error *error = log_calls(question, true, &exact, &ledger);

	for (size_t i = 0; !error && i < MIN(log->calls.count, exact.calls.count); i++) {
		struct logged_call *call = &log->calls.items[i], *other = &exact.calls.items[i];

		if (call->thread == other->thread &&
		    call->start.instructions == other->start.instructions)
			call->length.time = other->length.time;
	}
	return error;
}

static struct sl_error *choose_calls(const struct sl_recording *recording,
				     const struct call_question *question, const char *time,
				     enum sl_measure measure, struct call_log *log)
{
	const struct narrowing *narrowing = recording->run.narrowing;
	struct spans spans;
	struct sl_error *error = spans_parse(question->run, time, &spans);
	bool has_time = false;

	if (error || (!narrowing && !spans.count && measure != SL_MEASURE_TIME))
		return error;
	vec_for_each(call, &log->calls) {
		has_time |= call->start.time != TIME_UNKNOWN;
		call->passes = call->passes && spans_admit(&spans, call->start.time, 0) &&
			       (measure != SL_MEASURE_TIME || call->start.time != TIME_UNKNOWN) &&
			       (!narrowing || call_log_starts_within(log, call, narrowing));
	}
	log->unseen_count = narrowing || spans.count ? 0 : log->unseen_count;
	if (measure == SL_MEASURE_TIME && log->calls.count && !has_time)
		return error_create(
			SL_ERROR_INPUT,
			"%s: timestamps were on, but no call has one that is not 0; start the machine's timestamp generator",
			recording->recording.path);
	return NULL;
}

static struct sl_listed_call describe(const struct call_log *log, size_t index, uint64_t number)
{
	const struct logged_call *call = &log->calls.items[index];
	const struct thread *thread = log->threads.items[call->thread].thread;

	return (struct sl_listed_call){ .number = number,
					.comm = thread->comm,
					.pid = thread->pid,
					.tid = thread->tid,
					.is_whole = call->is_whole,
					.instructions = call->length.instructions,
					.cycles = call->length.cycles,
					.time = call->start.time,
					.duration = call->length.time };
}

static struct sl_error *publish_calls(const struct call_question *question,
				      const struct sl_call_list_options *options,
				      struct call_log *log, call_ranking *ranking,
				      struct sl_call_list *list)
{
	size_t limit = options->limit ? options->limit : SIZE_MAX;
	struct sl_listed_call *calls;

	list->unseen_count = log->unseen_count;
	if (!summarise_calls(result_arena(list), log, list))
		return error_no_memory();
	/* A start that no end follows would seem to last as long as its thread. */
	for (size_t i = 0; options->until && i < log->calls.count; i++)
		log->calls.items[i].passes &= log->calls.items[i].is_whole;
	if (!rank_calls(log, list->measure, MAX(limit, CAUSES_RANKED_CALLS), ranking))
		return error_no_memory();
	calls = arena_alloc(result_arena(list), (ranking->count + 1) * sizeof(*calls));
	if (!calls)
		return error_no_memory();
	for (size_t i = 0; i < ranking->count; i++)
		calls[i] = describe(log, ranking->items[i].call, ranking->items[i].number);
	list->call_count = MIN(ranking->count, limit);
	list->calls = result_list(result_arena(list), calls, list->call_count, sizeof(*calls));
	if (!list->calls)
		return error_no_memory();
	return options->explains ? causes_find(result_arena(list), log, question->run,
					       question->debug, ranking, calls, list) :
				   NULL;
}

static struct sl_error *fill_call_list(struct sl_recording *recording,
				       const struct sl_call_list_options *options,
				       struct sl_call_list *list)
{
	const struct run_options run = widened(recording);
	const struct call_question question = { &run, recording->debug, options->function,
						options->until, options->filter };
	CLEANUP(call_log_deinit) struct call_log log = { 0 };
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	call_ranking ranking = { 0 };
	struct sl_error *error =
		measure_choose(run.recording, options->measure ? options->measure : SL_MEASURE_AUTO,
			       &list->measure);

	if (!error)
		error = fill_log(&question, &log, &ledger);
	if (!error && list->measure == SL_MEASURE_TIME && !options->until)
		error = measure_exactly(&question, &log);
	if (!error)
		error = choose_calls(recording, &question, options->time, list->measure, &log);
	if (!error)
		error = result_ledger(result_arena(list), run.recording, &ledger, &list->ledger);
	if (!error)
		error = publish_calls(&question, options, &log, &ranking, list);
	vec_deinit(&ranking);
	return error;
}

struct sl_error *sl_call_list_create(struct sl_recording *recording,
				     const struct sl_call_list_options *given,
				     struct sl_call_list **ret)
{
	struct sl_call_list_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_call_list *result;

	if (!error)
		error = require_trace(recording);
	if (error)
		return error;
	result = result_create(sizeof(*result));
	if (!result)
		return error_no_memory();
	error = fill_call_list(recording, &options, result);
	return result_hand_over(result, error, ret);
}

void sl_call_list_destroy(struct sl_call_list *list)
{
	result_destroy(list);
}

static struct sl_error *find_call(struct sl_recording *recording, const char *function,
				  const char *until, uint64_t number, struct narrowing *narrowing,
				  struct sl_listed_call *ret)
{
	const struct run_options run = widened(recording);
	CLEANUP(call_log_deinit) struct call_log log = { 0 };
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	struct sl_error *error = require_trace(recording);
	size_t index;

	if (!error && !number)
		error = error_create(SL_ERROR_USAGE, "calls are numbered from 1");
	if (!error)
		error = fill_log(
			&(struct call_question){ &run, recording->debug, function, .until = until },
			&log, &ledger);
	if (error)
		return error;
	if (number > log.calls.count)
		return error_create(SL_ERROR_INPUT,
				    "%s: there is no call %" PRIu64 " of %s: the trace shows %zu",
				    run.recording->path, number, function, log.calls.count);
	if (!find_numbered_call(&log, number, &index))
		return error_no_memory();
	*ret = describe(&log, index, number);
	return call_log_narrow(&log, &run, &index, 1, narrowing);
}

struct sl_error *sl_recording_narrow(struct sl_recording *recording, const char *function,
				     const char *until, uint64_t number,
				     const struct sl_listed_call **ret)
{
	CLEANUP(narrowing_deinit) struct narrowing narrowing = { 0 };
	struct sl_listed_call call = { 0 };
	struct sl_error *error =
		function ? find_call(recording, function, until, number, &narrowing, &call) : NULL;

	if (!error)
		error = recording_set_narrowing(recording, function ? &narrowing : NULL);
	if (!error)
		recording->narrowed_to = call;
	if (!error && ret)
		*ret = function ? &recording->narrowed_to : NULL;
	return error;
}
