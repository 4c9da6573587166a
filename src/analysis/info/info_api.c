#include "analysis/info/overview.h"
#include "analysis/sampling.h"
#include "api/recording.h"
#include "api/results.h"

struct owned_info {
	struct sl_info info;
	struct arena arena;
};

static struct sl_error *ignore_sample(UNUSED void *context,
				      UNUSED const struct placed_sample *sample)
{
	return NULL;
}

/* Only decoding tells how many samples SPE data holds, and whether all are whole. */
static struct sl_error *count_samples(struct sl_recording *handle, struct owned_info *owned)
{
	struct sampling sampling = { 0 };
	struct sl_error *error =
		sampling_run(&sampling, &handle->run, NULL, false, ignore_sample, NULL);

	if (!error)
		error = sampling_ledger(&sampling, &owned->arena, &owned->info.ledger);
	owned->info.samples = sampling.walk.visited;
	sampling_deinit(&sampling);
	return error;
}

static struct sl_error *fill_info(struct sl_recording *handle, struct owned_info *owned)
{
	const struct recording *recording = &handle->recording;
	bool has_trace = recording->fragments.count || handle->run.stored;
	struct tally tally = { 0 };
	struct sl_error *error = has_trace ? run_tally(&handle->run, 0, &tally) : NULL;

	if (!error)
		error = overview_describe(&owned->arena, recording, &tally, &owned->info);
	if (!error && recording_is_sampled(recording))
		error = count_samples(handle, owned);
	else if (!error)
		error = result_ledger(&owned->arena, recording, has_trace ? &tally.ledger : NULL,
				      &owned->info.ledger);
	tally_deinit(&tally);
	return error;
}

struct sl_error *sl_info_create(struct sl_recording *recording, struct sl_info **ret)
{
	struct owned_info *owned = calloc(1, sizeof(*owned));
	struct sl_error *error;

	if (!owned)
		return error_no_memory();
	error = fill_info(recording, owned);
	if (error)
		sl_info_destroy(&owned->info);
	else
		*ret = &owned->info;
	return error;
}

void sl_info_destroy(struct sl_info *info)
{
	struct owned_info *owned = (struct owned_info *)info;

	if (!owned)
		return;
	arena_deinit(&owned->arena);
	free(owned);
}
