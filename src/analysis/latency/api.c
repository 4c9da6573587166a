#include "analysis/latency/summary.h"
#include "api/options.h"
#include "api/recording.h"

struct owned_irqs {
	struct sl_irqs irqs;
	struct arena arena;
};

struct sl_error *sl_irqs_create(struct sl_recording *recording, const struct sl_irqs_options *given,
				struct sl_irqs **ret)
{
	struct sl_irqs_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct owned_irqs *owned;
	struct spans spans;

	if (!error)
		error = require_trace(recording);
	if (!error)
		error = spans_parse(&recording->run, options.time, &spans);
	if (error)
		return error;
	owned = calloc(1, sizeof(*owned));
	if (!owned)
		return error_no_memory();
	error = latency_summarise(&owned->arena, &recording->run, recording->debug, &spans,
				  &options, &owned->irqs);
	if (error)
		sl_irqs_destroy(&owned->irqs);
	else
		*ret = &owned->irqs;
	return error;
}

void sl_irqs_destroy(struct sl_irqs *irqs)
{
	if (irqs)
		arena_deinit(&((struct owned_irqs *)irqs)->arena);
	free(irqs);
}
