#include "analysis/data/data.h"
#include "api/options.h"
#include "api/recording.h"

#define LINE_DEFAULT_BYTES 64
#define LINE_MIN_BYTES 8
#define LINE_MAX_BYTES 65536

static struct sl_error *check_options(const struct sl_recording *handle,
				      struct sl_data_options *options)
{
	bool is_sampled = data_is_sampled(&handle->recording);
	uint64_t line_bytes = options->line_bytes ? options->line_bytes : LINE_DEFAULT_BYTES;

	options->line_bytes = line_bytes;
	if (line_bytes < LINE_MIN_BYTES || line_bytes > LINE_MAX_BYTES ||
	    line_bytes & (line_bytes - 1))
		return error_create(SL_ERROR_USAGE,
				    "the size of a cache line is a power of two from %d to %d",
				    LINE_MIN_BYTES, LINE_MAX_BYTES);
	if (options->key_count > DATA_KEY_COUNT)
		return error_create(SL_ERROR_USAGE, "there can be %d keys at most", DATA_KEY_COUNT);
	struct sl_error *error =
		is_sampled || handle->recording.fragments.count ? NULL : require_trace(handle);

	if (error)
		return error;
	for (size_t i = 0; i < options->key_count; i++) {
		if ((unsigned)options->keys[i] >= DATA_KEY_COUNT)
			return error_create(SL_ERROR_USAGE, "there is no key %u",
					    (unsigned)options->keys[i]);
		if (!is_sampled && options->keys[i] >= SL_DATA_CACHELINE)
			return error_create(
				SL_ERROR_INPUT,
				"%s: holds an instruction trace, which has no data addresses, latencies or events to sort by; for those record with -e arm_spe// or --emulate --data",
				handle->recording.path);
	}
	return NULL;
}

struct sl_error *sl_data_create(struct sl_recording *handle, const struct sl_data_options *given,
				struct sl_data **ret)
{
	struct sl_data_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct data_result *result;

	if (!error)
		error = check_options(handle, &options);
	if (error)
		return error;
	result = calloc(1, sizeof(*result));
	if (!result)
		return error_no_memory();
	error = namer_create(handle->store, &result->namer);
	if (!error)
		error = data_analyse(&handle->run, handle->debug, &options, result);
	if (error)
		sl_data_destroy(&result->data);
	else
		*ret = &result->data;
	return error;
}

void sl_data_destroy(struct sl_data *data)
{
	struct data_result *result = (struct data_result *)data;

	if (!result)
		return;
	if (result->namer)
		namer_destroy(result->namer);
	names_deinit(&result->names);
	arena_deinit(&result->arena);
	free(result);
}
