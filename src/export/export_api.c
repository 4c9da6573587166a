#include "export/export.h"

#include "api/options.h"
#include "api/recording.h"

struct owned_export {
	struct sl_export result;
	struct arena arena;
};

struct sl_error *sl_export_create(struct sl_recording *recording,
				  const struct sl_export_options *given, struct sl_export **ret)
{
	const struct export_format *format = NULL;
	struct sl_export_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct owned_export *owned;

	if (!error)
		error = export_choose(&options, &format);
	if (!error && !format->takes_samples)
		error = require_trace(recording);
	if (error)
		return error;
	owned = calloc(1, sizeof(*owned));
	if (!owned)
		return error_no_memory();
	error = export_write(&(struct export_job){ .options = &options,
						   .recording = recording,
						   .run = &recording->run,
						   .store = recording->store,
						   .debug = recording->debug,
						   .arena = &owned->arena,
						   .result = &owned->result },
			     format);
	if (error)
		sl_export_destroy(&owned->result);
	else
		*ret = &owned->result;
	return error;
}

void sl_export_destroy(struct sl_export *result)
{
	struct owned_export *owned = (struct owned_export *)result;

	if (!owned)
		return;
	arena_deinit(&owned->arena);
	free(owned);
}
