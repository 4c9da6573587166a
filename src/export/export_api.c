#include "export/export.h"

#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

struct sl_error *sl_export_create(struct sl_recording *recording,
				  const struct sl_export_options *given, struct sl_export **ret)
{
	const struct export_format *format = NULL;
	struct sl_export_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_export *result;

	if (!error)
		error = export_choose(&options, &format);
	if (!error && !format->takes_samples)
		error = require_trace(recording);
	if (error)
		return error;
	result = result_create(sizeof(*result));
	if (!result)
		return error_no_memory();
	error = export_write(&(struct export_job){ .options = &options,
						   .recording = recording,
						   .run = &recording->run,
						   .store = recording->store,
						   .debug = recording->debug,
						   .arena = result_arena(result),
						   .result = result },
			     format);
	return result_hand_over(result, error, ret);
}

void sl_export_destroy(struct sl_export *result)
{
	result_destroy(result);
}
