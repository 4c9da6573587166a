/* One page that needs nothing else: the data as JSON, and the files of page/ that draw it. */
#include "export/html.h"

#include "sightline_probes.h"
#include "sightline_samples.h"

/* More would only make the page slow: they are far too narrow to see. */
#define MAX_FRAMES 200000

static const uint8_t style[] = {
#include "src/export/report.css.inc"
};
static const uint8_t script[] = {
#include "src/export/report.js.inc"
};
static const uint8_t flame_script[] = {
#include "src/export/flame.js.inc"
};
static const uint8_t library[] = {
#include "src/export/bundle.js.inc"
};
static const uint8_t licences[] = {
#include "src/export/LICENSES.txt.inc"
};

static void write_ledger(struct json *json, const struct sl_ledger *ledger)
{
	json_open(json, "ledger", '{');
	json_number(json, "emulated", ledger->emulated);
	json_number(json, "sampled", ledger->sampled);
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

/* In the order of readFunction() in report.js. */
static void write_function(struct json *json, const struct sl_stack_function *function)
{
	const struct sl_costs *costs = function->costs;
	const uint64_t numbers[] = { function->kind,	 function->chosen,
				     costs->calls,	 costs->instructions,
				     costs->cycles,	 costs->total_instructions,
				     costs->total_cycles };

	json_open(json, NULL, '[');
	json_text(json, NULL, function->symbol);
	json_text(json, NULL, function->dso);
	json_text(json, NULL, function->comm);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		json_number(json, NULL, numbers[i]);
	json_close(json, ']');
}

static uint64_t total_of(const struct sl_stacks *stacks, size_t index)
{
	const struct sl_costs *costs = stacks->frames[index]->costs;

	return stacks->ledger->cycles ? costs->total_cycles : costs->total_instructions;
}

/* The least power of two that no more than MAX_FRAMES reach. */
static uint64_t least_total(const struct sl_stacks *stacks)
{
	size_t by_bits[65] = { 0 }, count = 0;
	unsigned bits = 64;

	for (size_t i = 0; i < stacks->frame_count; i++)
		by_bits[total_of(stacks, i) ? 64 - __builtin_clzll(total_of(stacks, i)) : 0]++;
	while (bits > 1 && (count += by_bits[bits]) + by_bits[bits - 1] <= MAX_FRAMES)
		bits--;
	return 1ULL << (bits - 1);
}

/* Frames are four numbers each: function, depth, total and calls. */
static void write_stacks(struct json *json, const struct sl_stacks *stacks)
{
	uint64_t least = least_total(stacks);

	json_open(json, "functions", '[');
	for (size_t i = 0; i < stacks->function_count; i++)
		write_function(json, stacks->functions[i]);
	json_close(json, ']');
	json_open(json, "frames", '[');
	for (size_t i = 0; i < stacks->frame_count; i++) {
		const struct sl_frame *frame = stacks->frames[i];

		if (total_of(stacks, i) < least)
			continue;
		json_number(json, NULL, frame->function->index);
		json_number(json, NULL, frame->depth);
		json_number(json, NULL, total_of(stacks, i));
		json_number(json, NULL, frame->costs->calls);
	}
	json_close(json, ']');
	json_number(json, "leastTotal", least);
}

/* Looking for regions takes a slow pass, which a trace of user code alone is spared. */
static bool shows_kernel(const struct sl_stacks *stacks)
{
	for (size_t i = 0; i < stacks->function_count; i++) {
		const struct sl_stack_function *function = stacks->functions[i];

		if (function->dso ? strstr(function->dso, "[kernel") != NULL :
				    strcmp(function->symbol, "[signal]") != 0)
			return true;
	}
	return false;
}

static struct sl_error *write_traced(struct export_job *job, struct json *json)
{
	struct sl_stacks stacks;
	struct sl_error *error = export_stacks(job, &stacks);

	if (error)
		return error;
	write_stacks(json, &stacks);
	error = html_source(job, json);
	return !error && shows_kernel(&stacks) ? html_irqs(job, json) : error;
}

static const enum sl_key function_keys[] = { SL_KEY_DSO, SL_KEY_SYMBOL };

static void write_count(struct json *json, const char *symbol, const char *dso, const char *event,
			uint64_t samples)
{
	json_open(json, NULL, '{');
	json_text(json, "symbol", symbol);
	json_text(json, "dso", dso);
	json_text(json, "event", event);
	json_number(json, "samples", samples);
	json_close(json, '}');
}

/* For samples and for a fleet's profile, which have no stacks. */
static struct sl_error *write_flat(struct export_job *job, struct json *json)
{
	struct sl_report *report;
	struct sl_error *error = export_flat_report(job, &report);

	if (error)
		return error;
	json_open(json, report->ledger->sampled ? "samples" : "functions", '[');
	for (size_t i = 0; i < report->row_count; i++) {
		const struct sl_row *row = report->rows[i];
		struct sl_costs costs = { .instructions = row->instructions,
					  .cycles = row->cycles };

		if (report->ledger->sampled)
			write_count(json, row->symbol, row->dso, row->event, row->samples);
		else
			write_function(json, &(struct sl_stack_function){ .dso = row->dso,
									  .symbol = row->symbol,
									  .chosen = true,
									  .costs = &costs });
	}
	json_close(json, ']');
	error = export_keep_ledger(job, report->ledger);
	sl_report_destroy(report);
	return error || !job->run->stored ? error : html_source(job, json);
}

static struct sl_error *write_hits(struct export_job *job, struct json *json)
{
	struct sl_hits_options options = { .size = sizeof(options),
					   .keys = function_keys,
					   .key_count = ARRAY_SIZE(function_keys),
					   .filter = job->options->filter,
					   .time = job->options->time };
	struct sl_hits *hits;
	struct sl_error *error = sl_hits_create(job->recording, &options, &hits);

	if (error)
		return error;
	json_open(json, "samples", '[');
	for (size_t i = 0; i < hits->row_count; i++)
		write_count(json, hits->rows[i]->symbol, hits->rows[i]->dso, hits->rows[i]->event,
			    hits->rows[i]->count);
	json_close(json, ']');
	error = export_keep_ledger(job, hits->ledger);
	sl_hits_destroy(hits);
	return error;
}

static struct sl_error *write_data(struct export_job *job)
{
	struct json json = { .output = &job->output };
	struct sl_error *error;

	json_open(&json, NULL, '{');
	json_text(&json, "title", job->options->title);
	json_text(&json, "version", sl_version());
	json_number(&json, "filtered", filter_keys(job->options->filter) || job->options->time);
	if (sl_recording_is_of_probes(job->recording))
		error = write_hits(job, &json);
	else if (sl_recording_is_sampled(job->recording) || job->run->stored)
		error = write_flat(job, &json);
	else
		error = write_traced(job, &json);
	if (!error)
		error = html_layouts(job, &json);
	if (error)
		return error;
	write_ledger(&json, job->result->ledger);
	json_close(&json, '}');
	return NULL;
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
	error = write_data(job);
	output_print(output, "</script>\n");
	embed(output, "<!-- The next script is made of these works.\n", licences, sizeof(licences),
	      "-->");
	embed(output, "<script>", library, sizeof(library), "</script>");
	embed(output, "<script>", flame_script, sizeof(flame_script), "</script>");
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
