#include "analysis/crash/describe.h"
#include "analysis/crash/verdict.h"
#include "api/options.h"
#include "api/results.h"

static struct sl_error *fill(struct sl_recording *recording,
			     const struct sl_crashes_options *options, struct sl_crashes *ret)
{
	struct watch watch = { 0 };
	struct sl_error *error = watch_run(&watch, &recording->run, recording->debug);

	if (!error && !verdict_reach(&watch))
		error = error_no_memory();
	if (!error)
		error = crashes_describe(&(struct namer){ recording, &watch, result_arena(ret) },
					 options, ret);
	if (!error && watch.stacks.world.lost_stacks &&
	    !vec_push(&watch.ledger.gaps,
		      (struct ledger_gap){ .reason = GAP_STACK_LOST,
					   .count = watch.stacks.world.lost_stacks }))
		error = error_no_memory();
	if (!error)
		error = result_ledger(result_arena(ret), &recording->recording, &watch.ledger,
				      &ret->ledger);
	watch_deinit(&watch);
	return error;
}

struct sl_error *sl_crashes_create(struct sl_recording *recording,
				   const struct sl_crashes_options *given, struct sl_crashes **ret)
{
	struct sl_crashes_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_crashes *result;

	if (!error)
		error = require_trace(recording);
	if (!error && recording->run.stored)
		error = error_create(SL_ERROR_INPUT, "%s", recording->recording.no_trace_message);
	if (error)
		return error;
	result = result_create(sizeof(*result));
	error = result ? fill(recording, &options, result) : error_no_memory();
	return result_hand_over(result, error, ret);
}

void sl_crashes_destroy(struct sl_crashes *crashes)
{
	result_destroy(crashes);
}
