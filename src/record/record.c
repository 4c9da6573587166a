#include "record/emulate.h"
#include "record/output.h"

static struct sl_error *record(struct sl_record_options *options, struct sl_record_result *ret)
{
	if (!options->command || !options->command[0])
		return error_create(SL_ERROR_USAGE, "there is no program to record");
	if (options->log_order && !options->log)
		return error_create(SL_ERROR_USAGE, "the order of execution needs a log to go in");
	if (!options->output)
		options->output = "perf.data";
	if (options->log && output_paths_clash(options->log, options->output))
		return error_create(SL_ERROR_USAGE, "the log and the recording cannot both be %s",
				    options->log);
	if (options->source != SL_RECORD_EMULATED_PROGRAM)
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"this version records only under emulation; add --emulate, or on hardware use `perf record -e cs_etm//u`");
	return emulate_program(options, ret);
}

struct sl_error *sl_record(const struct sl_record_options *options, struct sl_record_result *ret)
{
	struct sl_record_options known = { 0 };
	struct sl_record_result result = { .size = ret->size };

	for (size_t i = sizeof(known); i < options->size; i++) {
		if (((const uint8_t *)options)[i])
			return error_create(
				SL_ERROR_UNSUPPORTED,
				"a recording option is set that this libsightline does not have");
	}
	memcpy(&known, options, MIN(options->size, sizeof(known)));
	struct sl_error *error = record(&known, &result);

	memcpy(ret, &result, MIN(result.size, sizeof(result)));
	return error;
}
