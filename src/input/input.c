#include "input/input.h"

#include "input/perf_list.h"
#include "input/perf_open.h"

struct sl_error *input_open(const char *path, const struct input_options *options,
			    struct recording *ret)
{
	if (options->buffer)
		return error_create(SL_ERROR_USAGE,
				    "%s: is not a snapshot directory, so --buffer does not apply",
				    path);
	return perf_open(path, ret);
}

struct sl_error *
input_visit_records(const struct recording *recording,
		    bool (*visit)(void *context, const struct input_record *record), void *context)
{
	return recording->record_files ? perf_list_records(recording, visit, context) : NULL;
}
