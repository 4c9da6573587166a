#include "export/archive.h"

#include "api/options.h"
#include "api/recording.h"
#include "api/results.h"

struct sl_error *sl_archive_create(struct sl_recording *recording,
				   const struct sl_archive_options *given, struct sl_archive **ret)
{
	struct sl_archive_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_archive *result;

	if (error)
		return error;
	if (!options.path)
		return error_create(SL_ERROR_USAGE, "name the archive to write");
	result = result_create(sizeof(*result));
	if (!result)
		return error_no_memory();
	error = archive_write(&(struct archive_job){ &options, &recording->where, &recording->run,
						     recording->store, recording->debug,
						     result_arena(result) },
			      result);
	return result_hand_over(result, error, ret);
}

void sl_archive_destroy(struct sl_archive *result)
{
	result_destroy(result);
}
