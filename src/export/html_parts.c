#include <inttypes.h>

#include "export/html.h"
#include "sightline_annotate.h"
#include "sightline_irqs.h"

#define REGION_MAX_FUNCTIONS 12
#define SOURCE_MAX_FUNCTIONS 25
/* Of each kind, in one function. The page says when there are more. */
#define SOURCE_MAX_ROWS 1000

/* A part that this recording or this build cannot give leaves its reason, and is no failure. */
static struct sl_error *excuse(struct json *json, const char *name, struct sl_error *error)
{
	if (sl_error_kind(error) != SL_ERROR_INPUT && sl_error_kind(error) != SL_ERROR_UNSUPPORTED)
		return error;
	json_text(json, name, sl_error_message(error));
	sl_error_destroy(error);
	return NULL;
}

/* In the order of readLine() in report.js. */
static void write_line(struct json *json, const struct sl_source_line *line)
{
	json_open(json, NULL, '[');
	json_text(json, NULL, basename(line->file));
	json_number(json, NULL, line->number);
	json_text(json, NULL, line->text);
	json_number(json, NULL, line->has_code);
	json_number(json, NULL, line->executions);
	json_number(json, NULL, line->instructions);
	json_number(json, NULL, line->cycles);
	json_close(json, ']');
}

/* In the order of readInstruction() in report.js. */
static void write_instruction(struct json *json, const struct sl_instruction *instruction)
{
	char address[24];

	(void)snprintf(address, sizeof(address), "%" PRIx64, instruction->address);
	json_open(json, NULL, '[');
	json_text(json, NULL, address);
	json_text(json, NULL, instruction->text);
	json_text(json, NULL, instruction->target);
	json_number(json, NULL, instruction->executions);
	json_number(json, NULL, instruction->cycles);
	if (instruction->conditional)
		json_number(json, NULL, instruction->taken);
	json_close(json, ']');
}

static void write_listing(struct json *json, const struct sl_function *function)
{
	json_open(json, NULL, '{');
	json_text(json, "symbol", function->symbol);
	json_text(json, "dso", function->dso);
	json_number(json, "instructions", function->executed_instructions);
	json_number(json, "cycles", function->cycles);
	json_number(json, "isCut",
		    MAX(function->line_count, function->instruction_count) > SOURCE_MAX_ROWS);
	json_open(json, "lines", '[');
	for (size_t i = 0; i < MIN(function->line_count, SOURCE_MAX_ROWS); i++)
		write_line(json, function->lines[i]);
	json_close(json, ']');
	json_open(json, "code", '[');
	for (size_t i = 0; i < MIN(function->instruction_count, SOURCE_MAX_ROWS); i++)
		write_instruction(json, function->instructions[i]);
	json_close(json, ']');
	json_close(json, '}');
}

struct sl_error *html_source(struct export_job *job, struct json *json)
{
	struct sl_annotate_options options = { sizeof(options), job->options->filter,
					       job->options->time, SOURCE_MAX_FUNCTIONS };
	struct sl_annotation *annotation;
	struct sl_error *error = sl_annotation_create(job->recording, &options, &annotation);

	if (error)
		return excuse(json, "noListings", error);
	json_open(json, "listings", '[');
	for (size_t i = 0; i < annotation->function_count; i++)
		if (annotation->functions[i]->symbol)
			write_listing(json, annotation->functions[i]);
	json_close(json, ']');
	sl_annotation_destroy(annotation);
	return NULL;
}

static void write_region(struct json *json, const struct sl_irq_region *region)
{
	json_open(json, NULL, '{');
	json_text(json, "disabledAt", region->disabled_at);
	json_text(json, "enabledAt", region->enabled_at);
	json_number(json, "idle", region->idle);
	json_number(json, "count", region->count);
	json_number(json, "partialCount", region->partial_count);
	json_number(json, "instructions", region->instructions);
	json_number(json, "maxInstructions", region->max_instructions);
	json_number(json, "cycles", region->cycles);
	json_number(json, "maxCycles", region->max_cycles);
	json_open(json, "functions", '[');
	for (size_t i = 0; i < MIN(region->function_count, REGION_MAX_FUNCTIONS); i++) {
		json_open(json, NULL, '{');
		json_text(json, "symbol", region->functions[i]->symbol);
		json_number(json, "instructions", region->functions[i]->instructions);
		json_number(json, "cycles", region->functions[i]->cycles);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

struct sl_error *html_irqs(struct export_job *job, struct json *json)
{
	struct sl_irqs_options options = { sizeof(options), job->options->time };
	struct sl_irqs *irqs;
	struct sl_error *error = sl_irqs_create(job->recording, &options, &irqs);

	if (error)
		return error;
	if (irqs->region_count) {
		json_open(json, "irqs", '{');
		json_number(json, "off", irqs->states->off_instructions);
		json_number(json, "on", irqs->states->on_instructions);
		json_number(json, "unknown", irqs->states->unknown_instructions);
		json_open(json, "regions", '[');
		for (size_t i = 0; i < irqs->region_count; i++)
			write_region(json, irqs->regions[i]);
		json_close(json, ']');
		json_close(json, '}');
	}
	sl_irqs_destroy(irqs);
	return NULL;
}
