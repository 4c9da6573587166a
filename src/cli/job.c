#include "job.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "options/chosen_call.h"
#include "output/escape.h"
#include "output/ledger.h"
#include "output/near_names.h"
#include "output/progress.h"
#include "output/table.h"
#include "sightline_capture.h"

#define THREADS_UNSET UINT64_MAX

struct input {
	struct words paths;
	struct sl_recording_options options;
	struct sl_capture_options capture;
	struct words code, elves;
	const char *snapshot;
	uint64_t threads;
	unsigned decoder, on_mismatch;
	bool strict;
	struct words filters[KEY_COUNT], calls;
	/* Of the job's recording, and of its earlier one. */
	struct chosen_call call, earlier_call;
};

#define AT(field) offsetof(struct input, field)

static const struct flag input_flags[] = {
	{ 'i', "input", "PATH", FLAG_LIST, AT(paths),
	  "a perf.data, an archive, a snapshot directory, or -; default perf.data" },
	{ 0, "buffer", "NAME", FLAG_TEXT, AT(options.buffer),
	  "one trace buffer of a snapshot directory; default all" },
	{ 0, "snapshot", "N[-M]", FLAG_TEXT, AT(snapshot),
	  "only these snapshots of a flight recording; info lists them" },
	{ 0, "registers", "FILE|LIST", FLAG_TEXT, AT(options.registers),
	  "read a bare sink dump: a device .ini, or TRCCONFIGR=0x1,..." },
	{ 0, "elf", "FILE[@ADDRESS]", FLAG_LIST, AT(elves),
	  "a program or module of a sink dump or snapshot; may be repeated" },
	{ 0, "framing", "KIND", FLAG_TEXT, AT(capture.framing),
	  "of a sink dump: raw, frames[@BYTE], tpiu or dstream; default auto" },
	{ 0, "console-log", "FILE", FLAG_TEXT, AT(capture.console_log),
	  "what the kernel of a sink dump or snapshot printed" },
	{ 0, "symfs", "DIR", FLAG_TEXT, AT(options.symfs),
	  "look for the recorded paths under DIR" },
	{ 0, "code", "PATH", FLAG_LIST, AT(code),
	  "a file or folder to search for code; may be repeated" },
	{ 'k', "vmlinux", "FILE", FLAG_TEXT, AT(options.vmlinux),
	  "the kernel's vmlinux, or its Image" },
	{ 0, "kallsyms", "FILE", FLAG_TEXT, AT(options.kallsyms), "the kernel's symbols" },
	{ 0, "decoder", "auto|native|opencsd", FLAG_CHOICE, AT(decoder),
	  "default auto: native where it knows the protocol" },
	{ 0, "on-mismatch", "auto|stop|follow", FLAG_CHOICE, AT(on_mismatch),
	  "where the trace contradicts the code; auto follows only in a snapshot" },
	{ 0, "virtual-timestamps", NULL, FLAG_SWITCH, AT(options.virtual_timestamps),
	  "take timestamps for the kernel's counter, as perf's --itrace=T does" },
	{ 'j', "threads", "N", FLAG_NUMBER, AT(threads),
	  "how many threads decode; default all cores" },
	{ 0, "strict", NULL, FLAG_SWITCH, AT(strict),
	  "exit with 3 if anything was lost, undecoded or ambiguous" },
	{ 0 },
};

/* In the order of enum sl_key. */
static const struct flag filter_flags[] = {
	{ 'c', "comms", "LIST", FLAG_LIST, AT(filters[SL_KEY_COMM]), "only these command names" },
	{ 0, "pid", "LIST", FLAG_LIST, AT(filters[SL_KEY_PID]), "only these processes" },
	{ 0, "tid", "LIST", FLAG_LIST, AT(filters[SL_KEY_TID]), "only these threads" },
	{ 'C', "cpu", "LIST", FLAG_LIST, AT(filters[SL_KEY_CPU]), "only these CPUs, as in 0,4-7" },
	{ 'd', "dsos", "LIST", FLAG_LIST, AT(filters[SL_KEY_DSO]),
	  "only these files, by path or base name" },
	{ 'S', "symbols", "LIST", FLAG_LIST, AT(filters[SL_KEY_SYMBOL]), "only these functions" },
	{ 0, "srcline", "LIST", FLAG_LIST, AT(filters[SL_KEY_SRCLINE]),
	  "only these source lines: FILE, FILE:12 or FILE:12-20" },
	{ 0 },
};

static const struct flag call_flags[] = {
	{ 0, "call", "FUNCTION#N", FLAG_LIST, AT(calls),
	  "only the Nth call of a function, with all that it called" },
	{ 0 },
};

/* Once the flags are parsed. */
static bool has_two_recordings(const struct job_plan *plan)
{
	return plan->takes_two_recordings || (plan->earlier_path && *plan->earlier_path);
}

/* Of two recordings, each may have its own. */
static enum status parse_calls(const struct job_plan *plan, struct input *input)
{
	const struct words *calls = &input->calls;
	enum status status;

	if (calls->count > 1U + has_two_recordings(plan))
		return complain(STATUS_USAGE, "a recording can be narrowed to only one --call");
	if (!calls->count)
		return STATUS_DONE;
	status = chosen_call_parse(calls->items[calls->count - 1], &input->call);
	if (!status && has_two_recordings(plan))
		status = chosen_call_parse(calls->items[0], &input->earlier_call);
	return status;
}

static enum status parse(const struct command *command, char **arguments,
			 const struct job_plan *plan, struct input *input, struct output_view *view)
{
	struct flag_group groups[6] = { 0 };
	size_t count = 0;
	enum status status;

	if (plan->flags)
		groups[count++] = (struct flag_group){ "Options", plan->flags, plan->settings };
	if (plan->takes_filters)
		groups[count++] = (struct flag_group){ "Filters", filter_flags, input };
	if (plan->takes_filters || plan->takes_call)
		groups[count++] = (struct flag_group){ plan->takes_filters ? NULL : "Filters",
						       call_flags, input };
	groups[count++] = (struct flag_group){ "Input", input_flags, input };
	groups[count] =
		(struct flag_group){ "Output",
				     plan->has_json_lines ? listing_view_flags : view_flags, view };
	status = flags_parse(command, groups, arguments,
			     plan->takes_functions	? &input->filters[SL_KEY_SYMBOL] :
			     plan->takes_two_recordings ? &input->paths :
							  plan->operands);
	if (!status && plan->takes_two_recordings && input->paths.count != 2)
		status = complain(
			STATUS_USAGE,
			"name two recordings or profiles, as in `sightline %s old.data new.data`",
			command->name);
	if (!status && !plan->takes_two_recordings && input->paths.count > 1)
		(void)complain(
			STATUS_DONE,
			"only the last -i is read; `sightline diff` compares two recordings, and `sightline merge` adds profiles");
	if (!status && !input->threads)
		status = complain(STATUS_USAGE, "-j takes a number of threads, from 1 up");
	if (!status)
		status = parse_calls(plan, input);
	if (!status && plan->prepare)
		status = plan->prepare(plan->settings);
	return status;
}

static enum status add_filter(struct sl_filter *filter, enum sl_key key, const char *values)
{
	struct sl_error *error = sl_filter_add(filter, key, values);
	enum status status;

	if (!error || sl_error_kind(error) != SL_ERROR_USAGE)
		return check(error);
	status =
		complain(STATUS_USAGE, "--%s: %s", filter_flags[key].name, sl_error_message(error));
	sl_error_destroy(error);
	return status;
}

static enum status make_filter(const struct input *input, struct sl_filter **ret)
{
	enum status status = check(sl_filter_create(ret));

	for (unsigned key = 0; key < KEY_COUNT; key++)
		for (size_t i = 0; !status && i < input->filters[key].count; i++)
			status = add_filter(*ret, key, input->filters[key].items[i]);
	return status;
}

static enum status open_recording(const struct input *input, const char *path, struct job *job)
{
	struct sl_recording_options options = input->options;
	struct sl_capture_options capture = input->capture;
	char buffer[64];

	job->path = path ? path : "perf.data";
	if (!path && access(job->path, F_OK) && errno == ENOENT)
		return complain(
			STATUS_FAILED,
			"there is no perf.data in this folder; name a recording with -i PATH, or make one with `sightline record`");
	if (input->snapshot && options.buffer)
		return complain(STATUS_USAGE, "--snapshot and --buffer exclude each other");
	if (input->snapshot) {
		(void)snprintf(buffer, sizeof(buffer), "snapshot-%s", input->snapshot);
		options.buffer = buffer;
	}
	options.size = sizeof(options);
	capture.size = sizeof(capture);
	options.code_paths = input->code.items;
	options.code_path_count = input->code.count;
	options.elves = input->elves.items;
	options.elf_count = input->elves.count;
	options.decoder = input->decoder;
	options.on_mismatch = input->on_mismatch;
	options.threads = input->threads <= UINT_MAX ? (unsigned)input->threads : 0;
	options.flags = input->strict ? 0 : SL_OPEN_MAY_SKIP;
	job->threads = options.threads;
	options.progress = progress_update;
	progress_begin();
	return check(sl_recording_open_capture(job->path, &options, &capture, &job->recording));
}

static enum status work(struct job *job, const struct job_plan *plan)
{
	struct sl_error *error;
	enum status status;

	view_open(&job->view);
	error = plan->work(job, plan->settings);
	if (!error)
		near_names_note(job);
	status = view_close(&job->view);
	job->notes.fd = STDERR_FILENO;
	out_deinit(&job->notes);
	if (error)
		return check(error);
	if (job->failed)
		return STATUS_FAILED;
	if (!status && job->has_grown)
		return STATUS_GROWN;
	return !status && job->strict && job->has_gaps ? STATUS_INCOMPLETE : status;
}

enum status job_run(const struct command *command, char **arguments, const struct job_plan *plan)
{
	struct job job = { .view = VIEW_DEFAULTS, .notes.fd = OUT_MEMORY };
	struct input input = { .threads = THREADS_UNSET };
	enum status status = parse(command, arguments, plan, &input, &job.view);

	job.strict = input.strict;
	job.filter_words = input.filters;
	if (input.calls.count) {
		job.call = input.calls.items[input.calls.count - 1];
		job.earlier_call = input.calls.items[0];
	}
	job.names_functions = input.filters[SL_KEY_SYMBOL].count;
	if (!status && plan->takes_filters)
		status = make_filter(&input, &job.filter);
	if (!status && has_two_recordings(plan)) {
		status = open_recording(
			&input, plan->earlier_path ? *plan->earlier_path : input.paths.items[0],
			&job);
		job.earlier_path = job.path;
		job.earlier = job.recording;
		job.recording = NULL;
	}
	if (!status)
		status = open_recording(
			&input, input.paths.count ? input.paths.items[input.paths.count - 1] : NULL,
			&job);
	if (!status)
		status = chosen_call_apply(&input.earlier_call, job.earlier, &job.notes);
	if (!status)
		status = chosen_call_apply(&input.call, job.recording, &job.notes);
	if (!status)
		status = work(&job, plan);
	else
		out_deinit(&job.notes);
	free(input.calls.items);
	free(input.call.function);
	free(input.earlier_call.function);
	sl_recording_close(job.recording);
	sl_recording_close(job.earlier);
	free(input.paths.items);
	sl_filter_destroy(job.filter);
	free(input.code.items);
	free(input.elves.items);
	for (size_t key = 0; key < KEY_COUNT; key++)
		free(input.filters[key].items);
	return status;
}

void job_conclude(struct job *job, const struct sl_ledger *ledger, enum ledger_shown shown)
{
	struct output_view *view = &job->view;

	if (view->format != FORMAT_TEXT)
		shown = SHOWN_NOTHING;
	if (view_is_one_object(view))
		ledger_write_json(view, ledger);
	else if (shown == SHOWN_NOTHING)
		ledger_note_totals(&job->notes, ledger);
	if (shown != SHOWN_ALL)
		ledger_note_gaps(&job->notes, ledger);
	view_complete(view);
	job->has_gaps = ledger->gap_count;
}

struct sl_error *job_filter_threads(const struct job *job, int32_t tid, struct sl_filter **ret)
{
	struct sl_error *error = sl_filter_create(ret);
	char number[sizeof("-2147483648")];

	if (error)
		return error;
	for (enum sl_key key = SL_KEY_COMM; key <= SL_KEY_CPU; key++)
		for (size_t i = 0; !error && i < job->filter_words[key].count; i++)
			if (key != SL_KEY_TID || tid == SL_UNKNOWN)
				error = sl_filter_add(*ret, key, job->filter_words[key].items[i]);
	(void)snprintf(number, sizeof(number), "%d", (int)tid);
	if (!error && tid != SL_UNKNOWN)
		error = sl_filter_add(*ret, SL_KEY_TID, number);
	return error;
}

bool job_filters_code(const struct job *job)
{
	return job->filter_words[SL_KEY_DSO].count || job->filter_words[SL_KEY_SYMBOL].count ||
	       job->filter_words[SL_KEY_SRCLINE].count;
}

void job_conclude_both(struct job *job, const struct sl_ledger *before,
		       const struct sl_ledger *after, enum ledger_shown shown)
{
	if (job->view.format == FORMAT_JSON)
		ledger_write_json_as(&job->view, "ledger_before", before);
	if (before->gap_count) {
		out_text(&job->notes, "sightline: before:\n");
		ledger_note_gaps(&job->notes, before);
		if (after->gap_count || shown == SHOWN_NOTHING)
			out_text(&job->notes, "sightline: after:\n");
	}
	job_conclude(job, after, shown);
	job->has_gaps |= before->gap_count;
}

void job_note_written(struct job *job, const char *path, uint64_t size_bytes)
{
	if (job->view.format != FORMAT_TEXT) {
		table_value(&job->view, "path", cell_text(path));
		table_value(&job->view, "size_bytes", cell_count(size_bytes));
		return;
	}
	out_text(&job->notes, "sightline: wrote ");
	escape_terminal(&job->notes, path);
	out_text(&job->notes, " (");
	out_size(&job->notes, size_bytes);
	out_text(&job->notes, ")\n");
}

void job_note_paths(struct job *job, const char *words, const char *const *paths, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		out_format(&job->notes, "sightline: %s ", words);
		escape_terminal(&job->notes, paths[i]);
		out_char(&job->notes, '\n');
	}
}

bool job_abandoned(const struct job *job)
{
	int errnum = job->view.out.errnum;

	return errnum && (errnum != EPIPE || !job->strict);
}
