#include <sightline_export.h>
#include <strings.h>

#include "job.h"
#include "options/suggest.h"
#include "output/escape.h"
#include "output/ledger.h"
#include "output/table.h"

struct settings {
	const char *format, *path, *baseline, *time;
	bool inlined;
};

static const struct flag flags[] = {
	{ 0, "to", "FORMAT", FLAG_TEXT, offsetof(struct settings, format),
	  "what to write; leave it out for a list" },
	{ 'o', "output", "PATH", FLAG_TEXT, offsetof(struct settings, path),
	  "a file, or - for standard output; each format has a default" },
	{ 0, "inline", NULL, FLAG_SWITCH, offsetof(struct settings, inlined),
	  "in html, folded and pprof, give inlined functions frames" },
	{ 0, "baseline", "PATH", FLAG_TEXT, offsetof(struct settings, baseline),
	  "in html, also show what changed since this recording or profile" },
	TIME_FLAG(offsetof(struct settings, time)),
	{ 0 },
};

static enum status list_formats(void)
{
	const struct sl_export_format *format;

	for (size_t i = 0; (format = sl_export_format(i)); i++)
		complain(STATUS_USAGE, "  --to %-9s %s", format->name, format->summary);
	return STATUS_USAGE;
}

static enum status find_format(void *context)
{
	struct settings *settings = context;
	struct suggestion suggestion = { .typed = settings->format };
	const struct sl_export_format *format;

	if (!settings->format) {
		complain(STATUS_USAGE, "export needs one of these formats:");
		return list_formats();
	}
	for (size_t i = 0; (format = sl_export_format(i)); i++) {
		if (strcasecmp(settings->format, format->name) == 0) {
			settings->path = settings->path ? settings->path : format->default_path;
			return STATUS_DONE;
		}
		suggestion_offer(&suggestion, format->name);
	}
	if (suggestion.best)
		return complain(STATUS_USAGE, "there is no format '%s'; did you mean '%s'?",
				settings->format, suggestion.best);
	complain(STATUS_USAGE, "there is no format '%s'; the formats are:", settings->format);
	return list_formats();
}

static void describe(struct job *job, const struct sl_export *result, bool to_standard_output)
{
	if (to_standard_output)
		job->view.format = FORMAT_TEXT;
	else
		job_note_written(job, result->path, result->size_bytes);
	for (const char *line = result->note; line && *line;) {
		size_t length = strcspn(line, "\n");
		struct out copy = { .fd = OUT_MEMORY };

		out_bytes(&copy, line, length);
		out_text(&job->notes, "sightline: ");
		escape_terminal(&job->notes, out_take(&copy));
		out_char(&job->notes, '\n');
		out_deinit(&copy);
		line += length + (line[length] == '\n');
	}
	job_note_paths(job, "it holds source, code or names from", result->outside_paths,
		       result->outside_count);
	if (result->baseline_ledger)
		job_conclude_both(job, result->baseline_ledger, result->ledger, SHOWN_NOTHING);
	else
		job_conclude(job, result->ledger, SHOWN_NOTHING);
}

static const char *title_of(struct out *text, const char *path, const char *call)
{
	if (!path || !call)
		return path;
	out_format(text, "%s, call %s", path, call);
	return out_take(text);
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	struct out title = { .fd = OUT_MEMORY }, earlier_title = { .fd = OUT_MEMORY };
	struct sl_export_options options = {
		.size = sizeof(options),
		.format = settings->format,
		.path = settings->path,
		.title = title_of(&title, job->path, job->call),
		.filter = job->filter,
		.time = settings->time,
		.inlined = settings->inlined,
		.baseline = job->earlier,
		.baseline_title = title_of(&earlier_title, job->earlier_path, job->earlier_call),
		.full_names = job->view.full_names
	};
	struct sl_export *result;
	struct sl_error *error = sl_export_create(job->recording, &options, &result);

	out_deinit(&title);
	out_deinit(&earlier_title);
	if (error)
		return error;
	describe(job, result, strcmp(settings->path, "-") == 0);
	sl_export_destroy(result);
	return NULL;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { 0 };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags,
					   .settings = &settings,
					   .takes_filters = true,
					   .earlier_path = &settings.baseline,
					   .prepare = find_format,
					   .work = work });
}

const struct command export_command = {
	.name = "export",
	.summary = "write the result for a viewer, a compiler or another tool",
	.examples = "  sightline export --to html -o report.html\n"
		    "  sightline export --to html --baseline old.data -i new.data\n"
		    "  sightline export --to folded -o - | flamegraph.pl > flame.svg\n",
	.run = run,
};
