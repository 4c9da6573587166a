#include <inttypes.h>
#include <sightline_annotate.h>

#include "job.h"
#include "output/escape.h"
#include "output/ledger.h"
#include "output/table.h"

/* Of "executions", the widest heading. */
#define MIN_COUNT_COLUMNS 10

struct settings {
	const char *time;
	bool source_only;
};

static const struct flag flags[] = {
	{ 0, "source", NULL, FLAG_SWITCH, offsetof(struct settings, source_only),
	  "a row for each source line, instead of each instruction" },
	TIME_FLAG(offsetof(struct settings, time)),
	{ 0 },
};

struct page {
	struct output_view *view;
	bool has_cycles;
	size_t count_columns;
	struct out scratch;
	/* For JSON and CSV: how many rows have been written. */
	size_t rows;
};

static void put_right(struct page *page, size_t columns, const char *text)
{
	out_spaces(&page->view->out, 2 + (columns > strlen(text) ? columns - strlen(text) : 0));
	out_text(&page->view->out, text);
}

static void put_count(struct page *page, uint64_t count, bool shown)
{
	if (shown)
		out_grouped(&page->scratch, count);
	put_right(page, page->count_columns, out_take(&page->scratch));
}

static void put_counts(struct page *page, uint64_t executions, uint64_t cycles, bool shown)
{
	put_count(page, executions, shown);
	if (page->has_cycles)
		put_count(page, cycles, shown);
}

/* @file is that of the line before. */
static void put_line(struct page *page, const struct sl_source_line *line, const char **file,
		     bool with_counts)
{
	struct out *out = &page->view->out;

	if (*file != line->file) {
		put_counts(page, 0, 0, false);
		out_spaces(out, 2);
		style_text(page->view, out, STYLE_PATH, line->file);
		out_text(out, line->text ? "\n" : " (not found; pass its folder with --code)\n");
	}
	*file = line->file;
	put_counts(page, line->executions, line->cycles, with_counts && line->has_code);
	out_format(out, "  %6" PRIu32, line->number);
	if (line->text && *line->text) {
		out_spaces(out, 2);
		expand_tabs(&page->scratch, line->text);
		style_text(page->view, out, with_counts ? STYLE_PLAIN : STYLE_GOOD,
			   out_take(&page->scratch));
	}
	out_char(out, '\n');
}

static void put_instruction(struct page *page, const struct sl_instruction *instruction)
{
	struct out *out = &page->view->out;

	put_counts(page, instruction->executions, instruction->cycles, true);
	if (instruction->conditional && instruction->executions)
		out_format(&page->scratch, "%.1f%%",
			   100.0 * (double)instruction->taken / (double)instruction->executions);
	put_right(page, strlen("100.0%"), out_take(&page->scratch));
	out_format(out, "  %8" PRIx64 "  ", instruction->address);
	style_text(page->view, out, instruction->executions ? STYLE_PLAIN : STYLE_FAINT,
		   or_unknown(instruction->text));
	if (instruction->target) {
		out_text(out, " <");
		style_text(page->view, out, STYLE_SYMBOL, instruction->target);
		out_char(out, '>');
	}
	out_char(out, '\n');
}

static void put_heading(struct page *page, const struct sl_function *function, bool source_only)
{
	struct output_view *view = page->view;
	struct out *out = &view->out;

	out_char(out, '\n');
	style_text(view, out, STYLE_SYMBOL, function->symbol);
	out_text(out, " in ");
	style_text(view, out, STYLE_PATH, function->dso);
	out_text(out, ": ");
	out_grouped(out, function->executed_instructions);
	out_text(out, function->executed_instructions == 1 ? " instruction" : " instructions");
	if (page->has_cycles) {
		out_text(out, ", ");
		out_grouped(out, function->cycles);
		out_text(out, " cycles");
	}
	out_text(out, function->line_count ? "\n" : " (no line information)\n");
	out_grouped(&page->scratch, function->executed_instructions > function->cycles ?
					    function->executed_instructions :
					    function->cycles);
	page->count_columns = strlen(out_take(&page->scratch));
	if (page->count_columns < MIN_COUNT_COLUMNS)
		page->count_columns = MIN_COUNT_COLUMNS;
	style_begin(view, out, STYLE_HEADING);
	put_right(page, page->count_columns, "executions");
	if (page->has_cycles)
		put_right(page, page->count_columns, "cycles");
	out_text(out, source_only ? "    line  source" : "   taken   address  instruction");
	style_end(view, out, STYLE_HEADING);
	out_char(out, '\n');
}

static void write_text(struct page *page, const struct sl_function *function, bool source_only)
{
	const struct sl_source_line *shown = NULL;
	const char *file = NULL;

	put_heading(page, function, source_only);
	for (size_t i = 0; source_only && i < function->line_count; i++)
		put_line(page, function->lines[i], &file, true);
	for (size_t i = 0; !source_only && i < function->instruction_count; i++) {
		const struct sl_instruction *instruction = function->instructions[i];

		if (instruction->line && instruction->line != shown)
			put_line(page, shown = instruction->line, &file, false);
		put_instruction(page, instruction);
	}
}

enum field {
	DSO,
	SYMBOL,
	SOURCE_FILE,
	LINE,
	SOURCE,
	ADDRESS,
	INSTRUCTION,
	TARGET,
	EXECUTIONS,
	INSTRUCTIONS,
	CYCLES,
	TAKEN,
	TAKEN_SHARE,
	FIELD_COUNT,
};

static void name_columns(struct column *columns, bool source_only, bool has_cycles)
{
	static const char *const names[FIELD_COUNT] = {
		"dso",	   "symbol",	  "file",	 "line",       "source",
		"address", "instruction", "target",	 "executions", "instructions",
		"cycles",  "taken",	  "taken_share",
	};

	for (unsigned field = 0; field < FIELD_COUNT; field++) {
		bool of_instruction = (field >= ADDRESS && field <= TARGET) || field >= TAKEN;

		if ((source_only ? !of_instruction : field != INSTRUCTIONS) &&
		    (has_cycles || field != CYCLES))
			columns[field].name = names[field];
	}
}

static void fill_line(const struct sl_source_line *line, struct cell *cells)
{
	cells[SOURCE_FILE] = cell_text(line ? line->file : NULL);
	cells[LINE] = line ? cell_id(line->number) : cell_unknown();
	cells[SOURCE] = cell_text(line ? line->text : NULL);
}

static void write_rows(struct page *page, const struct table *table,
		       const struct sl_function *function, bool source_only)
{
	struct cell cells[FIELD_COUNT] = { cell_text(function->dso), cell_text(function->symbol) };

	for (size_t i = 0; source_only && i < function->line_count; i++) {
		const struct sl_source_line *line = function->lines[i];

		fill_line(line, cells);
		cells[EXECUTIONS] = cell_count(line->executions);
		cells[INSTRUCTIONS] = cell_count(line->instructions);
		cells[CYCLES] = cell_count(line->cycles);
		if (line->has_code)
			table_row(page->view, table, page->rows++, cells);
	}
	for (size_t i = 0; !source_only && i < function->instruction_count; i++) {
		const struct sl_instruction *instruction = function->instructions[i];
		bool conditional = instruction->conditional;

		fill_line(instruction->line, cells);
		cells[ADDRESS] = cell_address(instruction->address);
		cells[INSTRUCTION] = cell_text(instruction->text);
		cells[TARGET] = cell_text(instruction->target);
		cells[EXECUTIONS] = cell_count(instruction->executions);
		cells[CYCLES] = cell_count(instruction->cycles);
		cells[TAKEN] = conditional ? cell_count(instruction->taken) : cell_unknown();
		cells[TAKEN_SHARE] = cell_quotient(CELL_SHARE, instruction->taken,
						   conditional ? instruction->executions : 0);
		table_row(page->view, table, page->rows++, cells);
	}
}

static void write_annotation(struct job *job, const struct sl_annotation *annotation,
			     bool source_only)
{
	struct page page = { .view = &job->view,
			     .has_cycles = annotation->ledger->has_cycles,
			     .scratch.fd = OUT_MEMORY };
	struct column columns[FIELD_COUNT] = { 0 };
	struct table table = { .name = "rows", COLUMNS(columns) };
	size_t count = view_rows(page.view, annotation->function_count);

	if (page.view->format == FORMAT_TEXT) {
		ledger_write_heading(page.view, job->path, annotation->ledger);
		for (size_t i = 0; i < count; i++)
			write_text(&page, annotation->functions[i], source_only);
	} else {
		name_columns(columns, source_only, page.has_cycles);
		table_begin(page.view, &table);
		for (size_t i = 0; i < count; i++)
			write_rows(&page, &table, annotation->functions[i], source_only);
		table_end(page.view);
	}
	out_deinit(&page.scratch);
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	size_t most = job->names_functions ? 0 : 1;
	struct sl_annotate_options options = {
		.size = sizeof(options),
		.filter = job->filter,
		.time = settings->time,
		.max_functions = job->view.top == UINT64_MAX ? most : job->view.top,
	};
	struct sl_annotation *annotation;
	struct sl_error *error = sl_annotation_create(job->recording, &options, &annotation);

	if (error)
		return error;
	write_annotation(job, annotation, settings->source_only);
	job_conclude(job, annotation->ledger, SHOWN_HEADING);
	if (!annotation->function_count) {
		out_text(&job->notes, "sightline: no such function ran in the decoded trace; "
				      "`sightline report` lists those that did\n");
		job->failed = true;
	}
	sl_annotation_destroy(annotation);
	return NULL;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { 0 };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags,
					   .settings = &settings,
					   .takes_filters = true,
					   .takes_functions = true,
					   .work = work });
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "which lines and instructions ran, and which way did each branch go?",
	.operands = "[FUNCTION...]",
	.examples = "  sightline annotate               the hottest function\n"
		    "  sightline annotate --source main\n",
	.run = run,
};
