#include "analysis/latency/summary.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

struct sl_error *sl_irqs_create(struct sl_recording *recording, const struct sl_irqs_options *given,
				struct sl_irqs **ret)
{
	struct sl_irqs_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_irqs *result;
	struct spans spans;

	if (!error)
		error = require_trace(recording);
	if (!error)
		error = spans_parse(&recording->run, options.time, &spans);
	if (error)
		return error;
	result = result_create(sizeof(*result));
	if (!result)
		return error_no_memory();
	error = latency_summarise(result_arena(result), &recording->run, recording->debug, &spans,
				  &options, result);
	return result_hand_over(result, error, ret);
}

void sl_irqs_destroy(struct sl_irqs *irqs)
{
	result_destroy(irqs);
}
