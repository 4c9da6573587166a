#include "analysis/flat/annotate.h"

#include "analysis/filter.h"
#include "analysis/flat/report.h"
#include "analysis/profile.h"
#include "analysis/time_filter.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

static struct sl_error *count(const struct run_options *run,
			      const struct sl_report_options *options, struct tally *ret)
{
	unsigned splits = profile_splits(options);
	struct spans spans;
	struct sl_error *error = spans_parse(run, options->time, &spans);

	if (error)
		return error;
	return spans.count ? tally_spans(run, splits, &spans, ret) : run_tally(run, splits, ret);
}

static struct sl_error *fill(struct sl_recording *recording,
			     const struct sl_annotate_options *options,
			     struct sl_annotation *result)
{
	struct sl_report_options needs = {
		.keys = &(enum sl_key){ SL_KEY_TID },
		.key_count = options->row && options->row->tid != SL_UNKNOWN,
		.filter = options->filter,
		.time = options->time,
		.regroup = options->regroup,
	};
	struct tally own = { 0 };
	const struct tally *tally = &own;
	struct sl_error *error = options->regroup ? report_tally(recording, &needs, &tally) :
						    count(&recording->run, &needs, &own);

	if (!error)
		error = annotate_functions(result_arena(result), recording->store, recording->debug,
					   tally, options, result);
	if (!error)
		error = result_ledger(result_arena(result), recording->run.recording,
				      &tally->ledger, &result->ledger);
	tally_deinit(&own);
	return error;
}

struct sl_error *sl_annotation_create(struct sl_recording *recording,
				      const struct sl_annotate_options *given,
				      struct sl_annotation **ret)
{
	struct sl_annotate_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_annotation *result;

	if (!error && !options.row && filter_keys(options.filter) & KEY_BIT(SL_KEY_SRCLINE))
		error = error_create(SL_ERROR_USAGE,
				     "functions are annotated whole; leave --srcline out");
	if (!error)
		error = require_trace(recording);
	if (error)
		return error;
	result = result_create(sizeof(*result));
	if (!result)
		return error_no_memory();
	error = fill(recording, &options, result);
	return result_hand_over(result, error, ret);
}

void sl_annotation_destroy(struct sl_annotation *annotation)
{
	result_destroy(annotation);
}
