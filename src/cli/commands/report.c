#include <sightline_names.h>

#include "options/sort_keys.h"
#include "output/call_graph.h"
#include "output/hit_rows.h"
#include "output/irq_states.h"
#include "output/ledger.h"
#include "tui/tui.h"

#define KEY_NAMES "comm, pid, tid, cpu, dso, symbol, srcline, block, context"
#define SORT_KEY_COUNT (SL_KEY_CONTEXT + 1)

static const struct column key_columns[] = {
	[SL_KEY_COMM] = { "comm", "comm", STYLE_PLAIN, NULL },
	[SL_KEY_PID] = { "pid", "pid", STYLE_PLAIN, NULL },
	[SL_KEY_TID] = { "tid", "tid", STYLE_PLAIN, NULL },
	[SL_KEY_CPU] = { "cpu", "cpu", STYLE_PLAIN, NULL },
	[SL_KEY_DSO] = { "dso", "dso", STYLE_PATH, NULL },
	[SL_KEY_SYMBOL] = { "symbol", "symbol", STYLE_SYMBOL, NULL },
	[SL_KEY_SRCLINE] = { "srcline", "srcline", STYLE_PLAIN, NULL },
	[SL_KEY_BLOCK] = { "block", "block", STYLE_SYMBOL, NULL },
	[SL_KEY_CONTEXT] = { "context", "context", STYLE_PLAIN, NULL },
	/* Only hits have these. */
	[SORT_KEY_COUNT] = { .name = "probe" },
	ARGUMENT_COLUMNS,
};

/* A column is one of the keys, or one of these. */
enum measure {
	MEASURE_INSTRUCTIONS = SORT_KEY_COUNT,
	MEASURE_SHARE,
	MEASURE_CYCLES,
	MEASURE_CYCLE_SHARE,
	MEASURE_IPC,
	MEASURE_UNTIMED,
	MEASURE_UNTIMED_SHARE,
	MEASURE_BAR,
	MEASURE_EXECUTIONS,
	MEASURE_EVENT,
	MEASURE_SAMPLES,
	MEASURE_PERIOD,
	FIELD_COUNT,
};

static const struct column measure_columns[FIELD_COUNT] = {
	[MEASURE_INSTRUCTIONS] = { "instructions", "instructions", STYLE_PLAIN, NULL },
	[MEASURE_SHARE] = { "share", "share", STYLE_PLAIN, "-" },
	[MEASURE_CYCLES] = { "cycles", "cycles", STYLE_PLAIN, NULL },
	[MEASURE_CYCLE_SHARE] = { "cycle_share", "share", STYLE_PLAIN, "-" },
	[MEASURE_IPC] = { "ipc", "IPC", STYLE_PLAIN, "-" },
	[MEASURE_UNTIMED] = { "untimed_instructions", NULL, STYLE_PLAIN, NULL },
	[MEASURE_UNTIMED_SHARE] = { NULL, "untimed", STYLE_PLAIN, "-" },
	[MEASURE_BAR] = { NULL, "", STYLE_PLAIN, "" },
	[MEASURE_EXECUTIONS] = { "executions", "executions", STYLE_PLAIN, NULL },
	[MEASURE_EVENT] = { "event", "event", STYLE_PLAIN, NULL },
	[MEASURE_SAMPLES] = { "samples", "samples", STYLE_PLAIN, NULL },
	[MEASURE_PERIOD] = { "period", NULL, STYLE_PLAIN, NULL },
};

struct settings {
	const char *sort, *time, *contexts;
	bool irqs_off, probes, tui;
	uint32_t argument_mask;
	struct call_graph_settings call_graph;
	enum sl_key keys[SORT_KEY_COUNT];
	size_t key_count;
};

struct sheet {
	const struct sl_report *report;
	size_t row_count;
	unsigned fields[FIELD_COUNT];
	struct column columns[FIELD_COUNT];
	size_t column_count;
	/* Whether paths are cut to their last component. */
	bool short_dsos, short_srclines;
};

static const struct flag flags[] = {
	{ 's', "sort", "KEYS", FLAG_TEXT, offsetof(struct settings, sort),
	  "what tells rows apart: " KEY_NAMES ", probe, argN; default dso,symbol" },
	{ 0, "tui", NULL, FLAG_SWITCH, offsetof(struct settings, tui),
	  "browse functions, their callers, code and slowest calls on the terminal" },
	PROBES_FLAG(offsetof(struct settings, probes)),
	TIME_FLAG(offsetof(struct settings, time)),
	{ 0, "irqs-off", NULL, FLAG_SWITCH, offsetof(struct settings, irqs_off),
	  "only what the kernel ran with interrupts off" },
	CONTEXT_FLAG(offsetof(struct settings, contexts)),
	CALL_GRAPH_FLAGS(offsetof(struct settings, call_graph)),
	{ 0 },
};

static bool has_key(const struct settings *settings, enum sl_key key)
{
	for (size_t i = 0; i < settings->key_count; i++)
		if (settings->keys[i] == key)
			return true;
	return false;
}

static void add_key(void *context, unsigned key)
{
	struct settings *settings = context;

	if (key >= SORT_KEY_COUNT) {
		settings->probes = true;
		settings->argument_mask |= 1U << (key - SORT_KEY_COUNT) >> 1;
		return;
	}
	/* A block is told by its place in a dso. */
	if (key == SL_KEY_BLOCK && !has_key(settings, SL_KEY_DSO))
		settings->keys[settings->key_count++] = SL_KEY_DSO;
	if (!has_key(settings, key))
		settings->keys[settings->key_count++] = key;
}

static enum status parse_keys(void *context)
{
	struct settings *settings = context;
	enum status status = sort_keys_parse(
		&(struct sort_keys){ COLUMNS(key_columns), KEY_NAMES, add_key, settings },
		settings->sort);

	if (!status && settings->probes && call_graph_is_wanted(&settings->call_graph))
		return complain(STATUS_USAGE, "hits of probes have no call stacks");
	if (!status && settings->probes && (settings->irqs_off || settings->contexts))
		return complain(STATUS_USAGE,
				"--irqs-off and --context select instructions, not hits of probes");
	return status ? status : call_graph_check(&settings->call_graph);
}

static int compare_last_components(const void *left, const void *right)
{
	return strcmp(last_component(*(const char *const *)left),
		      last_component(*(const char *const *)right));
}

/* Whether the last components of the paths under @key are enough to tell them apart. */
static bool can_shorten(const struct sheet *sheet, enum sl_key key)
{
	const char **paths = resize(NULL, sheet->row_count, sizeof(*paths));
	bool distinct = true;
	size_t count = 0;

	for (size_t i = 0; i < sheet->row_count; i++) {
		const struct sl_row *row = sheet->report->rows[i];
		const char *path = key == SL_KEY_DSO ? row->dso : row->srcline;

		if (path && (!count || path != paths[count - 1]))
			paths[count++] = path;
	}
	qsort(paths, count, sizeof(*paths), compare_last_components);
	for (size_t i = 1; distinct && i < count; i++)
		distinct = compare_last_components(&paths[i - 1], &paths[i]) != 0 ||
			   strcmp(paths[i - 1], paths[i]) == 0;
	free(paths);
	return distinct;
}

static struct cell cell_of(const struct sheet *sheet, const struct sl_row *row, unsigned field)
{
	const struct sl_ledger *ledger = sheet->report->ledger;

	switch (field) {
	case SL_KEY_COMM:
		return cell_text(row->comm);
	case SL_KEY_PID:
		return cell_id(row->pid);
	case SL_KEY_TID:
		return cell_id(row->tid);
	case SL_KEY_CPU:
		return cell_id(row->cpu);
	case SL_KEY_DSO:
		return cell_text(sheet->short_dsos ? last_component(row->dso) : row->dso);
	case SL_KEY_SYMBOL:
		return cell_text(row->symbol);
	case SL_KEY_SRCLINE:
		return cell_text(sheet->short_srclines ? last_component(row->srcline) :
							 row->srcline);
	case SL_KEY_BLOCK:
		return cell_text(row->block);
	case SL_KEY_CONTEXT:
		return cell_text(row->context);
	case MEASURE_EXECUTIONS:
		return cell_count(row->executions);
	case MEASURE_INSTRUCTIONS:
		return cell_count(row->instructions);
	case MEASURE_EVENT:
		return cell_text(row->event);
	case MEASURE_SAMPLES:
		return cell_count(row->samples);
	case MEASURE_PERIOD:
		return cell_count(row->period);
	case MEASURE_SHARE:
		if (ledger->sampled)
			return cell_quotient(CELL_SHARE, row->period, row->event_period);
		return cell_quotient(CELL_SHARE, row->instructions, ledger->instructions);
	case MEASURE_CYCLES:
		return cell_count(row->cycles);
	case MEASURE_CYCLE_SHARE:
		return cell_quotient(CELL_SHARE, row->cycles, ledger->cycles);
	case MEASURE_IPC:
		return cell_quotient(CELL_RATIO, row->instructions - row->untimed_instructions,
				     row->cycles);
	case MEASURE_UNTIMED:
		return cell_count(row->untimed_instructions);
	case MEASURE_UNTIMED_SHARE:
		return cell_quotient(CELL_SHARE, row->untimed_instructions, row->instructions);
	default:
		if (ledger->sampled)
			return cell_quotient(CELL_BAR, row->period, row->event_period);
		return ledger->has_cycles ?
			       cell_quotient(CELL_BAR, row->cycles, ledger->cycles) :
			       cell_quotient(CELL_BAR, row->instructions, ledger->instructions);
	}
}

static void fill_row(const void *context, size_t row, struct cell *cells)
{
	const struct sheet *sheet = context;

	for (size_t i = 0; i < sheet->column_count; i++)
		cells[i] = cell_of(sheet, sheet->report->rows[row], sheet->fields[i]);
}

static void add_column(struct sheet *sheet, unsigned field)
{
	sheet->fields[sheet->column_count] = field;
	sheet->columns[sheet->column_count++] =
		field < SORT_KEY_COUNT ? key_columns[field] : measure_columns[field];
}

static void add_key_columns(struct sheet *sheet, const struct settings *settings)
{
	for (size_t i = 0; i < settings->key_count; i++)
		add_column(sheet, settings->keys[i]);
}

/* Whether a row that is shown lacks the cycles of a hundredth of its instructions, or more. */
static bool lacks_cycles(const struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->row_count; i++) {
		const struct sl_row *row = sheet->report->rows[i];

		if (row->untimed_instructions > row->instructions / 100)
			return true;
	}
	return false;
}

/* People read the measure that orders the rows first, and names, which vary in length, last. */
static void lay_out_text(struct sheet *sheet, const struct settings *settings, bool graphics)
{
	const struct sl_report *report = sheet->report;
	bool has_cycles = report->ledger->has_cycles;

	add_column(sheet, has_cycles ? MEASURE_CYCLE_SHARE : MEASURE_SHARE);
	if (graphics)
		add_column(sheet, MEASURE_BAR);
	if (has_cycles)
		add_column(sheet, MEASURE_CYCLES);
	add_column(sheet, report->ledger->sampled ? MEASURE_SAMPLES : MEASURE_INSTRUCTIONS);
	if (report->row_count &&
	    report->rows[0]->event != report->rows[report->row_count - 1]->event)
		add_column(sheet, MEASURE_EVENT);
	if (has_cycles)
		add_column(sheet, MEASURE_IPC);
	if (lacks_cycles(sheet))
		add_column(sheet, MEASURE_UNTIMED_SHARE);
	if (has_key(settings, SL_KEY_BLOCK))
		add_column(sheet, MEASURE_EXECUTIONS);
	add_key_columns(sheet, settings);
	sheet->short_dsos = can_shorten(sheet, SL_KEY_DSO);
	sheet->short_srclines = can_shorten(sheet, SL_KEY_SRCLINE);
}

static void lay_out_data(struct sheet *sheet, const struct settings *settings)
{
	unsigned last = sheet->report->ledger->has_cycles ? MEASURE_IPC : MEASURE_SHARE;

	add_key_columns(sheet, settings);
	if (sheet->report->ledger->sampled) {
		for (unsigned field = MEASURE_EVENT; field <= MEASURE_PERIOD; field++)
			add_column(sheet, field);
		add_column(sheet, MEASURE_SHARE);
		return;
	}
	for (unsigned field = MEASURE_INSTRUCTIONS; field <= last; field++)
		add_column(sheet, field);
	if (has_key(settings, SL_KEY_BLOCK))
		add_column(sheet, MEASURE_EXECUTIONS);
	if (sheet->report->ledger->has_cycles)
		add_column(sheet, MEASURE_UNTIMED);
}

static void write_footer(struct output_view *view, const struct sheet *sheet)
{
	const struct sl_report *report = sheet->report;

	if (!report->row_count && report->ledger->sampled)
		out_text(&view->out, "  No sample passes the filters.\n");
	else if (!report->row_count)
		out_text(&view->out, report->ledger->instructions ?
					     "  No instruction passes the filters.\n" :
					     "  No instruction could be decoded.\n");
	view_note_hidden(view, report->row_count - sheet->row_count, "");
	if (lacks_cycles(sheet))
		out_text(
			&view->out,
			"  untimed: instructions next to a system call or a gap, which are in neither the cycles nor the IPC;\n  a lower cc_threshold leaves fewer.\n");
}

static void write_report(struct job *job, const struct settings *settings,
			 const struct sl_report *report, const char *advice)
{
	struct output_view *view = &job->view;
	struct sheet sheet = { .report = report, .row_count = view_rows(view, report->row_count) };

	if (view->format == FORMAT_TEXT) {
		lay_out_text(&sheet, settings, view->graphics);
		ledger_write_heading(view, job->path, report->ledger);
	} else {
		lay_out_data(&sheet, settings);
	}
	if (report->irq_states)
		irq_states_write(job, report->irq_states);
	if (view->format == FORMAT_TEXT)
		out_char(&view->out, '\n');
	table_write(view, &(struct table){ .name = "rows",
					   .columns = sheet.columns,
					   .column_count = sheet.column_count,
					   .row_count = sheet.row_count,
					   .fill = fill_row,
					   .context = &sheet });
	if (view->format == FORMAT_TEXT) {
		write_footer(view, &sheet);
		if (advice) {
			out_char(&view->out, '\n');
			style_text(view, &view->out, STYLE_FAINT, advice);
			out_char(&view->out, '\n');
		}
		ledger_write_cycle_advice(view, job->recording, report->ledger);
	}
}

/* A report of a span is not to read more than that. @report may be NULL. */
static struct sl_error *look_for_crash(struct job *job, const struct settings *settings,
				       const struct sl_report *report)
{
	return job->view.format == FORMAT_TEXT && !settings->time ?
		       sl_crash_notice(job->recording, report, 0, job->view.crash) :
		       NULL;
}

/* Takes the terminal for --tui; or returns why the report is to be printed instead. */
static const char *open_tui(const struct job *job, const struct settings *settings)
{
	if (job->view.format != FORMAT_TEXT)
		return "it has no --format";
	if (settings->probes || sl_recording_is_of_probes(job->recording))
		return "it does not show hits of probes";
	if (settings->call_graph.inlined || settings->call_graph.from_entry)
		return "it has no --inline or --from-entry";
	for (size_t i = 0; i < settings->key_count; i++)
		if (settings->keys[i] == SL_KEY_CPU || settings->keys[i] > SL_KEY_SYMBOL)
			return "it sorts only by function, file and thread";
	return tui_open(job);
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	struct sl_report_options options = { .size = sizeof(options),
					     .keys = settings->keys,
					     .key_count = settings->key_count,
					     .filter = job->filter,
					     .time = settings->time,
					     .irqs_off = settings->irqs_off,
					     .contexts = settings->contexts };
	struct sl_report *report;
	struct sl_error *error;
	const char *advice;
	const char *no_tui = settings->tui ? open_tui(job, settings) : NULL;

	if (no_tui)
		out_format(&job->notes, "sightline: --tui is ignored: %s\n", no_tui);
	else if (settings->tui)
		return tui_run(job, &(struct tui_settings){
					    .options = &options,
					    .with_children = settings->call_graph.children ||
							     settings->call_graph.tree ||
							     settings->call_graph.callers,
					    .measure = settings->call_graph.durations });
	if (call_graph_is_wanted(&settings->call_graph)) {
		error = look_for_crash(job, settings, NULL);
		return error ? error : call_graph_report(job, &settings->call_graph, &options);
	}
	if (settings->probes || (sl_recording_is_of_probes(job->recording) && !settings->contexts))
		return count_hits(job, &options, settings->argument_mask);
	error = sl_report_create(job->recording, &options, &report);
	if (error)
		return error;
	error = sl_report_advice(report, &advice);
	if (!error)
		error = look_for_crash(job, settings, report);
	if (!error) {
		write_report(job, settings, report, advice);
		job_conclude(job, report->ledger, SHOWN_HEADING);
	}
	sl_report_destroy(report);
	return error;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { .sort = "dso,symbol" };

	call_graph_take_order(arguments, &settings.call_graph);
	return job_run(command, arguments,
		       &(struct job_plan){ .flags = flags,
					   .settings = &settings,
					   .takes_filters = true,
					   .prepare = parse_keys,
					   .work = work });
}

const struct command report_command = {
	.name = "report",
	.summary = "where did the instructions and cycles go?",
	.examples = "  sightline report --symfs ./target --top 20\n"
		    "  sightline report --sort srcline --symbols main\n"
		    "  sightline report --tui\n"
		    "  sightline report --callers --symbols malloc\n"
		    "  sightline report --sort comm,cpu --format csv\n",
	.run = run,
};
