#include "analysis/flat/annotate.h"

#include "analysis/filter.h"
#include "analysis/profile.h"
#include "analysis/time_filter.h"
#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

static struct sl_error *fill(struct sl_recording *recording,
			     const struct sl_annotate_options *options,
			     struct sl_annotation *result)
{
	const struct run_options *run = &recording->run;
	unsigned splits = profile_splits(&(struct sl_report_options){ .filter = options->filter });
	struct tally tally = { 0 };
	struct spans spans;
	struct sl_error *error = spans_parse(run, options->time, &spans);

	if (!error)
		error = spans.count ? tally_spans(run, splits, &spans, &tally) :
				      run_tally(run, splits, &tally);
	if (!error)
		error = annotate_functions(result_arena(result), recording->store, recording->debug,
					   &tally, options, result);
	if (!error)
		error = result_ledger(result_arena(result), run->recording, &tally.ledger,
				      &result->ledger);
	tally_deinit(&tally);
	return error;
}

struct sl_error *sl_annotation_create(struct sl_recording *recording,
				      const struct sl_annotate_options *given,
				      struct sl_annotation **ret)
{
	struct sl_annotate_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_annotation *result;

	if (!error && filter_keys(options.filter) & KEY_BIT(SL_KEY_SRCLINE))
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
