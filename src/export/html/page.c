/* One page that needs nothing else: the data as JSON, and the files of page/ that draw it. */
#include "export/html/page.h"

#include "api/recording.h"
#include "export/inputs.h"
#include "sightline_capture.h"
#include "sightline_samples.h"

static const uint8_t style[] = {
#include "src/export/report.css.inc"
};
static const uint8_t script[] = {
#include "src/export/report.js.inc"
};
static const uint8_t library[] = {
#include "src/export/bundle.js.inc"
};
static const uint8_t licences[] = {
#include "src/export/LICENSES.txt.inc"
};

struct sl_error *page_excuse(struct page *page, const char *name, struct sl_error *error)
{
	if (sl_error_kind(error) < SL_ERROR_INPUT || sl_error_kind(error) > SL_ERROR_USAGE)
		return error;
	json_text(&page->json, name, sl_error_message(error));
	sl_error_destroy(error);
	return NULL;
}

void page_write_ledger(struct page *page, const char *name, const struct sl_ledger *ledger)
{
	struct json *json = &page->json;

	json_open(json, name, '{');
	json_number(json, "emulated", ledger->emulated);
	json_number(json, "sampled", ledger->sampled);
	json_number(json, "hasCycles", ledger->has_cycles);
	json_number(json, "samples", ledger->samples);
	json_number(json, "traceBytes", ledger->trace_bytes);
	json_number(json, "instructions", ledger->instructions);
	json_number(json, "exceptions", ledger->exceptions);
	json_number(json, "cycles", ledger->cycles);
	json_number(json, "unattributedCycles", ledger->unattributed_cycles);
	json_open(json, "gaps", '[');
	for (size_t i = 0; i < ledger->gap_count; i++) {
		json_open(json, NULL, '{');
		json_text(json, "reason", ledger->gaps[i]->reason);
		json_text(json, "message", ledger->gaps[i]->message);
		json_text(json, "dso", ledger->gaps[i]->dso);
		json_number(json, "count", ledger->gaps[i]->count);
		json_number(json, "millionths", (uint64_t)(ledger->gaps[i]->share * 1e6));
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

/* As the command's flags, each with its values. */
static void write_filters(struct page *page)
{
	static const char *const flags[] = {
		[SL_KEY_COMM] = "comms", [SL_KEY_PID] = "pid",	[SL_KEY_TID] = "tid",
		[SL_KEY_CPU] = "cpu",	 [SL_KEY_DSO] = "dsos", [SL_KEY_SYMBOL] = "symbols",
	};
	const struct sl_export_options *options = page->job->options;
	struct json *json = &page->json;

	json_open(json, "filters", '{');
	for (unsigned key = 0; key < ARRAY_SIZE(flags); key++) {
		const char *value;

		json_open(json, flags[key], '[');
		for (size_t i = 0; (value = filter_value(options->filter, key, i)); i++)
			json_text(json, NULL, value);
		json_close(json, ']');
	}
	json_open(json, "time", '[');
	if (options->time)
		json_text(json, NULL, options->time);
	json_close(json, ']');
	json_close(json, '}');
}

static void add_outside_files(struct page *page, const struct sl_recording *recording,
			      struct names *paths)
{
	const struct vfs *vfs = recording ? recording->recording.vfs : NULL;

	for (size_t i = 0; vfs && i < vfs->uses.count; i++)
		if (input_is_outside(vfs, &recording->where, &vfs->uses.items[i]))
			page->failed |= !names_intern(paths, vfs->uses.items[i].path, SIZE_MAX);
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* After all that reads any. */
static struct sl_error *write_outside_files(struct page *page)
{
	CLEANUP(names_deinit) struct names paths = { 0 };
	const struct export_job *job = page->job;
	const char **kept;

	add_outside_files(page, job->recording, &paths);
	add_outside_files(page, job->options->baseline, &paths);
	vec_sort(&paths.texts, compare_paths);
	kept = arena_alloc(job->arena, (paths.texts.count + 1) * sizeof(*kept));
	if (!kept)
		return error_no_memory();
	job->result->outside_paths = kept;
	json_open(&page->json, "outsideFiles", '[');
	vec_for_each(path, &paths.texts) {
		json_text(&page->json, NULL, *path);
		kept[job->result->outside_count] = arena_copy(job->arena, *path, strlen(*path));
		page->failed |= !kept[job->result->outside_count++];
	}
	json_close(&page->json, ']');
	return NULL;
}

static struct sl_error *write_parts(struct page *page)
{
	const struct export_job *job = page->job;
	/* First, since it refuses a baseline of another kind. */
	struct sl_error *error = job->options->baseline ? html_changes(page) : NULL;

	if (!error)
		error = html_flat(page);
	bool has_stacks = page->report && !job->run->stored;

	if (!error && has_stacks)
		error = html_stacks(page);
	if (!error && has_stacks)
		error = html_callers(page);
	if (!error && has_stacks)
		error = html_call_lists(page);
	if (!error && page->report)
		error = html_listings(page);
	if (!error && page->shows_kernel)
		error = html_irqs(page);
	if (!error)
		error = html_layouts(page);
	return error ? error : write_outside_files(page);
}

static struct sl_error *write_data(struct page *page)
{
	struct json *json = &page->json;
	struct sl_error *error;
	bool was_distinct;

	json_open(json, NULL, '{');
	json_text(json, "title", page->job->options->title);
	json_text(json, "version", sl_version());
	json_number(json, "fullNames", page->job->options->full_names);
	json_number(json, "isCapture", sl_recording_is_capture(page->job->recording));
	write_filters(page);
	/* The parts find each other's functions by name. */
	was_distinct = debug_show_distinct(page->job->debug, true);
	error = write_parts(page);
	debug_show_distinct(page->job->debug, was_distinct);
	if (error)
		return error;
	page_write_ledger(page, "ledger", page->job->result->ledger);
	page_write_tables(page);
	json_close(json, '}');
	return page->failed ? error_no_memory() : NULL;
}

static void page_deinit(struct page *page)
{
	vec_for_each(scope, &page->scopes)
		sl_filter_destroy(scope->filter);
	vec_deinit(&page->scopes);
	sl_report_destroy(page->report);
	names_deinit(&page->names);
	map_deinit(&page->text_index);
	vec_deinit(&page->functions);
	map_deinit(&page->function_index);
}

static void embed(struct output *output, const char *before, const uint8_t *bytes,
		  size_t size_bytes, const char *after)
{
	output_print(output, "%s\n", before);
	output_write(output, bytes, size_bytes);
	output_print(output, "%s\n", after);
}

static struct sl_error *write_html(struct export_job *job)
{
	struct output *output = &job->output;
	struct page page = { .job = job, .json.output = output };
	struct sl_error *error;

	if (!job->run->recording->fragments.count && !job->run->stored &&
	    !sl_recording_is_sampled(job->recording))
		return error_create(SL_ERROR_INPUT, "%s", job->run->recording->no_trace_message);
	output_print(output,
		     "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		     "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
		     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		     "<title>sightline</title>\n");
	embed(output, "<style>", style, sizeof(style), "</style>");
	output_print(output, "<body>\n<noscript>This report needs JavaScript.</noscript>\n"
			     "<script type=\"application/json\" id=\"data\">");
	error = write_data(&page);
	page_deinit(&page);
	output_print(output, "</script>\n");
	embed(output, "<!-- The next script is made of these works.\n", licences, sizeof(licences),
	      "-->");
	embed(output, "<script>", library, sizeof(library), "</script>");
	embed(output, "<script>", script, sizeof(script), "</script>\n</html>");
	return error;
}

const struct export_format html_format = {
	.about = { "html", "a report in one file, with a flame graph, for a browser",
		   "sightline.html" },
	.filter_keys = KEYS_OF_STACKS,
	.takes_time = true,
	.takes_samples = true,
	.write = write_html,
};
