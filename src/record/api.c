#include "record/record.h"

#include "api/options.h"

struct sl_error *sl_record(const struct sl_record_options *given, struct sl_record_result *ret)
{
	struct sl_record_result result = { .size = ret->size };
	struct sl_record_options options;
	struct sl_error *error;

	if (ret->size < sizeof(ret->size))
		return error_create(SL_ERROR_USAGE, "the result has no size; set it to its sizeof");
	error = options_read(given, sizeof(options), &options);
	if (!error)
		error = record_run(&options, &result);
	memcpy(ret, &result, MIN(result.size, sizeof(result)));
	return error;
}
