#include "analysis/info/overview.h"
#include "analysis/sampling.h"
#include "api/recording.h"
#include "api/results.h"

static struct sl_error *ignore_sample(UNUSED void *context,
				      UNUSED const struct placed_sample *sample)
{
	return NULL;
}

/* Only decoding tells how many samples SPE data holds, and whether all are whole. */
static struct sl_error *count_samples(struct sl_recording *handle, struct sl_info *result)
{
	struct sampling sampling = { 0 };
	struct sl_error *error =
		sampling_run(&sampling, &handle->run, NULL, false, ignore_sample, NULL);

	if (!error)
		error = sampling_ledger(&sampling, result_arena(result), &result->ledger);
	result->samples = sampling.walk.visited;
	sampling_deinit(&sampling);
	return error;
}

static struct sl_error *fill_info(struct sl_recording *handle, struct sl_info *result)
{
	const struct recording *recording = &handle->recording;
	bool has_trace = recording->fragments.count || handle->run.stored;
	struct tally tally = { 0 };
	struct sl_error *error = has_trace ? run_tally(&handle->run, 0, &tally) : NULL;

	if (!error)
		error = overview_describe(result_arena(result), recording, &tally, result);
	if (!error && recording_is_sampled(recording))
		error = count_samples(handle, result);
	else if (!error)
		error = result_ledger(result_arena(result), recording,
				      has_trace ? &tally.ledger : NULL, &result->ledger);
	tally_deinit(&tally);
	return error;
}

struct sl_error *sl_info_create(struct sl_recording *recording, struct sl_info **ret)
{
	struct sl_info *result = result_create(sizeof(*result));
	struct sl_error *error;

	if (!result)
		return error_no_memory();
	error = fill_info(recording, result);
	return result_hand_over(result, error, ret);
}

void sl_info_destroy(struct sl_info *info)
{
	result_destroy(info);
}
