#include <ctype.h>
#include <inttypes.h>
#include <sightline_record.h>
#include <stdio.h>
#include <unistd.h>

#include "options/flags.h"

#define EMULATED_PAGE_BYTES 4096
#define NOT_GIVEN UINT64_MAX
#define AT(field) offsetof(struct settings, field)

struct settings {
	struct sl_record_options options;
	struct words events, filters, copies, qemu_options, triggers;
	const char *pages, *max_size;
	/* 0 for none, and then in the order of the flag's choices. */
	unsigned emulate;
	bool per_thread, all_cpus;
};

static const struct flag recording_flags[] = {
	{ 'o', "output", "FILE", FLAG_TEXT, AT(options.output),
	  "where to write; default perf.data" },
	{ 'e', "event", "EVENT", FLAG_LIST, AT(events),
	  "what to record, as in perf; default cs_etm//u; may be repeated" },
	{ 0, "filter", "FILTER", FLAG_LIST, AT(filters),
	  "trace only some code, as in 'filter main @ ./program'" },
	{ 0, "per-thread", NULL, FLAG_SWITCH, AT(per_thread),
	  "a buffer for each thread, not for each CPU" },
	{ 'a', "all-cpus", NULL, FLAG_SWITCH, AT(all_cpus), "trace all that runs, on every CPU" },
	{ 'm', "mmap-pages", "RING,TRACE", FLAG_TEXT, AT(pages),
	  "the size of each buffer, in pages or with B, K, M or G" },
	{ 0, "max-size", "SIZE", FLAG_TEXT, AT(max_size),
	  "stop when the file is this large, in bytes or with K, M or G" },
	{ 'S', "snapshot", NULL, FLAG_SWITCH, AT(options.snapshot),
	  "keep only the newest trace, on SIGUSR2 and at the end" },
	{ 0, "trigger", "FUNCTION", FLAG_LIST, AT(triggers),
	  "take a snapshot at each hit of this or of sdt_PROVIDER:NAME; may be repeated" },
	{ 0, "trigger-count", "N", FLAG_NUMBER, AT(options.trigger_count),
	  "the most snapshots that triggers take; default 32" },
	{ 'd', "data", NULL, FLAG_SWITCH, AT(options.data_addresses),
	  "add data addresses to samples; with --emulate, sample loads and stores" },
	{ 'c', "count", "N", FLAG_NUMBER, AT(options.period), "sample every Nth occurrence" },
	{ 0, "no-capture", NULL, FLAG_SWITCH, AT(options.no_capture),
	  "leave out code that is in no file, such as a JIT's" },
	{ 0 },
};

static const struct flag hardware_flags[] = {
	{ 'p', "pid", "PIDS", FLAG_TEXT, AT(options.pids), "record running processes" },
	{ 't', "tid", "TIDS", FLAG_TEXT, AT(options.tids), "record running threads" },
	{ 'C', "cpu", "CPUS", FLAG_TEXT, AT(options.cpus), "record these CPUs, as in 0,2-3" },
	{ 'F', "freq", "HZ", FLAG_NUMBER, AT(options.frequency_hz), "sample this often" },
	{ 0, "user-regs", NULL, FLAG_SWITCH, AT(options.user_registers),
	  "add the program's registers to samples" },
	{ 'N', "no-buildid-cache", NULL, FLAG_SWITCH, AT(options.no_cache),
	  "copy no binary to ~/.debug" },
	{ 0, "dry-run", NULL, FLAG_SWITCH, AT(options.dry_run),
	  "show what would be chosen, and run nothing" },
	{ 0, "root", "DIR", FLAG_TEXT, AT(options.system_root),
	  "for --dry-run, a copy of another machine's /sys, as DIR/sys" },
	{ 0 },
};

static const struct flag emulation_flags[] = {
	{ 0, "emulate", "none|program|system", FLAG_OPTIONAL_CHOICE, AT(emulate),
	  "run an arm64 program under QEMU, or a whole guest with its kernel" },
	{ 0, "kernel", "IMAGE", FLAG_TEXT, AT(options.kernel),
	  "the guest's kernel; default Debian's" },
	{ 0, "cpus", "N", FLAG_NUMBER, AT(options.cpu_count),
	  "how many CPUs the guest has, from 1 to 4; default 2" },
	{ 0, "copy", "FILE", FLAG_LIST, AT(copies),
	  "put a file where the guest's command starts; may be repeated" },
	{ 0, "qemu-option", "WORD", FLAG_LIST, AT(qemu_options),
	  "one more argument for the guest's QEMU; may be repeated" },
	{ 0, "sysroot", "DIR", FLAG_TEXT, AT(options.sysroot),
	  "where the program's arm64 loader and libraries are" },
	{ 0, "ete", NULL, FLAG_SWITCH, AT(options.ete),
	  "model ETE and TRBE, not ETMv4 and an ETR" },
	{ 0, "time-slice", "NS", FLAG_NUMBER, AT(options.time_slice_ns),
	  "move each thread to the next CPU this often" },
	{ 0, "log", "FILE", FLAG_TEXT, AT(options.log), "also write what was executed, as text" },
	{ 0, "log-order", NULL, FLAG_SWITCH, AT(options.log_order),
	  "with --log, also write the order of execution" },
	{ 0 },
};

static volatile sig_atomic_t stop_signal, snapshot_requests;

static void note_signal(int number)
{
	stop_signal = number;
}

static void request_snapshot(int number)
{
	(void)number;
	snapshot_requests = (snapshot_requests + 1) % 128;
}

static void show_notice(void *context, const char *message)
{
	(void)context;
	(void)complain(STATUS_DONE, "%s", message);
}

/* One that we were told to ignore, as by nohup, stays ignored for the program too. */
static void catch_stop_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART }, before;

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
	/* Were it ignored, the program's exit status would be thrown away. */
	(void)signal(SIGCHLD, SIG_DFL);
}

/* Pages, or bytes with a unit, or nothing for 0. Steps over it; false if it is none of these. */
static bool take_size(const char **at, uint64_t page_bytes, uint64_t *ret)
{
	static const char units[] = "BKMG";
	char *end;

	if (!isdigit((unsigned char)**at))
		return !**at || **at == ',';
	uint64_t count = strtoull(*at, &end, 10);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	uint64_t unit_bytes = unit ? 1ULL << (10 * (unit - units)) : page_bytes;

	*at = end + !!unit;
	*ret = count > UINT64_MAX / unit_bytes ? UINT64_MAX : count * unit_bytes;
	return count;
}

/* perf's "RING,TRACE". The emulator has only the second. */
static bool parse_buffer_sizes(struct settings *settings)
{
	struct sl_record_options *options = &settings->options;
	uint64_t page_bytes = settings->emulate ? EMULATED_PAGE_BYTES : getpagesize();
	const char *at = settings->pages;

	if (!take_size(&at, page_bytes, &options->ring_bytes))
		return false;
	if (*at != ',')
		return !*at && options->ring_bytes && !settings->emulate;
	at++;
	return take_size(&at, page_bytes, &options->buffer_bytes) && !*at && options->buffer_bytes;
}

static bool parse_max_size(const char *text, uint64_t *ret)
{
	return take_size(&text, 1, ret) && !*text && *ret;
}

/* With commas between them; NULL if there are none. */
static char *join(const struct words *words)
{
	char *joined = NULL;
	size_t length = 0;

	for (size_t i = 0; i < words->count; i++) {
		size_t room = strlen(words->items[i]) + sizeof(", ");

		joined = resize(joined, length + room, 1);
		length += snprintf(joined + length, room, "%s%s", i ? ", " : "", words->items[i]);
	}
	return joined;
}

/* Ends the words with NULL, which is not counted. */
static const char *const *as_list(struct words *words)
{
	words->items = (const char **)resize((void *)words->items, words->count + 1,
					     sizeof(*words->items));
	words->items[words->count] = NULL;
	return words->items;
}

static enum status settle(struct settings *settings, struct words *command)
{
	static const enum sl_record_source sources[] = { SL_RECORD_HARDWARE,
							 SL_RECORD_EMULATED_PROGRAM,
							 SL_RECORD_EMULATED_SYSTEM };
	struct sl_record_options *options = &settings->options;

	if (!command->count && sources[settings->emulate] == SL_RECORD_EMULATED_SYSTEM)
		return complain(STATUS_USAGE,
				"name a command, as in `sightline record --emulate=system -- ls`");
	if (!command->count && settings->emulate)
		return complain(STATUS_USAGE,
				"name a program, as in `sightline record --emulate -- ./program`");
	if (settings->events.count > 1 && settings->emulate)
		return complain(STATUS_USAGE,
				"give one -e, with all its terms between the slashes");
	if (settings->per_thread && settings->all_cpus)
		return complain(STATUS_USAGE, "--per-thread and -a exclude each other");
	if (options->log_order && !options->log)
		return complain(STATUS_USAGE, "--log-order needs --log FILE");
	if (settings->pages && !parse_buffer_sizes(settings))
		return complain(STATUS_USAGE,
				"-m '%s': the trace buffer's size follows a comma, as in -m,64K",
				settings->pages);
	if (settings->max_size && !parse_max_size(settings->max_size, &options->max_size_bytes))
		return complain(STATUS_USAGE, "--max-size '%s': write a size like 200M",
				settings->max_size);
	if (!options->cpu_count)
		return complain(STATUS_USAGE, "--cpus can be 1 to 4");
	if (options->cpu_count == NOT_GIVEN)
		options->cpu_count = 0;
	if (!options->trigger_count)
		return complain(STATUS_USAGE, "--trigger-count takes a number from 1 up");
	if (options->trigger_count == NOT_GIVEN)
		options->trigger_count = 0;
	options->triggers = settings->triggers.count ? as_list(&settings->triggers) : NULL;
	options->command = as_list(command);
	options->copies = settings->copies.count ? as_list(&settings->copies) : NULL;
	options->emulator_options =
		settings->qemu_options.count ? as_list(&settings->qemu_options) : NULL;
	options->source = sources[settings->emulate];
	options->scope = settings->per_thread ? SL_RECORD_PER_THREAD :
			 settings->all_cpus   ? SL_RECORD_CPU_WIDE :
						SL_RECORD_PER_CPU;
	return STATUS_DONE;
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void warn_of(uint64_t count, const char *what)
{
	if (count)
		(void)complain(STATUS_DONE, "%s: %" PRIu64, what, count);
}

static enum status sum_up_hardware(const struct sl_record_options *options,
				   const struct sl_record_result *result)
{
	warn_of(result->untraced_threads,
		"new threads and processes, which are not followed with -t or --per-thread");
	warn_of(result->lost_records,
		"records lost to a full ring (raise -m SIZE, or record less)");
	if (options->event && strstr(options->event, "sdt_")) {
		warn_of(result->unfinished_processes,
			"processes that outlive it, probed only until now");
		return complain(STATUS_DONE, "wrote %" PRIu64 " hit%s to %s", result->samples,
				plural(result->samples), options->output);
	}
	warn_of(result->unfinished_processes, "processes that outlive it, recorded only until now");
	/* A flight recorder overwrites on purpose. */
	warn_of(result->snapshots ? 0 : result->trace_losses,
		"times that trace was lost (raise -m,SIZE, or narrow it with --filter)");
	if (!result->trace_bytes && options->filter)
		(void)complain(STATUS_DONE, "no code ran that the filter selects");
	if (!result->samples && !result->trace_bytes)
		return complain(STATUS_DONE, "wrote %s, which holds no sample and no trace",
				options->output);
	if (result->samples)
		(void)complain(STATUS_DONE, "wrote %" PRIu64 " sample%s to %s", result->samples,
			       plural(result->samples), options->output);
	if (result->trace_bytes)
		(void)complain(STATUS_DONE, "wrote %" PRIu64 " bytes of trace to %s",
			       result->trace_bytes, options->output);
	return STATUS_DONE;
}

static enum status sum_up(const struct sl_record_options *options,
			  const struct sl_record_result *result)
{
	const char *program = options->command[0] ? options->command[0] : "the target";

	if (result->reached_max_size)
		(void)complain(STATUS_DONE,
			       "stopped at --max-size; what %s ran until then is recorded",
			       program);
	else if (stop_signal)
		(void)complain(STATUS_DONE,
			       "interrupted (SIG%s); what %s ran until then is recorded",
			       sigabbrev_np(stop_signal), program);
	else if (result->signal)
		(void)complain(STATUS_DONE,
			       "%s was ended by signal %d (%s); what it ran until then is recorded",
			       program, result->signal, strsignal(result->signal));
	else if (result->exit_status)
		(void)complain(STATUS_DONE, "%s exited with status %d", program,
			       result->exit_status);
	if (result->snapshots > 1)
		(void)complain(
			STATUS_DONE,
			"took %" PRIu64
			" snapshots; `sightline info` lists them, and --snapshot N reads one",
			result->snapshots);
	if (options->source == SL_RECORD_HARDWARE)
		return sum_up_hardware(options, result);
	warn_of(result->untraced_programs,
		"programs it started that are not arm64, or ran as another user, so not traced");
	warn_of(result->untraced_threads, "threads not traced, because too many ran at once");
	warn_of(result->unfinished_processes, "processes that outlive it, traced only until now");
	warn_of(result->lost_bytes, "bytes of trace lost to a full buffer (raise -m,SIZE)");
	if (!result->trace_bytes && options->filter)
		(void)complain(STATUS_DONE, "the program ran no code that the filter selects");
	if (options->data_addresses)
		return complain(STATUS_DONE,
				"took %" PRIu64 " emulated SPE samples, and wrote %" PRIu64
				" bytes of them to %s",
				result->samples, result->trace_bytes, options->output);
	return complain(STATUS_DONE, "wrote %" PRIu64 " bytes of emulated trace to %s",
			result->trace_bytes, options->output);
}

static enum status record(struct settings *settings)
{
	struct sl_record_result result = { .size = sizeof(result) };
	char *filter = join(&settings->filters), *events = join(&settings->events);

	settings->options.event = events;
	settings->options.filter = filter;
	settings->options.stop_signal = &stop_signal;
	settings->options.snapshot_requests = &snapshot_requests;
	settings->options.notice = show_notice;
	catch_stop_signals();
	if (settings->options.snapshot || settings->options.triggers)
		(void)signal(SIGUSR2, request_snapshot);
	enum status status = check(sl_record(&settings->options, &result));

	if (status == STATUS_DONE && !settings->options.dry_run)
		status = sum_up(&settings->options, &result);
	free(events);
	free(filter);
	return status;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = {
		.options = { .size = sizeof(settings.options),
			     .output = "perf.data",
			     .cpu_count = NOT_GIVEN,
			     .trigger_count = NOT_GIVEN },
	};
	const struct flag_group groups[] = {
		{ "Recording", recording_flags, &settings },
		{ "Hardware", hardware_flags, &settings },
		{ "Emulation", emulation_flags, &settings },
		{ 0 },
	};
	struct words program = { 0 };
	enum status status = flags_parse(command, groups, arguments, &program);

	if (status == STATUS_DONE)
		status = settle(&settings, &program);
	if (status == STATUS_DONE)
		status = record(&settings);
	free((void *)program.items);
	free((void *)settings.events.items);
	free((void *)settings.filters.items);
	free((void *)settings.triggers.items);
	free((void *)settings.copies.items);
	free((void *)settings.qemu_options.items);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "trace a program: on hardware, under emulation, or at SDT probes",
	.operands = "-- PROGRAM [ARGUMENTS]",
	.examples =
		"  sightline record -- ./program\n"
		"  sightline record -e cs_etm/cycacc/k -a -- sleep 1\n"
		"  sightline record -e page-faults -p 412\n"
		"  sightline record --trigger on_timeout -m,4M -p 412\n"
		"  sightline record -e 'sdt_python:*' -- python3 job.py\n"
		"  sightline record --emulate -- ./program\n"
		"  sightline record --emulate -e cs_etm/cycacc,timestamp/u -- ./program\n"
		"  sightline record --emulate --filter 'filter parse @ ./program' -- ./program\n"
		"  sightline record --emulate=system --copy my.ko -- insmod my.ko\n",
	.run = run,
};
