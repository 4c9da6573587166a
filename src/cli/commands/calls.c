#include <inttypes.h>

#include "output/call_causes.h"
#include "output/call_graph.h"
#include "output/escape.h"
#include "output/ledger.h"
#include "output/near_names.h"
#include "output/table.h"

/* How many calls text shows unless --top says otherwise. */
#define DEFAULT_TOP 10
#define BAR_WIDTH 40

struct settings {
	struct words functions;
	const char *until, *time;
	/* An enum sl_measure, less 1. */
	unsigned by;
};

static const struct flag flags[] = {
	{ 0, "until", "OTHER", FLAG_TEXT, offsetof(struct settings, until),
	  "measure up to this function or probe, not up to the return" },
	{ 0, "by", "auto|instructions|cycles|time", FLAG_CHOICE, offsetof(struct settings, by),
	  "what slow means; auto is cycles if traced, else instructions" },
	TIME_FLAG(offsetof(struct settings, time)),
	{ 0 },
};

enum field {
	FIELD_CALL,
	FIELD_INSTRUCTIONS,
	FIELD_CYCLES,
	FIELD_DURATION,
	FIELD_TIME,
	FIELD_PID,
	FIELD_TID,
	FIELD_COMM,
	FIELD_WHOLE,
	FIELD_REMARK,
	FIELD_CAUSE,
	FIELD_COUNT,
};

static const struct column call_columns[FIELD_COUNT] = {
	[FIELD_CALL] = { "call", "call", STYLE_PLAIN, NULL },
	[FIELD_INSTRUCTIONS] = { "instructions", "instructions", STYLE_PLAIN, NULL },
	[FIELD_CYCLES] = { "cycles", "cycles", STYLE_PLAIN, NULL },
	[FIELD_DURATION] = { "duration_ns", "ns", STYLE_PLAIN, "-" },
	[FIELD_TIME] = { "time_ns", "began at", STYLE_PLAIN, "-" },
	[FIELD_PID] = { "pid", NULL, STYLE_PLAIN, NULL },
	[FIELD_TID] = { "tid", "tid", STYLE_PLAIN, NULL },
	[FIELD_COMM] = { "comm", "comm", STYLE_PLAIN, NULL },
	[FIELD_WHOLE] = { "whole", NULL, STYLE_PLAIN, NULL },
	[FIELD_REMARK] = { NULL, "", STYLE_WARNING, NULL },
	[FIELD_CAUSE] = { "cause", "mostly because of", STYLE_SYMBOL, "" },
};

struct sheet {
	const struct sl_call_list *list;
	struct output_view *view;
	enum sl_clock clock;
	uint64_t fullest_bin;
	struct out *text;
};

static void fill_call(const void *context, size_t row, struct cell *cells)
{
	const struct sheet *sheet = context;
	const struct sl_listed_call *call = sheet->list->calls[row];

	cells[FIELD_CALL] = (struct cell){ .kind = CELL_ID, .number = call->number };
	cells[FIELD_INSTRUCTIONS] = cell_count(call->instructions);
	cells[FIELD_CYCLES] = cell_count(call->cycles);
	cells[FIELD_DURATION] = call->time ? cell_count(call->duration) : cell_unknown();
	cells[FIELD_TIME] = call->time ? cell_count(call->time) : cell_unknown();
	if (call->time && sheet->view->format == FORMAT_TEXT && sheet->clock == SL_CLOCK_PERF) {
		out_seconds(sheet->text, call->time);
		cells[FIELD_TIME] = cell_text(out_take(sheet->text));
	}
	cells[FIELD_PID] = cell_id(call->pid);
	cells[FIELD_TID] = cell_id(call->tid);
	cells[FIELD_COMM] = cell_text(call->comm);
	cells[FIELD_WHOLE] = cell_bool(call->is_whole);
	if (!call->is_whole)
		cells[FIELD_REMARK] = cell_text("end not seen");
	cells[FIELD_CAUSE] = cell_text(call->cause ? or_unknown(call->cause->symbol) : NULL);
}

static void write_calls(const struct sheet *sheet, size_t count)
{
	struct column columns[FIELD_COUNT];

	memcpy(columns, call_columns, sizeof(columns));
	if (!sheet->list->ledger->has_cycles)
		columns[FIELD_CYCLES] = (struct column){ 0 };
	if (sheet->clock == SL_CLOCK_NONE)
		columns[FIELD_DURATION] = columns[FIELD_TIME] = (struct column){ 0 };
	if (sheet->clock == SL_CLOCK_TICKS) {
		columns[FIELD_DURATION].name = "duration_ticks";
		columns[FIELD_DURATION].heading = "ticks";
		columns[FIELD_TIME].name = "time_ticks";
	}
	if (!sheet->list->cause_count)
		columns[FIELD_CAUSE].heading = NULL;
	table_write(sheet->view, &(struct table){ .name = "rows",
						  COLUMNS(columns),
						  .row_count = count,
						  .fill = fill_call,
						  .context = sheet });
}

/* A bin with any call has some bar, as it is the rare ones that matter. */
static void fill_bin(const void *context, size_t row, struct cell *cells)
{
	const struct sheet *sheet = context;
	const struct sl_call_bin *bin = sheet->list->bins[row];

	cells[0] = cell_count(bin->min);
	cells[1] = cell_count(bin->max);
	cells[2] = cell_count(bin->count);
	for (uint64_t i = 0; i * sheet->fullest_bin < bin->count * BAR_WIDTH; i++)
		out_text(sheet->text, sheet->view->graphics ? "█" : "#");
	cells[3] = cell_text(out_take(sheet->text));
}

static void write_histogram(struct sheet *sheet)
{
	static const struct column columns[] = {
		{ "min", "from", STYLE_PLAIN, NULL },
		{ "max", "to", STYLE_PLAIN, NULL },
		{ "calls", "calls", STYLE_PLAIN, NULL },
		{ NULL, "", STYLE_PLAIN, NULL },
	};

	for (size_t i = 0; i < sheet->list->bin_count; i++) {
		if (sheet->list->bins[i]->count > sheet->fullest_bin)
			sheet->fullest_bin = sheet->list->bins[i]->count;
	}
	table_write(sheet->view, &(struct table){ .name = "histogram",
						  COLUMNS(columns),
						  .row_count = sheet->list->bin_count,
						  .fill = fill_bin,
						  .context = sheet });
}

static void write_figure(struct output_view *view, const char *name, const char *before,
			 uint64_t value)
{
	if (view->format == FORMAT_JSON) {
		table_value(view, name, cell_count(value));
		return;
	}
	out_text(&view->out, before);
	out_grouped(&view->out, value);
}

static void write_percentiles(struct output_view *view, const struct sl_call_list *list)
{
	write_figure(view, "min", "min ", list->min);
	write_figure(view, "median", ", median ", list->median);
	write_figure(view, "p90", ", p90 ", list->p90);
	write_figure(view, "p99", ", p99 ", list->p99);
	write_figure(view, "max", ", max ", list->max);
}

static void write_summary(struct output_view *view, const struct settings *settings,
			  const struct sl_call_list *list, const char *unit)
{
	struct out *out = &view->out;

	out_char(out, '\n');
	style_text(view, out, STYLE_SYMBOL, settings->functions.items[0]);
	if (settings->until) {
		out_text(out, " until ");
		style_text(view, out, STYLE_SYMBOL, settings->until);
	}
	write_figure(view, NULL, ": ", list->total_count);
	out_text(out, list->total_count == 1 ? " call" : " calls");
	if (list->whole_count < list->total_count) {
		write_figure(view, NULL, ", ", list->total_count - list->whole_count);
		out_text(out, " of them with no end in the trace");
	}
	if (list->unseen_count) {
		write_figure(view, NULL, ", and ", list->unseen_count);
		out_text(out, " more whose start is not in the trace");
	}
	out_char(out, '\n');
	if (!list->whole_count)
		return;
	out_format(out, "in %s: ", unit);
	write_percentiles(view, list);
	out_text(out, "\n\n");
}

static void write_next_step(struct output_view *view, const struct settings *settings,
			    const struct sl_listed_call *call)
{
	struct out *out = &view->out;

	out_text(out, "\nTo see one call, give report, annotate, script or export --call '");
	escape_terminal(out, settings->functions.items[0]);
	if (settings->until) {
		out_text(out, "..");
		escape_terminal(out, settings->until);
	}
	out_format(out, "#%" PRIu64 "'\n", call->number);
}

static void write_text(struct job *job, const struct settings *settings, struct sheet *sheet,
		       size_t count, const char *unit)
{
	const struct sl_call_list *list = sheet->list;
	struct output_view *view = &job->view;

	ledger_write_heading(view, job->path, list->ledger);
	write_summary(view, settings, list, unit);
	write_histogram(sheet);
	if (count) {
		view_title(view, "Slowest calls");
		write_calls(sheet, count);
		view_note_hidden(view,
				 (settings->until ? list->whole_count : list->total_count) - count,
				 view->top == UINT64_MAX ? "; --top N shows more" : "");
	}
	causes_write(view, list, unit);
	if (count)
		write_next_step(view, settings, list->calls[0]);
}

static void write_list(struct job *job, const struct settings *settings,
		       const struct sl_call_list *list)
{
	struct output_view *view = &job->view;
	struct out text = { .fd = OUT_MEMORY };
	struct sheet sheet = { list, view, sl_recording_timing(job->recording)->clock,
			       .text = &text };
	const char *unit = measure_unit(job, list->measure);
	size_t count = view_rows(view, list->call_count);

	if (view->format == FORMAT_TEXT)
		write_text(job, settings, &sheet, count, unit);
	else
		write_calls(&sheet, count);
	if (view->format == FORMAT_JSON) {
		table_value(view, "duration_unit", cell_text(unit));
		table_value(view, "calls", cell_count(list->total_count));
		table_value(view, "whole_calls", cell_count(list->whole_count));
		table_value(view, "unseen_calls", cell_count(list->unseen_count));
		if (list->whole_count)
			write_percentiles(view, list);
		write_histogram(&sheet);
		causes_write(view, list, unit);
	}
	out_deinit(&text);
}

static struct sl_error *work(struct job *job, void *context)
{
	const struct settings *settings = context;
	uint64_t top = job->view.top;
	struct sl_call_list_options options = { .size = sizeof(options),
						.function = settings->functions.items[0],
						.until = settings->until,
						.filter = job->filter,
						.time = settings->time,
						.measure = SL_MEASURE_AUTO + settings->by,
						.limit = top ? top : 1,
						.explains = job->view.format != FORMAT_CSV };
	struct sl_call_list *list;
	struct sl_error *error;

	if (top == UINT64_MAX)
		options.limit = job->view.format == FORMAT_TEXT ? DEFAULT_TOP : 0;
	error = sl_call_list_create(job->recording, &options, &list);
	if (error)
		return error;
	write_list(job, settings, list);
	job_conclude(job, list->ledger, SHOWN_HEADING);
	if (!list->total_count && !list->unseen_count) {
		out_text(&job->notes, "sightline: the trace has no call of '");
		escape_terminal(&job->notes, options.function);
		out_text(
			&job->notes,
			"' that passes the filters. An inlined function has none; `sightline report --children` lists those that have\n");
		job->failed = true;
		error = near_names_note_one(job, options.function);
	}
	sl_call_list_destroy(list);
	return error;
}

static enum status check_settings(void *context)
{
	const struct settings *settings = context;

	return settings->functions.count == 1 ?
		       STATUS_DONE :
		       complain(STATUS_USAGE, "name one function, as in `sightline calls malloc`");
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { 0 };
	enum status status = job_run(command, arguments,
				     &(struct job_plan){ .flags = flags,
							 .settings = &settings,
							 .takes_filters = true,
							 .operands = &settings.functions,
							 .prepare = check_settings,
							 .work = work });

	free(settings.functions.items);
	return status;
}

const struct command calls_command = {
	.name = "calls",
	.summary = "which calls were slow, and what did they do differently?",
	.operands = "FUNCTION",
	.examples = "  sightline calls handle_request\n"
		    "  sightline calls pthread_mutex_lock --until pthread_mutex_unlock --by time\n"
		    "  sightline calls sdt_app:start --until sdt_app:done\n"
		    "  sightline report -g --call 'handle_request#4711'\n",
	.run = run,
};
