#include <sightline_archive.h>

#include "job.h"
#include "output/escape.h"

static const struct flag flags[] = {
	{ 'o', "output", "FILE", FLAG_TEXT, offsetof(struct sl_archive_options, path),
	  "default sightline.archive" },
	{ 0, "sources", NULL, FLAG_SWITCH, offsetof(struct sl_archive_options, sources),
	  "also store the source files of the lines that ran" },
	{ 0 },
};

static struct sl_error *work(struct job *job, void *context)
{
	const struct sl_archive_options *options = context;
	struct sl_archive *result;
	struct sl_error *error = sl_archive_create(job->recording, options, &result);

	if (error)
		return error;
	job_note_written(job, options->path, result->size_bytes);
	if (result->split_dwarf_count)
		out_format(
			&job->notes,
			"sightline: programs whose .dwo files are not stored, so that their types and inlined calls are missing elsewhere: %zu\n",
			result->split_dwarf_count);
	job_note_paths(job, "it holds a copy of", result->outside_paths, result->outside_count);
	job_conclude(job, result->ledger, SHOWN_NOTHING);
	sl_archive_destroy(result);
	return NULL;
}

static enum status run(const struct command *command, char **arguments)
{
	struct sl_archive_options options = { .size = sizeof(options),
					      .path = "sightline.archive" };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags, .settings = &options, .work = work });
}

const struct command archive_command = {
	.name = "archive",
	.summary = "put a recording and all the code that it needs in one file",
	.examples = "  sightline archive --symfs sysroot -o run.archive\n"
		    "  sightline report -i run.archive\n",
	.run = run,
};
