#include "record/record.h"

#include <limits.h>
#include <unistd.h>

#include "emulate/system/session.h"
#include "emulate/user/session.h"
#include "os/output.h"
#include "record/hardware/session.h"
#include "record/probes/session.h"

#define BUFFER_MAX_BYTES (1ULL << 32)
#define FILE_MIN_BYTES (16U << 10)

static bool is_input(const void *inputs, const struct stat *file)
{
	const struct sl_record_options *options = inputs;
	bool found = path_is_file(options->kernel, file) ||
		     path_is_file(options->command ? options->command[0] : NULL, file);

	for (const char *const *copy = options->copies; copy && *copy; copy++)
		found = found || path_is_file(*copy, file);
	return found;
}

/* An earlier recording is kept as FILE.old, which replaces what had that name. */
static struct sl_error *guard_outputs(const struct sl_record_options *options)
{
	struct guard guard = { FILE_PERF_DATA, is_input, options };
	struct sl_error *error = guard_check(&guard, options->output);
	char old[PATH_MAX];

	(void)snprintf(old, sizeof(old), "%s.old", options->output);
	if (!error && !access(options->output, F_OK))
		error = guard_check(&guard, old);
	guard.kind = FILE_OTHER;
	return error || !options->log ? error : guard_check(&guard, options->log);
}

static struct sl_error *record_emulated(const struct sl_record_options *options,
					struct sl_record_result *ret)
{
	if (options->pids || options->tids || options->cpus || options->frequency_hz ||
	    options->user_registers || options->dry_run)
		return error_create(
			SL_ERROR_USAGE,
			"-p, -t, -C, -F, --user-regs and --dry-run do not work with --emulate");
	if (options->snapshot && options->data_addresses)
		return error_create(SL_ERROR_USAGE,
				    "--snapshot and --trigger are for trace, not for --data");
	if (options->period && !options->data_addresses)
		return error_create(SL_ERROR_USAGE, "with --emulate, -c needs --data");
	if (!options->command)
		return error_create(SL_ERROR_USAGE, "there is no program to record");
	if (names_probes(options->event))
		return error_create(
			SL_ERROR_USAGE,
			"--emulate cannot fetch a probe's arguments; leave out -e, and `sightline script --probes` finds the hits in the trace");
	if (options->log_order && !options->log)
		return error_create(SL_ERROR_USAGE, "the order of execution needs a log to go in");
	if (options->log && output_paths_clash(options->log, options->output))
		return error_create(SL_ERROR_USAGE, "the log and the recording cannot both be %s",
				    options->log);
	if (options->source == SL_RECORD_EMULATED_SYSTEM)
		return emulate_system(options, ret);
	return emulate_program(options, ret);
}

static struct sl_error *record_hardware(const struct sl_record_options *options,
					struct sl_record_result *ret)
{
	if (options->sysroot || options->log || options->log_order || options->time_slice_ns ||
	    options->ete)
		return error_create(SL_ERROR_USAGE,
				    "--sysroot, --ete, --time-slice and --log need --emulate");
	if (!options->command && !options->pids && !options->tids && !options->cpus &&
	    options->scope != SL_RECORD_CPU_WIDE && !options->dry_run)
		return error_create(
			SL_ERROR_USAGE,
			"name a program, as in `sightline record -- ./program`, or use -p, -t, -C or -a");
	if (options->period && options->frequency_hz)
		return error_create(SL_ERROR_USAGE, "-c and -F exclude each other");
	return (names_probes(options->event) ? record_probes : record_live)(options, ret);
}

struct sl_error *record_run(struct sl_record_options *options, struct sl_record_result *ret)
{
	if (options->command && !options->command[0])
		options->command = NULL;
	if (!options->output)
		options->output = "perf.data";
	if (options->triggers && !options->triggers[0])
		options->triggers = NULL;
	options->snapshot |= options->triggers != NULL;
	if (options->trigger_count && !options->triggers)
		return error_create(SL_ERROR_USAGE, "--trigger-count needs --trigger");
	if (options->triggers && names_probes(options->event))
		return error_create(
			SL_ERROR_USAGE,
			"--trigger saves trace, and -e with probes records none; to trigger on a probe, write --trigger sdt_PROVIDER:NAME");
	if (options->system_root && !options->dry_run)
		return error_create(SL_ERROR_USAGE,
				    "--root describes another machine; add --dry-run");
	if (MAX(options->buffer_bytes, options->ring_bytes) > BUFFER_MAX_BYTES)
		return error_create(SL_ERROR_USAGE, "a buffer can be 4G at most");
	if (options->max_size_bytes && options->max_size_bytes < FILE_MIN_BYTES)
		return error_create(SL_ERROR_USAGE, "--max-size must be at least 16K");
	if (options->source != SL_RECORD_EMULATED_SYSTEM &&
	    (options->kernel || options->copies || options->emulator_options))
		return error_create(SL_ERROR_USAGE,
				    "--kernel, --copy and --qemu-option need --emulate=system");
	if (options->source != SL_RECORD_EMULATED_SYSTEM && options->cpu_count)
		return error_create(
			SL_ERROR_USAGE,
			"--cpus needs --emulate=system; -C chooses among a machine's CPUs");
	struct sl_error *error = options->dry_run ? NULL : guard_outputs(options);

	if (error)
		return error;
	if (options->source == SL_RECORD_HARDWARE)
		return record_hardware(options, ret);
	if (options->source == SL_RECORD_EMULATED_PROGRAM ||
	    options->source == SL_RECORD_EMULATED_SYSTEM)
		return record_emulated(options, ret);
	return error_create(SL_ERROR_UNSUPPORTED, "this libsightline has no such source of trace");
}
