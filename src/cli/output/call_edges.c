#include "output/call_edges.h"

#include <sightline_calls.h>

#include "output/escape.h"
#include "output/ledger.h"
#include "output/table.h"

/* Text has room for only a few. */
#define SHOWN_SITES 3

enum field {
	FIELD_FUNCTION,
	FIELD_RELATION,
	FIELD_SHARE,
	FIELD_CYCLES,
	FIELD_INSTRUCTIONS,
	FIELD_CALLS,
	FIELD_COMM,
	FIELD_PID,
	FIELD_TID,
	FIELD_DSO,
	FIELD_SYMBOL,
	FIELD_SITES,
	FIELD_COUNT,
};

static const struct column all_columns[FIELD_COUNT] = {
	[FIELD_FUNCTION] = { "function", NULL, STYLE_PLAIN, NULL },
	[FIELD_RELATION] = { "relation", "relation", STYLE_PLAIN, NULL },
	[FIELD_SHARE] = { NULL, "share", STYLE_PLAIN, "-" },
	[FIELD_CYCLES] = { "total_cycles", "cycles", STYLE_PLAIN, NULL },
	[FIELD_INSTRUCTIONS] = { "total_instructions", "instructions", STYLE_PLAIN, NULL },
	[FIELD_CALLS] = { "calls", "calls", STYLE_PLAIN, NULL },
	[FIELD_COMM] = { "comm", "comm", STYLE_PLAIN, NULL },
	[FIELD_PID] = { "pid", "pid", STYLE_PLAIN, NULL },
	[FIELD_TID] = { "tid", "tid", STYLE_PLAIN, NULL },
	[FIELD_DSO] = { "dso", "dso", STYLE_PATH, "" },
	[FIELD_SYMBOL] = { "symbol", "symbol", STYLE_SYMBOL, NULL },
	[FIELD_SITES] = { "sites", "called at", STYLE_FAINT, "" },
};

static const struct column site_columns[] = {
	{ .name = "srcline" },
	{ .name = "calls" },
	{ .name = "total_instructions" },
	{ .name = "total_cycles" },
};

/* An edge as one of its ends sees it. */
struct line {
	const struct sl_stack_function *function, *other;
	const struct sl_call_edge *edge;
	bool is_callee;
	size_t rank;
};

struct sheet {
	struct output_view *view;
	bool has_cycles;
	struct column columns[FIELD_COUNT];
	const struct line *lines;
	struct out *text;
	struct table *sites;
};

static void fill_site(const void *context, size_t row, struct cell *cells)
{
	const struct sl_call_site *site = ((const struct sl_call_edge *)context)->sites[row];

	cells[0] = cell_text(site->srcline);
	cells[1] = cell_count(site->calls);
	cells[2] = cell_count(site->instructions);
	cells[3] = cell_count(site->cycles);
}

static struct cell sites_cell(const struct sheet *sheet, const struct sl_call_edge *edge)
{
	bool as_text = sheet->view->format == FORMAT_TEXT;

	if (sheet->view->format == FORMAT_JSON) {
		*sheet->sites =
			(struct table){ .columns = site_columns,
					.column_count = COUNT_OF(site_columns) - !sheet->has_cycles,
					.row_count = edge->site_count,
					.fill = fill_site,
					.context = edge };
		return (struct cell){ .kind = CELL_TABLE, .table = sheet->sites };
	}
	if (edge->site_count == 1 && !edge->sites[0]->srcline)
		return cell_unknown();
	for (size_t i = 0; i < edge->site_count; i++) {
		const char *srcline = edge->sites[i]->srcline;

		out_text(sheet->text, i ? ", " : "");
		if (as_text && i == SHOWN_SITES) {
			out_format(sheet->text, "and %zu more", edge->site_count - i);
			break;
		}
		out_text(sheet->text, or_unknown(as_text ? last_component(srcline) : srcline));
		if (edge->site_count == 1)
			break;
		out_text(sheet->text, " (");
		(as_text ? out_grouped : out_decimal)(sheet->text, edge->sites[i]->calls);
		out_char(sheet->text, ')');
	}
	return cell_text(out_take(sheet->text));
}

static void fill_row(const void *context, size_t row, struct cell *cells)
{
	const struct sheet *sheet = context;
	const struct line *line = &sheet->lines[row];
	const struct sl_costs *whole = line->function->costs;
	const struct sl_call_edge *edge = line->edge;
	const char *dso = line->other->dso;

	cells[FIELD_FUNCTION] = cell_text(line->function->symbol);
	cells[FIELD_RELATION] = cell_text(line->is_callee ? "callee" : "caller");
	cells[FIELD_SHARE] =
		whole->total_cycles ?
			cell_quotient(CELL_SHARE, edge->cycles, whole->total_cycles) :
			cell_quotient(CELL_SHARE, edge->instructions, whole->total_instructions);
	cells[FIELD_CYCLES] = cell_count(edge->cycles);
	cells[FIELD_INSTRUCTIONS] = cell_count(edge->instructions);
	cells[FIELD_CALLS] = cell_count(edge->calls);
	cells[FIELD_COMM] = cell_text(line->other->comm);
	cells[FIELD_PID] = cell_id(line->other->pid);
	cells[FIELD_TID] = cell_id(line->other->tid);
	cells[FIELD_DSO] =
		cell_text(sheet->view->format == FORMAT_TEXT ? last_component(dso) : dso);
	cells[FIELD_SYMBOL] = cell_text(line->other->symbol);
	cells[FIELD_SITES] = sites_cell(sheet, edge);
}

static void write_lines(struct sheet *sheet, const struct line *lines, size_t count)
{
	sheet->lines = lines;
	table_write(sheet->view, &(struct table){ .name = "rows",
						  COLUMNS(sheet->columns),
						  .row_count = count,
						  .fill = fill_row,
						  .context = sheet });
}

static void write_title(const struct sheet *sheet, const struct sl_stack_function *function)
{
	const struct sl_costs *costs = function->costs;
	struct out *out = &sheet->view->out;

	out_char(out, '\n');
	style_text(sheet->view, out, STYLE_SYMBOL, or_unknown(function->symbol));
	if (function->dso) {
		out_text(out, " in ");
		style_text(sheet->view, out, STYLE_PATH, last_component(function->dso));
	}
	out_text(out, ": ");
	out_grouped(out, costs->calls);
	out_text(out, costs->calls == 1 ? " call, " : " calls, ");
	out_grouped(out, costs->total_cycles ? costs->total_cycles : costs->total_instructions);
	out_format(out, " %s, ", costs->total_cycles ? "cycles" : "instructions");
	out_grouped(out, costs->total_cycles ? costs->cycles : costs->instructions);
	out_text(out, " of them its own\n");
}

static void write_text(struct sheet *sheet, const struct sl_callers *callers,
		       const struct line *lines, size_t count)
{
	size_t end = 0;
	bool has_any = false;

	for (size_t i = 0; i < callers->function_count; i++) {
		size_t start = end, shown;

		if (!callers->functions[i]->chosen)
			continue;
		while (end < count && lines[end].function == callers->functions[i])
			end++;
		shown = view_rows(sheet->view, end - start);
		write_title(sheet, callers->functions[i]);
		write_lines(sheet, lines + start, shown);
		view_note_hidden(sheet->view, end - start - shown, "");
		has_any = true;
	}
	if (!has_any)
		out_text(&sheet->view->out, "\n  No function that ran passes the filters.\n");
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->function != b->function)
		return a->function->index < b->function->index ? -1 : 1;
	if (a->is_callee != b->is_callee)
		return a->is_callee - b->is_callee;
	return (a->rank > b->rank) - (a->rank < b->rank);
}

static void lay_out(struct sheet *sheet, const struct sl_report_options *options)
{
	memcpy(sheet->columns, all_columns, sizeof(all_columns));
	for (enum field field = FIELD_COMM; field <= FIELD_TID; field++) {
		bool is_wanted = false;

		for (size_t i = 0; i < options->key_count; i++)
			is_wanted |= options->keys[i] == SL_KEY_COMM + (field - FIELD_COMM);
		if (!is_wanted)
			sheet->columns[field] = (struct column){ 0 };
	}
	if (!sheet->has_cycles)
		sheet->columns[FIELD_CYCLES] = (struct column){ 0 };
}

static void write_callers(struct job *job, const struct sl_report_options *options,
			  const struct sl_callers *callers)
{
	struct line *lines = resize(NULL, 2 * callers->edge_count, sizeof(*lines));
	struct out text = { .fd = OUT_MEMORY };
	struct table sites;
	struct sheet sheet = { &job->view, callers->ledger->has_cycles, .text = &text,
			       .sites = &sites };
	size_t count = 0;

	for (size_t i = 0; i < callers->edge_count; i++) {
		const struct sl_call_edge *edge = callers->edges[i];

		if (edge->caller && edge->callee->chosen)
			lines[count++] =
				(struct line){ edge->callee, edge->caller, edge, false, i };
		if (edge->caller && edge->caller->chosen)
			lines[count++] = (struct line){ edge->caller, edge->callee, edge, true, i };
	}
	qsort(lines, count, sizeof(*lines), compare_lines);
	lay_out(&sheet, options);
	if (job->view.format == FORMAT_TEXT) {
		ledger_write_heading(&job->view, job->path, callers->ledger);
		write_text(&sheet, callers, lines, count);
	} else {
		write_lines(&sheet, lines, view_rows(&job->view, count));
	}
	out_deinit(&text);
	free(lines);
}

struct sl_error *report_callers(struct job *job, const struct sl_report_options *options)
{
	const struct sl_callers_options wanted = { .size = sizeof(wanted),
						   .keys = options->keys,
						   .key_count = options->key_count,
						   .filter = options->filter,
						   .time = options->time,
						   .irqs_off = options->irqs_off,
						   .contexts = options->contexts };
	struct sl_callers *callers;
	struct sl_error *error = sl_callers_create(job->recording, &wanted, &callers);

	if (error)
		return error;
	write_callers(job, options, callers);
	job_conclude(job, callers->ledger, SHOWN_HEADING);
	sl_callers_destroy(callers);
	return NULL;
}
