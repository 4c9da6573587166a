#include "export/archive.h"

#include "api/options.h"
#include "api/recording.h"

struct owned_archive {
	struct sl_archive result;
	struct arena arena;
};

struct sl_error *sl_archive_create(struct sl_recording *recording,
				   const struct sl_archive_options *given, struct sl_archive **ret)
{
	struct sl_archive_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct owned_archive *owned;

	if (error)
		return error;
	if (!options.path)
		return error_create(SL_ERROR_USAGE, "name the archive to write");
	owned = calloc(1, sizeof(*owned));
	if (!owned)
		return error_no_memory();
	error = archive_write(&(struct archive_job){ &options, &recording->where, &recording->run,
						     recording->store, recording->debug,
						     &owned->arena },
			      &owned->result);
	if (error)
		sl_archive_destroy(&owned->result);
	else
		*ret = &owned->result;
	return error;
}

void sl_archive_destroy(struct sl_archive *result)
{
	struct owned_archive *owned = (struct owned_archive *)result;

	if (!owned)
		return;
	arena_deinit(&owned->arena);
	free(owned);
}
