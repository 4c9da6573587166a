#include "analysis/contexts.h"
#include "analysis/filter.h"
#include "analysis/flat/report.h"
#include "analysis/flat/unnamed.h"
#include "analysis/irqs/state_tally.h"
#include "analysis/profile.h"
#include "analysis/time_filter.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"
#include "sightline_names.h"

struct owned_report {
	struct sl_report report;
	struct sl_irq_states irq_states;
	/* What the rows were made from, for a later report; and a mask of enum tally_split. */
	const struct sl_recording *counted;
	struct tally tally;
	unsigned splits;
	bool by_context, by_dso, by_symbol, is_whole;
	/* Its code is from a snapshot or a sink dump, and so from no package. */
	bool is_dump;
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

static bool sorts_by(const struct sl_report_options *options, enum sl_key key)
{
	for (size_t i = 0; i < options->key_count; i++)
		if (options->keys[i] == key)
			return true;
	return false;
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
	owned->by_context = by_state.by_context = sorts_by(options, SL_KEY_CONTEXT);
	owned->is_whole = !options->time && !options->irqs_off && !options->contexts;
	if (options->irqs_off)
		owned->report.irq_states = by_state.irq_states = &owned->irq_states;
	if (options->irqs_off || options->contexts || by_state.by_context)
		return state_tally(&by_state, ret);
	return spans.count ? tally_spans(run, splits, &spans, ret) : run_tally(run, splits, ret);
}

static struct sl_error *check_regrouping(const struct sl_recording *recording,
					 const struct sl_report_options *options)
{
	const struct owned_report *earlier = (const struct owned_report *)options->regroup;

	if (earlier->counted != recording)
		return error_create(
			SL_ERROR_USAGE,
			"only a report that counted this recording's trace can be grouped again");
	if (options->time || options->irqs_off || options->contexts)
		return error_create(
			SL_ERROR_USAGE,
			"a report that is grouped again has the time, irqs_off and contexts of the first");
	if (profile_splits(options) & ~earlier->splits ||
	    (sorts_by(options, SL_KEY_CONTEXT) && !earlier->by_context))
		return error_create(
			SL_ERROR_USAGE,
			"the first report did not tell those threads, CPUs or contexts apart; give it the key tid, cpu or context");
	return NULL;
}

struct sl_error *report_tally(const struct sl_recording *recording,
			      const struct sl_report_options *options, const struct tally **ret)
{
	*ret = &((const struct owned_report *)options->regroup)->tally;
	return check_regrouping(recording, options);
}

static struct sl_error *fill_report(struct sl_recording *recording,
				    const struct sl_report_options *options,
				    struct owned_report *owned)
{
	const struct owned_report *source = (const struct owned_report *)options->regroup;
	struct sl_error *error = NULL;

	if (!source) {
		source = owned;
		owned->counted = recording;
		owned->splits = profile_splits(options);
		error = take_tally(recording, options, owned, &owned->tally);
	} else if (source->report.irq_states) {
		owned->irq_states = source->irq_states;
		owned->report.irq_states = &owned->irq_states;
	}
	if (!error)
		error = profile_rows(&owned->arena, recording->debug, &source->tally, options,
				     &owned->report);
	if (!error)
		error = result_ledger(&owned->arena, &recording->recording, &source->tally.ledger,
				      &owned->report.ledger);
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
	if (!error && options.regroup)
		error = check_regrouping(recording, &options);
	if (!error && (!is_sampled || options.irqs_off))
		error = require_trace(recording);
	if (error)
		return error;
	owned = calloc(1, sizeof(*owned));
	if (!owned)
		return error_no_memory();
	owned->by_dso = sorts_by(&options, SL_KEY_DSO);
	owned->by_symbol = sorts_by(&options, SL_KEY_SYMBOL);
	owned->is_dump = recording->recording.kind == RECORDING_SNAPSHOT ||
			 recording->recording.kind == RECORDING_SINK_DUMP;
	error = is_sampled ? profile_samples(&owned->arena, recording->debug, &recording->run,
					     &options, &owned->report) :
			     fill_report(recording, &options, owned);
	if (error)
		sl_report_destroy(&owned->report);
	else
		*ret = &owned->report;
	return error;
}

struct sl_error *sl_report_advice(struct sl_report *report, const char **ret)
{
	struct owned_report *owned = (struct owned_report *)report;

	*ret = NULL;
	return owned->by_symbol ?
		       unnamed_advice(&owned->arena, report, owned->by_dso, owned->is_dump, ret) :
		       NULL;
}

const struct tally *report_whole_tally(const struct sl_report *report)
{
	const struct owned_report *owned = (const struct owned_report *)report;

	return owned->is_whole ? &owned->tally : NULL;
}

void sl_report_destroy(struct sl_report *report)
{
	struct owned_report *owned = (struct owned_report *)report;

	if (!owned)
		return;
	tally_deinit(&owned->tally);
	arena_deinit(&owned->arena);
	free(owned);
}
