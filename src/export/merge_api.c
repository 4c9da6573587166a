#include "api/options.h"
#include "export/profile.h"

struct sl_error *sl_merge_create(const struct sl_merge_options *given, struct sl_merge **ret)
{
	struct sl_merge_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);
	struct sl_merge *result;

	if (error)
		return error;
	if (!options.path || !options.profile_count)
		return error_create(SL_ERROR_USAGE,
				    "name the profiles to add, and a file for their sum");
	result = calloc(1, sizeof(*result));
	if (!result)
		return error_no_memory();
	error = profiles_merge(&options, result);
	if (error)
		sl_merge_destroy(result);
	else
		*ret = result;
	return error;
}

void sl_merge_destroy(struct sl_merge *result)
{
	free(result);
}
