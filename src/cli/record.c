#include <ctype.h>
#include <inttypes.h>
#include <sightline_record.h>
#include <stdio.h>

#include "flags.h"

#define PAGE_BYTES 4096
#define AT(field) offsetof(struct settings, field)

struct settings {
	struct sl_record_options options;
	struct words events, filters;
	const char *pages;
	bool emulate, per_thread, all_cpus;
};

static const struct flag recording_flags[] = {
	{ 'o', "output", "FILE", FLAG_TEXT, AT(options.output), "where to write (perf.data)" },
	{ 'e', "event", "EVENT", FLAG_LIST, AT(events), "what to trace (cs_etm//u)" },
	{ 0, "filter", "FILTER", FLAG_LIST, AT(filters),
	  "trace only some code, as in 'filter main @ ./program'" },
	{ 0, "per-thread", NULL, FLAG_SWITCH, AT(per_thread), "a buffer for each thread" },
	{ 'a', "all-cpus", NULL, FLAG_SWITCH, AT(all_cpus), "trace CPU-wide" },
	{ 'm', "mmap-pages", ",SIZE", FLAG_TEXT, AT(pages),
	  "the size of each trace buffer, in pages or with B, K, M or G" },
	{ 0, "no-capture", NULL, FLAG_SWITCH, AT(options.no_capture),
	  "leave out code that is in no file, such as a JIT's" },
	{ 0 },
};

static const struct flag emulation_flags[] = {
	{ 0, "emulate", NULL, FLAG_SWITCH, AT(emulate), "run an arm64 program under qemu-aarch64" },
	{ 0, "sysroot", "DIR", FLAG_TEXT, AT(options.sysroot),
	  "where its loader and libraries are" },
	{ 0, "ete", NULL, FLAG_SWITCH, AT(options.ete),
	  "model ETE and TRBE, not ETMv4 and an ETR" },
	{ 0, "time-slice", "NS", FLAG_NUMBER, AT(options.time_slice_ns),
	  "move each thread to the next CPU this often" },
	{ 0, "log", "FILE", FLAG_TEXT, AT(options.log), "also write what was executed, as text" },
	{ 0, "log-order", NULL, FLAG_SWITCH, AT(options.log_order), "and in which order" },
	{ 0 },
};

static volatile sig_atomic_t stop_signal;

static void note_signal(int number)
{
	stop_signal = number;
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

/* perf's "PAGES,PAGES", of which the second is for the trace. 0 if it is not that. */
static uint64_t parse_buffer_size(const char *text)
{
	static const char units[] = "BKMG";
	const char *size = strchr(text, ',');
	char *end;

	if (!size || !isdigit((unsigned char)size[1]))
		return 0;
	uint64_t count = strtoull(size + 1, &end, 10), unit_bytes = PAGE_BYTES;

	if (*end) {
		const char *unit = strchr(units, toupper((unsigned char)*end));

		if (!unit || end[1])
			return 0;
		unit_bytes = 1ULL << (10 * (unit - units));
	}
	return count > UINT64_MAX / unit_bytes ? UINT64_MAX : count * unit_bytes;
}

/* NULL if there are none. */
static char *join_filters(const struct words *filters)
{
	char *joined = NULL;
	size_t length = 0;

	for (size_t i = 0; i < filters->count; i++) {
		size_t room = strlen(filters->items[i]) + sizeof(", ");

		joined = resize(joined, length + room, 1);
		length += snprintf(joined + length, room, "%s%s", i ? ", " : "", filters->items[i]);
	}
	return joined;
}

static enum status settle(struct settings *settings, struct words *command)
{
	struct sl_record_options *options = &settings->options;

	if (!command->count)
		return complain(STATUS_USAGE,
				"name a program, as in `sightline record --emulate -- ./program`");
	if (settings->events.count > 1)
		return complain(STATUS_USAGE,
				"give one -e, with all its terms between the slashes");
	if (settings->per_thread && settings->all_cpus)
		return complain(STATUS_USAGE, "--per-thread and -a exclude each other");
	if (options->log_order && !options->log)
		return complain(STATUS_USAGE, "--log-order needs --log FILE");
	if (settings->pages && !(options->buffer_bytes = parse_buffer_size(settings->pages)))
		return complain(STATUS_USAGE,
				"-m '%s': the trace buffer's size follows a comma, as in -m,64K",
				settings->pages);
	command->items = (const char **)resize((void *)command->items, command->count + 1,
					       sizeof(*command->items));
	command->items[command->count] = NULL;
	options->command = command->items;
	options->event = settings->events.count ? settings->events.items[0] : NULL;
	options->source = settings->emulate ? SL_RECORD_EMULATED_PROGRAM : SL_RECORD_HARDWARE;
	options->scope = settings->per_thread ? SL_RECORD_PER_THREAD :
			 settings->all_cpus   ? SL_RECORD_CPU_WIDE :
						SL_RECORD_PER_CPU;
	return STATUS_DONE;
}

static void warn_of(uint64_t count, const char *what)
{
	if (count)
		(void)complain(STATUS_DONE, "%s: %" PRIu64, what, count);
}

static enum status sum_up(const struct sl_record_options *options,
			  const struct sl_record_result *result)
{
	const char *program = options->command[0];

	if (stop_signal)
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
	warn_of(result->untraced_programs, "programs it started that are not arm64, so not traced");
	warn_of(result->untraced_threads, "threads not traced, because too many ran at once");
	warn_of(result->unfinished_processes, "processes that outlive it, traced only until now");
	warn_of(result->lost_bytes, "bytes of trace lost to a full buffer (raise -m,SIZE)");
	if (!result->trace_bytes && options->filter)
		(void)complain(STATUS_DONE, "the program ran no code that the filter selects");
	return complain(STATUS_DONE, "wrote %" PRIu64 " bytes of emulated trace to %s",
			result->trace_bytes, options->output);
}

static enum status record(struct settings *settings)
{
	struct sl_record_result result = { .size = sizeof(result) };
	char *filter = join_filters(&settings->filters);

	settings->options.filter = filter;
	settings->options.stop_signal = &stop_signal;
	catch_stop_signals();
	enum status status = check(sl_record(&settings->options, &result));

	if (status == STATUS_DONE)
		status = sum_up(&settings->options, &result);
	free(filter);
	return status;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = {
		.options = { .size = sizeof(settings.options), .output = "perf.data" },
	};
	const struct flag_group groups[] = {
		{ "Recording", recording_flags, &settings },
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
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "trace a program",
	.operands = "-- PROGRAM [ARGUMENTS]",
	.examples =
		"  sightline record --emulate -- ./program\n"
		"  sightline record --emulate -e cs_etm/cycacc,timestamp/u -- ./program\n"
		"  sightline record --emulate --filter 'filter parse @ ./program' -- ./program\n",
	.run = run,
};
