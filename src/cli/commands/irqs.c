#include <sightline_irqs.h>

#include "output/irq_states.h"
#include "output/ledger.h"
#include "output/table.h"

struct settings {
	const char *time;
	uint64_t functions;
};

static const struct flag flags[] = {
	TIME_FLAG(offsetof(struct settings, time)),
	{ 0, "functions", "N", FLAG_NUMBER, offsetof(struct settings, functions),
	  "how many functions text shows under each region; default 3" },
	{ 0 },
};

/* Those from CYCLES on are left out where the trace cannot fill them. */
enum data_column {
	DISABLED_AT,
	DISABLED_DSO,
	ENABLED_AT,
	ENABLED_DSO,
	CAUSE,
	IDLE,
	COUNT,
	PARTIAL_COUNT,
	INSTRUCTIONS,
	MAX_INSTRUCTIONS,
	DISABLED_ADDRESS,
	ENABLED_ADDRESS,
	LONGEST_CPU,
	CYCLES,
	MAX_CYCLES,
	DURATION,
	MAX_DURATION,
	LONGEST_TIME,
	FUNCTIONS,
	DATA_COLUMNS,
};

enum text_column {
	TEXT_CYCLES,
	TEXT_INSTRUCTIONS,
	TEXT_COUNT,
	TEXT_LONGEST,
	TEXT_LONGEST_TIME,
	TEXT_NAME,
	TEXT_COLUMNS,
};

/* A line of the text: a region, or one of its functions. */
struct line {
	const struct sl_irq_region *region;
	const struct sl_row *function;
};

struct sheet {
	const struct sl_irqs *irqs;
	bool has_cycles, has_time;
	struct line *lines;
	/* Holds the name of the line being written. */
	struct out *scratch;
};

static void fill_function(const void *context, size_t row, struct cell *cells)
{
	const struct sl_row *function = ((const struct sl_irq_region *)context)->functions[row];

	cells[0] = cell_text(function->dso);
	cells[1] = cell_text(function->symbol);
	cells[2] = cell_count(function->instructions);
	cells[3] = cell_count(function->cycles);
	cells[4] = cell_quotient(CELL_RATIO, function->instructions, function->cycles);
}

static void fill_data(const struct sl_irq_region *region, struct cell *cells)
{
	cells[DISABLED_AT] = cell_text(region->disabled_at);
	cells[DISABLED_DSO] = cell_text(region->disabled_dso);
	cells[ENABLED_AT] = cell_text(region->enabled_at);
	cells[ENABLED_DSO] = cell_text(region->enabled_dso);
	cells[CAUSE] = cell_text(region->cause);
	cells[IDLE] = cell_bool(region->idle);
	cells[COUNT] = cell_count(region->count);
	cells[PARTIAL_COUNT] = cell_count(region->partial_count);
	cells[INSTRUCTIONS] = cell_count(region->instructions);
	cells[MAX_INSTRUCTIONS] = cell_count(region->max_instructions);
	cells[DISABLED_ADDRESS] =
		region->disabled_address ? cell_address(region->disabled_address) : cell_unknown();
	cells[ENABLED_ADDRESS] =
		region->enabled_address ? cell_address(region->enabled_address) : cell_unknown();
	cells[LONGEST_CPU] = cell_id(region->longest_cpu);
	cells[CYCLES] = cell_count(region->cycles);
	cells[MAX_CYCLES] = cell_count(region->max_cycles);
	cells[DURATION] = cell_count(region->duration);
	cells[MAX_DURATION] = cell_count(region->max_duration);
	cells[LONGEST_TIME] =
		region->longest_time ? cell_count(region->longest_time) : cell_unknown();
}

static void write_data(struct output_view *view, const struct sheet *sheet)
{
	static const struct column function_columns[] = { { .name = "dso" },
							  { .name = "symbol" },
							  { .name = "instructions" },
							  { .name = "cycles" },
							  { .name = "ipc" } };
	const struct column columns[DATA_COLUMNS] = {
		[DISABLED_AT].name = "disabled_at",
		[DISABLED_DSO].name = "disabled_dso",
		[ENABLED_AT].name = "enabled_at",
		[ENABLED_DSO].name = "enabled_dso",
		[CAUSE].name = "cause",
		[IDLE].name = "idle",
		[COUNT].name = "count",
		[PARTIAL_COUNT].name = "partial_count",
		[INSTRUCTIONS].name = "instructions",
		[MAX_INSTRUCTIONS].name = "max_instructions",
		[DISABLED_ADDRESS].name = "disabled_address",
		[ENABLED_ADDRESS].name = "enabled_address",
		[LONGEST_CPU].name = "longest_cpu",
		[CYCLES].name = sheet->has_cycles ? "cycles" : NULL,
		[MAX_CYCLES].name = sheet->has_cycles ? "max_cycles" : NULL,
		[DURATION].name = sheet->has_time ? "duration_ns" : NULL,
		[MAX_DURATION].name = sheet->has_time ? "max_duration_ns" : NULL,
		[LONGEST_TIME].name = sheet->has_time ? "longest_time_ns" : NULL,
		[FUNCTIONS].name = view->format == FORMAT_JSON ? "functions" : NULL,
	};
	struct table table = { .name = "rows", .columns = columns, .column_count = DATA_COLUMNS };

	table_begin(view, &table);
	for (size_t i = 0; i < view_rows(view, sheet->irqs->region_count); i++) {
		const struct sl_irq_region *region = sheet->irqs->regions[i];
		struct table functions = { .columns = function_columns,
					   .column_count = COUNT_OF(function_columns) -
							   (sheet->has_cycles ? 0 : 2),
					   .row_count = region->function_count,
					   .fill = fill_function,
					   .context = region };
		struct cell cells[DATA_COLUMNS] = { [FUNCTIONS] = { .kind = CELL_TABLE,
								    .table = &functions } };

		fill_data(region, cells);
		table_row(view, &table, i, cells);
	}
	table_end(view);
}

static void name_end(struct out *out, const char *symbol, const char *dso, uint64_t address)
{
	if (symbol || !dso)
		out_text(out, symbol ? symbol : "[not seen]");
	else
		out_address(out, address);
}

static const char *name_region(struct out *out, const struct sl_irq_region *region)
{
	if (region->cause && strcmp(region->cause, "instruction") != 0)
		out_format(out, "[%s]", region->cause);
	else
		name_end(out, region->disabled_at, region->disabled_dso, region->disabled_address);
	out_text(out, " -> ");
	name_end(out, region->enabled_at, region->enabled_dso, region->enabled_address);
	out_text(out, region->idle ? " (idle)" : "");
	return out_take(out);
}

static const char *name_function(struct out *out, const struct line *line)
{
	const struct sl_row *function = line->function;
	double share = line->region->cycles ?
			       (double)function->cycles / (double)line->region->cycles :
			       (double)function->instructions / (double)line->region->instructions;

	out_format(out, "  %5.1f%%  %s", 100 * share, or_unknown(function->symbol));
	return out_take(out);
}

static void fill_line(const void *context, size_t row, struct cell *cells)
{
	const struct sheet *sheet = context;
	const struct line *line = &sheet->lines[row];
	const struct sl_irq_region *region = line->region;

	if (line->function) {
		cells[TEXT_CYCLES] = cell_count(line->function->cycles);
		cells[TEXT_INSTRUCTIONS] = cell_count(line->function->instructions);
		cells[TEXT_NAME] = cell_text(name_function(sheet->scratch, line));
		return;
	}
	cells[TEXT_CYCLES] = cell_count(region->cycles);
	cells[TEXT_INSTRUCTIONS] = cell_count(region->instructions);
	cells[TEXT_COUNT] = cell_count(region->count);
	cells[TEXT_LONGEST] =
		cell_count(sheet->has_cycles ? region->max_cycles : region->max_instructions);
	cells[TEXT_LONGEST_TIME] = cell_quotient(CELL_RATIO, region->max_duration, 1000);
	cells[TEXT_NAME] = cell_text(name_region(sheet->scratch, region));
}

static size_t list_lines(struct sheet *sheet, size_t region_count, uint64_t most_functions)
{
	size_t count = 0, room = 0;

	for (size_t i = 0; i < region_count; i++)
		room += 1 + sheet->irqs->regions[i]->function_count;
	sheet->lines = resize(NULL, room, sizeof(struct line));
	for (size_t i = 0; i < region_count; i++) {
		const struct sl_irq_region *region = sheet->irqs->regions[i];

		sheet->lines[count++] = (struct line){ region, NULL };
		for (size_t n = 0; n < region->function_count && n < most_functions; n++)
			sheet->lines[count++] = (struct line){ region, region->functions[n] };
	}
	return count;
}

static void write_text(struct output_view *view, struct sheet *sheet, uint64_t most_functions)
{
	const struct column columns[TEXT_COLUMNS] = {
		[TEXT_CYCLES].heading = sheet->has_cycles ? "cycles" : NULL,
		[TEXT_INSTRUCTIONS].heading = "instructions",
		[TEXT_COUNT].heading = "count",
		[TEXT_LONGEST].heading = sheet->has_cycles ? "max cycles" : "max instructions",
		[TEXT_LONGEST_TIME].heading = sheet->has_time ? "max us" : NULL,
		[TEXT_NAME].heading = "disabled at -> enabled at, and what ran",
	};
	size_t shown = view_rows(view, sheet->irqs->region_count);
	struct table table = { .columns = columns,
			       .column_count = TEXT_COLUMNS,
			       .fill = fill_line,
			       .context = sheet };
	struct out scratch = { .fd = OUT_MEMORY };

	sheet->scratch = &scratch;
	table.row_count = list_lines(sheet, shown, most_functions);
	out_char(&view->out, '\n');
	table_write(view, &table);
	if (!sheet->irqs->region_count)
		out_text(&view->out, "  No region with interrupts off was found.\n");
	else if (shown < sheet->irqs->region_count)
		out_format(&view->out, "  and %zu more\n", sheet->irqs->region_count - shown);
	ledger_write_cycle_advice(view, sheet->irqs->ledger);
	sheet->scratch = NULL;
	out_deinit(&scratch);
	free(sheet->lines);
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	struct sl_irqs_options options = { .size = sizeof(options), .time = settings->time };
	struct sl_irqs *irqs;
	struct sl_error *error = sl_irqs_create(job->recording, &options, &irqs);
	struct sheet sheet;

	if (error)
		return error;
	sheet = (struct sheet){ .irqs = irqs,
				.has_cycles = irqs->ledger->has_cycles,
				.has_time = sl_recording_timing(job->recording)->clock ==
					    SL_CLOCK_PERF };
	if (job->view.format == FORMAT_TEXT)
		ledger_write_heading(&job->view, job->path, irqs->ledger);
	irq_states_write(job, irqs->states);
	if (job->view.format == FORMAT_TEXT)
		write_text(&job->view, &sheet, settings->functions);
	else
		write_data(&job->view, &sheet);
	job_conclude(job, irqs->ledger, SHOWN_HEADING);
	sl_irqs_destroy(irqs);
	return NULL;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { .functions = 3 };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags, .settings = &settings, .work = work });
}

const struct command irqs_command = {
	.name = "irqs",
	.summary = "where were interrupts off, for how long, and what ran there?",
	.examples = "  sightline irqs --top 10\n"
		    "  sightline irqs --functions 20 --time 12.5,12.6\n"
		    "  sightline report --irqs-off --sort srcline\n",
	.run = run,
};
