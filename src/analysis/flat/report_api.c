#include "analysis/contexts.h"
#include "analysis/filter.h"
#include "analysis/irqs/state_tally.h"
#include "analysis/profile.h"
#include "analysis/time_filter.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

struct owned_report {
	struct sl_report report;
	struct sl_irq_states irq_states;
	struct arena arena;
};

static struct sl_error *check_keys(const struct sl_report_options *options)
{
	for (size_t i = 0; i < options->key_count; i++)
		if ((unsigned)options->keys[i] > SL_KEY_CONTEXT)
			return error_create(SL_ERROR_USAGE, "there is no key %u",
					    (unsigned)options->keys[i]);
	return NULL;
}

static struct sl_error *take_tally(struct sl_recording *recording,
				   const struct sl_report_options *options,
				   struct owned_report *owned, struct tally *ret)
{
	const struct run_options *run = &recording->run;
	unsigned splits = profile_splits(options);
	struct spans spans;
	struct state_tally_options by_state = {
		.run = run, .debug = recording->debug, .spans = &spans, .splits = splits
	};
	struct sl_error *error = contexts_parse(options->contexts, &by_state.contexts);

	if (!error)
		error = spans_parse(run, options->time, &spans);
	if (error)
		return error;
	for (size_t i = 0; i < options->key_count; i++)
		by_state.by_context |= options->keys[i] == SL_KEY_CONTEXT;
	if (options->irqs_off)
		owned->report.irq_states = by_state.irq_states = &owned->irq_states;
	if (options->irqs_off || options->contexts || by_state.by_context)
		return state_tally(&by_state, ret);
	return spans.count ? tally_spans(run, splits, &spans, ret) : run_tally(run, splits, ret);
}

static struct sl_error *fill_report(struct sl_recording *recording,
				    const struct sl_report_options *options,
				    struct owned_report *owned)
{
	struct tally tally = { 0 };
	struct sl_error *error = take_tally(recording, options, owned, &tally);

	if (!error)
		error = profile_rows(&owned->arena, recording->debug, &tally, options,
				     &owned->report);
	if (!error)
		error = result_ledger(&owned->arena, &recording->recording, &tally.ledger,
				      &owned->report.ledger);
	tally_deinit(&tally);
	return error;
}

struct sl_error *sl_report_create(struct sl_recording *recording,
				  const struct sl_report_options *given, struct sl_report **ret)
{
	struct sl_report_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	bool is_sampled = recording_is_sampled(&recording->recording);
	struct owned_report *owned;

	if (!error)
		error = check_keys(&options);
	if (!error && (!is_sampled || options.irqs_off))
		error = require_trace(recording);
	if (error)
		return error;
	owned = calloc(1, sizeof(*owned));
	if (!owned)
		return error_no_memory();
	error = is_sampled ? profile_samples(&owned->arena, recording->debug, &recording->run,
					     &options, &owned->report) :
			     fill_report(recording, &options, owned);
	if (error)
		sl_report_destroy(&owned->report);
	else
		*ret = &owned->report;
	return error;
}

void sl_report_destroy(struct sl_report *report)
{
	struct owned_report *owned = (struct owned_report *)report;

	if (!owned)
		return;
	arena_deinit(&owned->arena);
	free(owned);
}
