#include <inttypes.h>

#include "export/html.h"
#include "sightline_annotate.h"
#include "sightline_data.h"
#include "sightline_irqs.h"

#define REGION_MAX_FUNCTIONS 12
/* Each takes a pass over the recording. */
#define MAX_LAYOUTS 4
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

/* Where to start among @count rows, so that row @hottest is in the middle of those shown. */
static size_t first_row(size_t count, size_t hottest)
{
	size_t first = hottest - MIN(hottest, SOURCE_MAX_ROWS / 2);

	return MIN(first, count - MIN(count, SOURCE_MAX_ROWS));
}

static void write_lines(struct json *json, const struct sl_source_line *const *lines, size_t count)
{
	size_t hottest = 0, first;

	for (size_t i = 0; i < count; i++)
		if (lines[i]->instructions > lines[hottest]->instructions)
			hottest = i;
	first = first_row(count, hottest);
	json_open(json, "lines", '[');
	for (size_t i = first; i < MIN(count, first + SOURCE_MAX_ROWS); i++)
		write_line(json, lines[i]);
	json_close(json, ']');
}

static void write_code(struct json *json, const struct sl_instruction *const *code, size_t count)
{
	size_t hottest = 0, first;

	for (size_t i = 0; i < count; i++)
		if (code[i]->executions > code[hottest]->executions)
			hottest = i;
	first = first_row(count, hottest);
	json_open(json, "code", '[');
	for (size_t i = first; i < MIN(count, first + SOURCE_MAX_ROWS); i++)
		write_instruction(json, code[i]);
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
	write_lines(json, function->lines, function->line_count);
	write_code(json, function->instructions, function->instruction_count);
	json_close(json, '}');
}

struct sl_error *html_source(struct export_job *job, struct json *json)
{
	struct sl_annotate_options options = { .size = sizeof(options),
					       .filter = job->options->filter,
					       .time = job->options->time,
					       .max_functions = SOURCE_MAX_FUNCTIONS };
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
	json_text(json, "exception", region->exception);
	json_text(json, "handler", region->handler);
	json_number(json, "unknownState", region->unknown_state);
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
	struct sl_irqs_options options = { .size = sizeof(options), .time = job->options->time };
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

static void write_layout(struct json *json, const struct sl_data *data)
{
	const struct sl_data_layout *layout = data->layout;

	json_open(json, NULL, '{');
	json_text(json, "type", layout->type);
	json_number(json, "sizeBytes", layout->size_bytes);
	json_number(json, "lineBytes", data->line_bytes);
	json_number(json, "samples", layout->counts->samples);
	json_open(json, "members", '[');
	for (size_t i = 0; i < layout->member_count; i++) {
		const struct sl_data_member *member = layout->members[i];

		json_open(json, NULL, '{');
		json_text(json, "name", member->name);
		json_text(json, "type", member->type);
		json_number(json, "offset", member->offset_bytes);
		json_number(json, "size", member->size_bytes);
		json_number(json, "samples", member->counts->samples);
		json_number(json, "reads", member->counts->reads);
		json_number(json, "writes", member->counts->writes);
		json_number(json, "sharedWrites", member->counts->shared_writes);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

/* @ret is NULL if the recording cannot tell, or the type is none that has a layout. */
static struct sl_error *ask_data(struct export_job *job, const char *type, struct sl_data **ret)
{
	static const enum sl_data_key keys[] = { SL_DATA_TYPE };
	struct sl_data_options options = { .size = sizeof(options),
					   .keys = keys,
					   .key_count = ARRAY_SIZE(keys),
					   .filter = job->options->filter,
					   .time = job->options->time,
					   .type = type };
	struct sl_error *error = sl_data_create(job->recording, &options, ret);

	if (!error || sl_error_kind(error) <= SL_ERROR_SYSTEM)
		return error;
	sl_error_destroy(error);
	*ret = NULL;
	return NULL;
}

static bool has_members(const char *type)
{
	return type && !strpbrk(type, "*[") &&
	       (!strncmp(type, "struct ", 7) || !strncmp(type, "class ", 6) ||
		!strncmp(type, "union ", 6));
}

struct sl_error *html_layouts(struct export_job *job, struct json *json)
{
	struct sl_data *types;
	struct sl_error *error = ask_data(job, NULL, &types);
	size_t asked = 0;

	if (error || !types)
		return error;
	json_open(json, "layouts", '[');
	for (size_t i = 0; !error && i < types->row_count && asked < MAX_LAYOUTS; i++) {
		const char *type = types->rows[i]->values[0].text;
		struct sl_data *data = NULL;

		if (!has_members(type))
			continue;
		asked++;
		error = ask_data(job, type, &data);
		if (data && data->layout)
			write_layout(json, data);
		sl_data_destroy(data);
	}
	json_close(json, ']');
	sl_data_destroy(types);
	return error;
}
