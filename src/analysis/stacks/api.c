#include "analysis/stacks/stack_report.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

/* With a @visitor, it makes no call graph. */
static struct sl_error *create(struct sl_recording *recording,
			       const struct sl_stacks_options *options,
			       const struct call_visitor *visitor, struct sl_stacks **ret)
{
	struct sl_error *error = require_trace(recording);
	struct sl_stacks *result;

	if (error)
		return error;
	result = result_create(sizeof(*result));
	if (!result)
		return error_no_memory();
	if (visitor)
		error = stack_visit(result_arena(result), &recording->run, recording->debug,
				    options, visitor, result);
	else
		error = stack_report(result_arena(result), &recording->run, recording->debug,
				     options, result);
	return result_hand_over(result, error, ret);
}

struct sl_error *sl_stacks_create(struct sl_recording *recording,
				  const struct sl_stacks_options *given, struct sl_stacks **ret)
{
	struct sl_stacks_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);

	return error ? error : create(recording, &options, NULL, ret);
}

static bool pass_on(void *context, const struct call *call)
{
	const struct sl_calls_options *options = context;

	return !options->visit || options->visit(options->context, &call->call);
}

struct sl_error *sl_visit_calls(struct sl_recording *recording,
				const struct sl_calls_options *given, struct sl_stacks **ret)
{
	struct sl_calls_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);

	if (error)
		return error;
	return create(recording,
		      &(struct sl_stacks_options){ .filter = options.filter, .time = options.time },
		      &(struct call_visitor){ .call = pass_on, .context = &options }, ret);
}

void sl_stacks_destroy(struct sl_stacks *stacks)
{
	result_destroy(stacks);
}
