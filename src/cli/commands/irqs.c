#include <strings.h>

#include "output/irq_occurrences.h"
#include "output/irq_states.h"
#include "output/ledger.h"

#define WORST_UNSET UINT64_MAX
#define LONGEST_IN_TEXT 5

struct settings {
	struct sl_irqs_options options;
	const char *threshold;
	uint64_t functions, worst;
	/* An enum sl_measure, less SL_MEASURE_AUTO. */
	unsigned measure;
	bool histogram;
};

#define AT(field) offsetof(struct settings, field)

static const struct flag flags[] = {
	{ 0, "worst", "N", FLAG_NUMBER, AT(worst),
	  "the N longest single occurrences, each with its task and stack" },
	{ 0, "histogram", NULL, FLAG_SWITCH, AT(histogram), "how many occurrences were how long" },
	{ 0, "threshold", "LENGTH", FLAG_TEXT, AT(threshold),
	  "only occurrences at least this long, as in 50us or 20000cycles" },
	{ 0, "measure", "auto|instructions|cycles|time", FLAG_CHOICE, AT(measure),
	  "what length is; default cycles, or else instructions" },
	CONTEXT_FLAG(AT(options.contexts)),
	TIME_FLAG(AT(options.time)),
	{ 0, "functions", "N", FLAG_NUMBER, AT(functions),
	  "how many functions text shows under each region; default 3" },
	{ 0 },
};

/* Those from CYCLES to LONGEST_TIME are left out where the trace cannot fill them. */
enum data_column {
	IDLE = REGION_COLUMNS,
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
	EXCEPTION,
	HANDLER,
	STATE,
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

struct lines {
	const struct irq_sheet *sheet;
	struct line *items;
	/* Holds the name of the line being written. */
	struct out *scratch;
};

static void fill_data(const struct sl_irq_region *region, struct cell *cells)
{
	region_fill(region, cells);
	cells[IDLE] = cell_bool(region->idle);
	cells[COUNT] = cell_count(region->count);
	cells[PARTIAL_COUNT] = cell_count(region->partial_count);
	cells[INSTRUCTIONS] = cell_count(region->instructions);
	cells[MAX_INSTRUCTIONS] = cell_count(region->max_instructions);
	cells[DISABLED_ADDRESS] = cell_if_address(region->disabled_address);
	cells[ENABLED_ADDRESS] = cell_if_address(region->enabled_address);
	cells[EXCEPTION] = cell_text(region->exception);
	cells[HANDLER] = cell_text(region->handler);
	cells[STATE] = cell_text(region->unknown_state ? "unknown" : "off");
	cells[LONGEST_CPU] = cell_id(region->longest_cpu);
	cells[CYCLES] = cell_count(region->cycles);
	cells[MAX_CYCLES] = cell_count(region->max_cycles);
	cells[DURATION] = cell_count(region->duration);
	cells[MAX_DURATION] = cell_count(region->max_duration);
	cells[LONGEST_TIME] =
		region->longest_time ? cell_count(region->longest_time) : cell_unknown();
}

static void write_data(struct output_view *view, const struct irq_sheet *sheet)
{
	const struct column columns[DATA_COLUMNS] = {
		REGION_COLUMN_NAMES,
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
		[EXCEPTION].name = "exception",
		[HANDLER].name = "handler",
		[STATE].name = "state",
		[FUNCTIONS].name = view->format == FORMAT_JSON ? "functions" : NULL,
	};
	struct table table = { .name = "rows", .columns = columns, .column_count = DATA_COLUMNS };

	table_begin(view, &table);
	for (size_t i = 0; i < view_rows(view, sheet->irqs->region_count); i++) {
		const struct sl_irq_region *region = sheet->irqs->regions[i];
		struct table functions = region_functions(sheet, region);
		struct cell cells[DATA_COLUMNS] = { [FUNCTIONS] = { .kind = CELL_TABLE,
								    .table = &functions } };

		fill_data(region, cells);
		table_row(view, &table, i, cells);
	}
	table_end(view);
}

static void fill_line(const void *context, size_t row, struct cell *cells)
{
	const struct lines *lines = context;
	const struct line *line = &lines->items[row];
	const struct sl_irq_region *region = line->region;

	if (line->function) {
		cells[TEXT_CYCLES] = cell_count(line->function->cycles);
		cells[TEXT_INSTRUCTIONS] = cell_count(line->function->instructions);
		cells[TEXT_NAME] =
			cell_text(region_function_name(lines->scratch, region, line->function));
		return;
	}
	cells[TEXT_CYCLES] = cell_count(region->cycles);
	cells[TEXT_INSTRUCTIONS] = cell_count(region->instructions);
	cells[TEXT_COUNT] = cell_count(region->count);
	cells[TEXT_LONGEST] = cell_count(lines->sheet->has_cycles ? region->max_cycles :
								    region->max_instructions);
	cells[TEXT_LONGEST_TIME] = cell_quotient(CELL_RATIO, region->max_duration, 1000);
	cells[TEXT_NAME] = cell_text(region_name(lines->scratch, region));
}

static size_t list_lines(struct lines *lines, size_t region_count)
{
	const struct irq_sheet *sheet = lines->sheet;
	size_t count = 0, room = 0;

	for (size_t i = 0; i < region_count; i++)
		room += 1 + sheet->irqs->regions[i]->function_count;
	lines->items = resize(NULL, room, sizeof(struct line));
	for (size_t i = 0; i < region_count; i++) {
		const struct sl_irq_region *region = sheet->irqs->regions[i];

		lines->items[count++] = (struct line){ region, NULL };
		for (size_t n = 0; n < region->function_count && n < sheet->functions; n++)
			lines->items[count++] = (struct line){ region, region->functions[n] };
	}
	return count;
}

static void write_text(struct output_view *view, const struct irq_sheet *sheet)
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
	struct out scratch = { .fd = OUT_MEMORY };
	struct lines lines = { .sheet = sheet, .scratch = &scratch };
	struct table table = { COLUMNS(columns), .fill = fill_line, .context = &lines };

	occurrences_write_brief(view, sheet);
	table.row_count = list_lines(&lines, shown);
	out_char(&view->out, '\n');
	table_write(view, &table);
	if (shown < sheet->irqs->region_count)
		out_format(&view->out, "  and %zu more\n", sheet->irqs->region_count - shown);
	out_deinit(&scratch);
	free(lines.items);
}

static void write_result(struct job *job, const struct settings *settings,
			 const struct sl_irqs *irqs)
{
	struct output_view *view = &job->view;
	struct irq_sheet sheet = { .irqs = irqs,
				   .has_cycles = irqs->ledger->has_cycles,
				   .has_time = sl_recording_timing(job->recording)->clock ==
					       SL_CLOCK_PERF,
				   .functions = settings->functions };
	bool is_grouped = !settings->histogram && settings->worst == WORST_UNSET;

	if (view->format == FORMAT_TEXT)
		ledger_write_heading(view, job->path, irqs->ledger);
	irq_states_write(job, irqs->states);
	if (is_grouped)
		(view->format == FORMAT_TEXT ? write_text : write_data)(view, &sheet);
	else if (settings->histogram)
		occurrences_write_histogram(view, irqs);
	else
		occurrences_write(view, &sheet);
	if (view->format != FORMAT_TEXT)
		return;
	if (!(is_grouped ? irqs->region_count : irqs->bucket_count))
		out_text(&view->out, irqs->states->off_instructions ?
					     "  No region passes the filters and the threshold.\n" :
					     "  No region with interrupts off was found.\n");
	ledger_write_cycle_advice(view, job->recording, irqs->ledger);
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	struct sl_irqs_options options = settings->options;
	struct sl_irqs *irqs;
	struct sl_error *error;

	options.size = sizeof(options);
	options.filter = job->filter;
	options.measure = SL_MEASURE_AUTO + settings->measure;
	options.stacks = settings->worst != WORST_UNSET;
	if (options.stacks || job->view.format == FORMAT_TEXT)
		options.worst_count =
			view_rows(&job->view, options.stacks ? settings->worst : LONGEST_IN_TEXT);
	error = sl_irqs_create(job->recording, &options, &irqs);
	if (error)
		return error;
	write_result(job, settings, irqs);
	job_conclude(job, irqs->ledger, SHOWN_HEADING);
	sl_irqs_destroy(irqs);
	return NULL;
}

static bool parse_threshold(const char *text, struct sl_irqs_options *options)
{
	static const struct {
		const char *name;
		enum sl_measure measure;
		double scale;
	} units[] = {
		{ "", SL_MEASURE_NONE, 1 },	    { "instructions", SL_MEASURE_INSTRUCTIONS, 1 },
		{ "cycles", SL_MEASURE_CYCLES, 1 }, { "ns", SL_MEASURE_TIME, 1 },
		{ "us", SL_MEASURE_TIME, 1e3 },	    { "ms", SL_MEASURE_TIME, 1e6 },
		{ "s", SL_MEASURE_TIME, 1e9 },
	};
	char *unit;
	double number = strtod(text, &unit);

	if (unit == text || unit != text + strspn(text, "0123456789."))
		return false;
	unit += strspn(unit, " ");
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (strcasecmp(unit, units[i].name) != 0 || number * units[i].scale > 1e18)
			continue;
		options->threshold_measure = units[i].measure;
		options->threshold = (uint64_t)(number * units[i].scale + 0.5);
		return true;
	}
	return false;
}

static enum status prepare(void *context)
{
	struct settings *settings = context;

	if (!settings->worst)
		return complain(STATUS_USAGE, "--worst takes a number of occurrences, from 1 up");
	if (settings->histogram && settings->worst != WORST_UNSET)
		return complain(STATUS_USAGE, "give either --worst or --histogram");
	if (settings->threshold && !parse_threshold(settings->threshold, &settings->options))
		return complain(
			STATUS_USAGE,
			"--threshold: '%s' is no length; give a number, and one of ns, us, ms, s, cycles or instructions",
			settings->threshold);
	return STATUS_DONE;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { .functions = 3, .worst = WORST_UNSET };

	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags,
					   .settings = &settings,
					   .takes_filters = true,
					   .prepare = prepare,
					   .work = work });
}

const struct command irqs_command = {
	.name = "irqs",
	.summary = "where were interrupts off, for how long, and what ran there?",
	.examples = "  sightline irqs --top 10\n"
		    "  sightline irqs --worst 3 --cpu 2\n"
		    "  sightline irqs --threshold 50us --functions 20 --time 12.5,12.6\n"
		    "  sightline report --irqs-off --sort srcline\n",
	.run = run,
};
