#include "output/call_graph.h"

#include "output/call_edges.h"
#include "output/call_inversion.h"
#include "output/ledger.h"
#include "output/table.h"

#define DEFAULT_PERCENT_LIMIT 0.5
/* Deeper frames are indented no further, and have their depth in front. */
#define MAX_INDENT 40

enum field {
	FIELD_COMM = SL_KEY_COMM,
	FIELD_PID = SL_KEY_PID,
	FIELD_TID = SL_KEY_TID,
	FIELD_DSO = SL_KEY_DSO,
	FIELD_SYMBOL = SL_KEY_SYMBOL,
	FIELD_KIND,
	FIELD_CALLS,
	FIELD_INSTRUCTIONS,
	FIELD_TOTAL_INSTRUCTIONS,
	FIELD_CYCLES,
	FIELD_TOTAL_CYCLES,
	FIELD_TOTAL_SHARE,
	FIELD_SELF_SHARE,
	FIELD_BAR,
	FIELD_DEPTH,
	FIELD_WHOLE_CALLS,
	FIELD_MIN,
	FIELD_MEDIAN,
	FIELD_P90,
	FIELD_P99,
	FIELD_MAX,
	FIELD_SLOWEST_TID,
	FIELD_SLOWEST_TIME,
	FIELD_SLOWEST_STACK,
	FIELD_UNMEASURED_CALLS,
	FIELD_COUNT,
};

static const struct column all_columns[FIELD_COUNT] = {
	[FIELD_COMM] = { "comm", "comm", STYLE_PLAIN, NULL },
	[FIELD_PID] = { "pid", "pid", STYLE_PLAIN, NULL },
	[FIELD_TID] = { "tid", "tid", STYLE_PLAIN, NULL },
	[FIELD_DSO] = { "dso", "dso", STYLE_PATH, "" },
	[FIELD_SYMBOL] = { "symbol", "symbol", STYLE_SYMBOL, NULL },
	[FIELD_KIND] = { "kind", NULL, STYLE_PLAIN, NULL },
	[FIELD_CALLS] = { "calls", "calls", STYLE_PLAIN, "-" },
	[FIELD_INSTRUCTIONS] = { "instructions", NULL, STYLE_PLAIN, NULL },
	[FIELD_TOTAL_INSTRUCTIONS] = { "total_instructions", "instructions", STYLE_PLAIN, NULL },
	[FIELD_CYCLES] = { "cycles", NULL, STYLE_PLAIN, NULL },
	[FIELD_TOTAL_CYCLES] = { "total_cycles", "cycles", STYLE_PLAIN, NULL },
	[FIELD_TOTAL_SHARE] = { NULL, "total", STYLE_PLAIN, "-" },
	[FIELD_SELF_SHARE] = { NULL, "self", STYLE_PLAIN, "-" },
	[FIELD_BAR] = { NULL, "", STYLE_PLAIN, "" },
	[FIELD_DEPTH] = { "depth", NULL, STYLE_PLAIN, NULL },
	[FIELD_WHOLE_CALLS] = { "whole_calls", "measured", STYLE_PLAIN, "-" },
	[FIELD_MIN] = { "min", "min", STYLE_PLAIN, "-" },
	[FIELD_MEDIAN] = { "median", "median", STYLE_PLAIN, "-" },
	[FIELD_P90] = { "p90", "p90", STYLE_PLAIN, "-" },
	[FIELD_P99] = { "p99", "p99", STYLE_PLAIN, "-" },
	[FIELD_MAX] = { "max", "max", STYLE_PLAIN, "-" },
	[FIELD_SLOWEST_TID] = { "slowest_tid", NULL, STYLE_PLAIN, NULL },
	[FIELD_SLOWEST_TIME] = { "slowest_time_ns", "slowest at", STYLE_PLAIN, "-" },
	[FIELD_SLOWEST_STACK] = { "slowest_stack", "slowest from", STYLE_FAINT, "-" },
	[FIELD_UNMEASURED_CALLS] = { "unmeasured_calls", "unmeasured", STYLE_PLAIN, "-" },
};

struct line {
	const struct sl_stack_function *function;
	const struct sl_costs *costs;
	uint32_t depth;
};

struct sheet {
	struct job *job;
	const struct sl_report_options *options;
	const struct sl_stacks *stacks;
	bool as_text;
	struct line *lines;
	size_t line_count;
	enum field fields[FIELD_COUNT];
	struct column columns[FIELD_COUNT];
	size_t column_count;
	/* For the cells that are made up, by field. */
	struct out *texts;
};

const char *frame_kind_name(enum sl_frame_kind kind)
{
	if (kind == SL_FRAME_MARKER)
		return "marker";
	return kind == SL_FRAME_INLINED ? "inlined" : "function";
}

/* Negative if it is no percentage. */
static double parse_percent(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	return end != text && (!*end || strcmp(end, "%") == 0) && value <= 100 ? value : -1;
}

/* As "callee" or "graph,caller". */
static bool read_order(const char *value, struct call_graph_settings *settings)
{
	value += strncmp(value, "graph,", strlen("graph,")) ? 0 : strlen("graph,");
	if (strcmp(value, "callee") != 0 && strcmp(value, "caller") != 0)
		return false;
	settings->tree = true;
	settings->inverted = strcmp(value, "callee") == 0;
	return true;
}

void call_graph_take_order(char **arguments, struct call_graph_settings *settings)
{
	static const char *const spellings[] = { "-g", "--call-graph=", "--call-graph" };
	char **kept = arguments;

	for (char **at = arguments; *at; at++) {
		bool is_taken = false;

		for (size_t i = 0; !is_taken && i < COUNT_OF(spellings); i++) {
			size_t length = strlen(spellings[i]);
			bool is_joined;

			if (strncmp(*at, spellings[i], length) != 0)
				continue;
			is_joined = (*at)[length] || !at[1];
			is_taken = read_order(is_joined ? *at + length : at[1], settings);
			at += is_taken && !is_joined;
		}
		if (!is_taken)
			*kept++ = *at;
	}
	*kept = NULL;
}

enum status call_graph_check(const struct call_graph_settings *settings)
{
	if (settings->callers && (settings->tree || settings->inlined || settings->durations))
		return complain(
			STATUS_USAGE,
			"--callers is a view of its own; leave out -g, --inline and --durations");
	if (settings->percent_limit && !settings->tree)
		return complain(STATUS_USAGE, "--percent-limit prunes the tree of calls; add -g");
	if (settings->from_entry && !settings->tree)
		return complain(STATUS_USAGE, "--from-entry roots the tree of calls; add -g");
	if (settings->percent_limit && parse_percent(settings->percent_limit) < 0)
		return complain(STATUS_USAGE,
				"--percent-limit takes a number from 0 to 100, not '%s'",
				settings->percent_limit);
	return STATUS_DONE;
}

static struct cell share_of(const struct sheet *sheet, enum cell_kind kind, uint64_t instructions,
			    uint64_t cycles)
{
	const struct sl_ledger *ledger = sheet->stacks->ledger;

	return ledger->cycles ? cell_quotient(kind, cycles, ledger->cycles) :
				cell_quotient(kind, instructions, ledger->instructions);
}

static struct cell symbol_cell(const struct sheet *sheet, struct line line)
{
	struct out *text = &sheet->texts[FIELD_SYMBOL];
	uint32_t depth = line.depth;

	if (!sheet->as_text)
		return cell_text(line.function->symbol);
	for (uint32_t i = 0; i < depth && i < MAX_INDENT; i++)
		out_text(text, sheet->job->view.graphics ? "│ " : "  ");
	if (depth > MAX_INDENT)
		out_format(text, "(%u) ", depth);
	out_text(text, or_unknown(line.function->symbol));
	if (line.function->kind == SL_FRAME_INLINED)
		out_text(text, " (inlined)");
	return cell_text(out_take(text));
}

/* The callers, innermost first; text has room for only a few. */
static struct cell stack_cell(const struct sheet *sheet, const struct sl_frame *frame)
{
	struct out *text = &sheet->texts[FIELD_SLOWEST_STACK];
	size_t left = sheet->as_text ? 3 : SIZE_MAX;

	if (!frame || !frame->caller)
		return cell_unknown();
	for (frame = frame->caller; frame && left--; frame = frame->caller) {
		if (sheet->as_text)
			view_name(&sheet->job->view, text, or_unknown(frame->function->symbol));
		else
			out_text(text, or_unknown(frame->function->symbol));
		if (frame->caller && left)
			out_text(text, " < ");
	}
	return cell_text(out_take(text));
}

static struct cell time_cell(const struct sheet *sheet, uint64_t time)
{
	struct out *text = &sheet->texts[FIELD_SLOWEST_TIME];

	if (!time)
		return cell_unknown();
	if (!sheet->as_text || sl_recording_timing(sheet->job->recording)->clock != SL_CLOCK_PERF)
		return (struct cell){ .kind = CELL_ID, .number = time };
	out_seconds(text, time);
	return cell_text(out_take(text));
}

static struct cell duration_cell(const struct sheet *sheet, const struct sl_durations *durations,
				 enum field field)
{
	if (!durations)
		return cell_unknown();
	switch (field) {
	case FIELD_WHOLE_CALLS:
		return cell_count(durations->count);
	case FIELD_MIN:
		return cell_count(durations->min);
	case FIELD_MEDIAN:
		return cell_count(durations->median);
	case FIELD_P90:
		return cell_count(durations->p90);
	case FIELD_P99:
		return cell_count(durations->p99);
	case FIELD_MAX:
		return cell_count(durations->max);
	case FIELD_SLOWEST_TID:
		return cell_id(durations->slowest_tid);
	case FIELD_SLOWEST_TIME:
		return time_cell(sheet, durations->slowest_time);
	default:
		return stack_cell(sheet, durations->slowest_frame);
	}
}

static struct cell unmeasured_cell(const struct sl_stack_function *function)
{
	uint64_t measured = function->durations ? function->durations->count : 0;

	if (function->kind == SL_FRAME_INLINED || measured > function->costs->calls)
		return cell_unknown();
	return cell_count(function->costs->calls - measured);
}

static struct cell cell_of(const struct sheet *sheet, struct line line, enum field field)
{
	const struct sl_stack_function *function = line.function;
	const struct sl_costs *costs = line.costs;

	switch (field) {
	case FIELD_COMM:
		return cell_text(function->comm);
	case FIELD_PID:
		return cell_id(function->pid);
	case FIELD_TID:
		return cell_id(function->tid);
	case FIELD_DSO:
		return cell_text(sheet->as_text ? last_component(function->dso) : function->dso);
	case FIELD_SYMBOL:
		return symbol_cell(sheet, line);
	case FIELD_KIND:
		return cell_text(frame_kind_name(function->kind));
	case FIELD_CALLS:
		return function->kind == SL_FRAME_INLINED ? cell_unknown() :
							    cell_count(costs->calls);
	case FIELD_INSTRUCTIONS:
		return cell_count(costs->instructions);
	case FIELD_TOTAL_INSTRUCTIONS:
		return cell_count(costs->total_instructions);
	case FIELD_CYCLES:
		return cell_count(costs->cycles);
	case FIELD_TOTAL_CYCLES:
		return cell_count(costs->total_cycles);
	case FIELD_TOTAL_SHARE:
		return share_of(sheet, CELL_SHARE, costs->total_instructions, costs->total_cycles);
	case FIELD_SELF_SHARE:
		return share_of(sheet, CELL_SHARE, costs->instructions, costs->cycles);
	case FIELD_BAR:
		return share_of(sheet, CELL_BAR, costs->total_instructions, costs->total_cycles);
	case FIELD_UNMEASURED_CALLS:
		return unmeasured_cell(function);
	case FIELD_DEPTH:
		return cell_id(line.depth);
	default:
		return duration_cell(sheet, function->durations, field);
	}
}

static void fill_row(const void *context, size_t row, struct cell *cells)
{
	const struct sheet *sheet = context;

	for (size_t i = 0; i < sheet->column_count; i++)
		cells[i] = cell_of(sheet, sheet->lines[row], sheet->fields[i]);
}

static void add_columns(struct sheet *sheet, enum field first, enum field last)
{
	for (enum field field = first; field <= last; field++) {
		if (sheet->as_text && !all_columns[field].heading)
			continue;
		sheet->fields[sheet->column_count] = field;
		sheet->columns[sheet->column_count] = all_columns[field];
		if (field == FIELD_SLOWEST_TIME &&
		    sl_recording_timing(sheet->job->recording)->clock != SL_CLOCK_PERF)
			sheet->columns[sheet->column_count].name = "slowest_time_ticks";
		sheet->column_count++;
	}
}

static void add_names(struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->options->key_count; i++)
		if (sheet->options->keys[i] <= SL_KEY_TID)
			add_columns(sheet, (enum field)sheet->options->keys[i],
				    (enum field)sheet->options->keys[i]);
	add_columns(sheet, FIELD_DSO, FIELD_KIND);
}

static void lay_out_text(struct sheet *sheet, bool with_durations)
{
	enum field total =
		sheet->stacks->ledger->cycles ? FIELD_TOTAL_CYCLES : FIELD_TOTAL_INSTRUCTIONS;

	add_columns(sheet, FIELD_TOTAL_SHARE, FIELD_TOTAL_SHARE);
	if (with_durations) {
		bool has_time = sl_recording_timing(sheet->job->recording)->clock != SL_CLOCK_NONE;

		add_columns(sheet, FIELD_WHOLE_CALLS, FIELD_WHOLE_CALLS);
		add_columns(sheet, FIELD_UNMEASURED_CALLS, FIELD_UNMEASURED_CALLS);
		add_columns(sheet, FIELD_MIN, has_time ? FIELD_SLOWEST_TIME : FIELD_MAX);
		add_names(sheet);
		add_columns(sheet, FIELD_SLOWEST_STACK, FIELD_SLOWEST_STACK);
		return;
	}
	if (sheet->job->view.graphics)
		add_columns(sheet, FIELD_BAR, FIELD_BAR);
	add_columns(sheet, FIELD_SELF_SHARE, FIELD_SELF_SHARE);
	add_columns(sheet, total, total);
	add_columns(sheet, FIELD_CALLS, FIELD_CALLS);
	add_names(sheet);
}

static void lay_out_data(struct sheet *sheet, bool with_durations)
{
	add_names(sheet);
	add_columns(sheet, FIELD_CALLS,
		    sheet->stacks->ledger->has_cycles ? FIELD_TOTAL_CYCLES :
							FIELD_TOTAL_INSTRUCTIONS);
	if (with_durations)
		add_columns(sheet, FIELD_WHOLE_CALLS, FIELD_UNMEASURED_CALLS);
}

/* Writes the lines, of which there would be @all_count with none left out. */
static void write_lines(struct sheet *sheet, const char *name, size_t all_count, const char *advice)
{
	struct output_view *view = &sheet->job->view;
	size_t shown = view_rows(view, sheet->line_count);

	if (sheet->as_text)
		out_char(&view->out, '\n');
	table_write(view, &(struct table){ .name = name,
					   .columns = sheet->columns,
					   .column_count = sheet->column_count,
					   .row_count = shown,
					   .fill = fill_row,
					   .context = sheet });
	if (sheet->as_text && !all_count)
		out_text(&view->out, "  There is no stack to show.\n");
	if (sheet->as_text)
		view_note_hidden(view, all_count - shown, shown < sheet->line_count ? "" : advice);
	sheet->line_count = sheet->column_count = 0;
}

static void write_functions(struct sheet *sheet)
{
	const struct sl_stacks *stacks = sheet->stacks;

	for (size_t i = 0; i < stacks->function_count; i++)
		if (stacks->functions[i]->chosen)
			sheet->lines[sheet->line_count++] =
				(struct line){ stacks->functions[i], stacks->functions[i]->costs,
					       0 };
	(sheet->as_text ? lay_out_text : lay_out_data)(sheet, stacks->measure);
	write_lines(sheet, "rows", sheet->line_count, "");
}

/* Returns how many there would be with none left out. */
static size_t add_inverted_lines(struct sheet *sheet, const struct inverted_tree *tree)
{
	sheet->lines = resize(sheet->lines, tree->count, sizeof(*sheet->lines));
	for (const struct inverted_frame *frame = tree->frames; sheet->line_count < tree->count;
	     frame++)
		sheet->lines[sheet->line_count++] =
			(struct line){ frame->function, &frame->costs, frame->depth };
	return tree->count + tree->pruned_count;
}

/* The limit is a part of what the filters pass, so that it never hides all. */
static void write_tree(struct sheet *sheet, const struct call_graph_settings *settings,
		       double percent_limit)
{
	const struct sl_stacks *stacks = sheet->stacks;
	struct inverted_tree inverted = { 0 };
	size_t all_count = stacks->frame_count;
	double whole = 0;

	for (size_t i = 0; i < stacks->frame_count; i++)
		whole += (double)(stacks->ledger->cycles ? stacks->frames[i]->costs->cycles :
							   stacks->frames[i]->costs->instructions);
	if (settings->inverted) {
		inverted = invert_stacks(stacks, settings->children || sheet->job->names_functions,
					 percent_limit * whole / 100);
		all_count = add_inverted_lines(sheet, &inverted);
	}
	for (size_t i = 0; !settings->inverted && i < stacks->frame_count; i++) {
		const struct sl_frame *frame = stacks->frames[i];
		uint64_t total = stacks->ledger->cycles ? frame->costs->total_cycles :
							  frame->costs->total_instructions;

		if ((double)total * 100 >= percent_limit * whole)
			sheet->lines[sheet->line_count++] =
				(struct line){ frame->function, frame->costs, frame->depth };
	}
	if (!sheet->as_text)
		add_columns(sheet, FIELD_DEPTH, FIELD_DEPTH);
	(sheet->as_text ? lay_out_text : lay_out_data)(sheet, false);
	write_lines(sheet, "stacks", all_count, "; --percent-limit 0 shows them");
	free(inverted.frames);
}

const char *measure_unit(const struct job *job, enum sl_measure measure)
{
	if (measure == SL_MEASURE_TIME)
		return sl_recording_timing(job->recording)->clock == SL_CLOCK_PERF ? "ns" : "ticks";
	return measure == SL_MEASURE_CYCLES ? "cycles" : "instructions";
}

static void write_unit(struct job *job, enum sl_measure measure)
{
	const char *unit = measure_unit(job, measure);

	if (job->view.format == FORMAT_TEXT)
		out_format(&job->view.out, "durations are in %s, of whole calls\n", unit);
	else if (job->view.format == FORMAT_JSON)
		table_value(&job->view, "duration_unit", cell_text(unit));
}

static void write_sheet(struct sheet *sheet, const struct call_graph_settings *settings)
{
	struct output_view *view = &sheet->job->view;
	double limit = sheet->as_text ? DEFAULT_PERCENT_LIMIT : 0;

	if (sheet->as_text)
		ledger_write_heading(view, sheet->job->path, sheet->stacks->ledger);
	if (settings->durations)
		write_unit(sheet->job, sheet->stacks->measure);
	/* A CSV has room for one table. */
	if (!settings->tree || view->format == FORMAT_JSON ||
	    (sheet->as_text && (settings->children || settings->durations)))
		write_functions(sheet);
	if (settings->tree)
		write_tree(sheet, settings,
			   settings->percent_limit ? parse_percent(settings->percent_limit) :
						     limit);
}

void call_graph_conclude(struct job *job, const struct sl_stacks *stacks, enum ledger_shown shown)
{
	if (view_is_one_object(&job->view)) {
		table_value(&job->view, "lost_stacks", cell_count(stacks->lost_stacks));
		table_value(&job->view, "guessed_unwinds", cell_count(stacks->guessed_unwinds));
	}
	job_conclude(job, stacks->ledger, shown);
}

struct sl_error *call_graph_report(struct job *job, const struct call_graph_settings *settings,
				   const struct sl_report_options *options)
{
	struct sl_stacks_options wanted = { .size = sizeof(wanted),
					    .keys = options->keys,
					    .key_count = options->key_count,
					    .filter = options->filter,
					    .time = options->time,
					    .inlined = settings->inlined,
					    .durations = settings->durations,
					    .irqs_off = options->irqs_off,
					    .contexts = options->contexts,
					    .from_entry = settings->from_entry,
					    .functions_only = !settings->tree };
	struct out texts[FIELD_COUNT];
	struct sheet sheet = { .job = job,
			       .options = options,
			       .as_text = job->view.format == FORMAT_TEXT,
			       .texts = texts };
	struct sl_stacks *stacks;
	struct sl_error *error;

	if (settings->callers)
		return report_callers(job, options);
	error = sl_stacks_create(job->recording, &wanted, &stacks);
	if (error)
		return error;
	for (size_t i = 0; i < FIELD_COUNT; i++)
		texts[i] = (struct out){ .fd = OUT_MEMORY };
	sheet.stacks = stacks;
	sheet.lines =
		resize(NULL, stacks->function_count + stacks->frame_count, sizeof(*sheet.lines));
	write_sheet(&sheet, settings);
	call_graph_conclude(job, stacks, SHOWN_HEADING);
	for (size_t i = 0; i < FIELD_COUNT; i++)
		out_deinit(&texts[i]);
	free(sheet.lines);
	sl_stacks_destroy(stacks);
	return NULL;
}
