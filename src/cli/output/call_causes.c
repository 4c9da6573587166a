#include "output/call_causes.h"

#include <inttypes.h>

#include "output/escape.h"
#include "output/table.h"

#define SHOWN_CAUSES 5
#define EXTRA_WIDTH 12

static const struct column cause_columns[] = {
	{ .name = "symbol" },		{ .name = "dso" },	     { .name = "extra" },
	{ .name = "within" },		{ .name = "path" },	     { .name = "srcline" },
	{ .name = "branch_symbol" },	{ .name = "branch_offset" }, { .name = "branch_srcline" },
	{ .name = "branch_taken" },	{ .name = "branch_to" },     { .name = "slow_branches" },
	{ .name = "typical_branches" },
};

struct cause_sheet {
	const struct sl_call_list *list;
	struct out *text;
};

static void fill_cause(const void *context, size_t row, struct cell *cells)
{
	const struct cause_sheet *sheet = context;
	const struct sl_cause *cause = sheet->list->causes[row];
	const struct sl_parting *parting = cause->parting;
	size_t at = 0;

	for (size_t i = 0; i < cause->path_length; i++)
		out_format(sheet->text, "%s%s", i ? ";" : "", or_unknown(cause->path[i]));
	cells[at++] = cell_text(cause->symbol);
	cells[at++] = cell_text(cause->dso);
	cells[at++] = cell_count(cause->extra);
	cells[at++] = cell_text(cause->within ? or_unknown(cause->within->symbol) : NULL);
	cells[at++] = cell_text(out_take(sheet->text));
	cells[at++] = cell_text(cause->srcline);
	if (!parting) {
		while (at < COUNT_OF(cause_columns))
			cells[at++] = cell_unknown();
		return;
	}
	cells[at++] = cell_text(parting->symbol);
	cells[at++] = cell_count(parting->symbol_offset);
	cells[at++] = cell_text(parting->srcline);
	cells[at++] = cell_bool(parting->taken);
	cells[at++] = cell_text(parting->to_srcline);
	cells[at++] = cell_count(parting->slow_count);
	cells[at] = cell_count(parting->typical_count);
}

static void write_extra(struct out *out, uint64_t extra)
{
	struct out text = { .fd = OUT_MEMORY };

	out_char(&text, '+');
	out_grouped(&text, extra);
	out_format(out, "%*s  ", EXTRA_WIDTH, out_take(&text));
	out_deinit(&text);
}

static void write_line_name(struct output_view *view, const char *before, const char *srcline)
{
	if (!srcline)
		return;
	out_text(&view->out, before);
	style_text(view, &view->out, STYLE_PATH, last_component(srcline));
}

/* Code with no lines goes by its file. */
static void write_place(struct output_view *view, const struct sl_cause *cause)
{
	write_line_name(view, "  ", cause->srcline ? cause->srcline : cause->dso);
	out_char(&view->out, '\n');
}

/* Per call. */
static void write_rate(struct out *out, uint64_t count, size_t calls)
{
	if (count == calls) {
		out_text(out, "once");
	} else {
		if (count % calls && count < 100 * calls)
			out_fixed(out, (double)count / (double)calls, count < calls ? 2 : 1);
		else
			out_grouped(out, (count + calls / 2) / calls);
		out_text(out, " times");
	}
}

static void write_parting(struct output_view *view, const struct sl_call_list *list,
			  const struct sl_parting *parting)
{
	struct out *out = &view->out;

	out_spaces(out, EXTRA_WIDTH + 2);
	out_text(out, "they part at ");
	style_text(view, out, STYLE_SYMBOL,
		   parting->symbol ? parting->symbol : or_unknown(last_component(parting->dso)));
	out_format(out, "+%#" PRIx64, parting->symbol_offset);
	write_line_name(view, ", ", parting->srcline);
	out_text(out, parting->taken ? ", taken" : ", not taken");
	write_line_name(view, ", on to ", parting->to_srcline);
	out_text(out, ": ");
	if (!parting->typical_count) {
		write_rate(out, parting->slow_count, 1);
		out_text(out, " in the slow calls, never in the typical ones\n");
		return;
	}
	write_rate(out, parting->slow_count, list->slow_count);
	out_text(out, " in a slow call, ");
	write_rate(out, parting->typical_count, list->typical_count);
	out_text(out, " in a typical one\n");
}

/* With the causes within it, each of which comes later in the list. */
static void write_cause(struct output_view *view, const struct sl_call_list *list, size_t index)
{
	const struct sl_cause *cause = list->causes[index], *outer = cause;
	struct out *out = &view->out;

	write_extra(out, cause->extra);
	for (size_t i = 0; i < cause->path_length; i++) {
		out_text(out, i ? " > " : "");
		style_text(view, out, STYLE_SYMBOL, or_unknown(cause->path[i]));
	}
	write_place(view, cause);
	for (size_t i = index + 1; i < list->cause_count; i++) {
		if (list->causes[i]->within != outer)
			continue;
		outer = list->causes[i];
		write_extra(out, outer->extra);
		out_spaces(out, 2 * (outer->path_length - cause->path_length));
		out_text(out, "of that in ");
		style_text(view, out, STYLE_SYMBOL, or_unknown(outer->symbol));
		write_place(view, outer);
	}
	if (cause->parting)
		write_parting(view, list, cause->parting);
}

static void write_text(struct output_view *view, const struct sl_call_list *list, const char *unit)
{
	struct out title = { .fd = OUT_MEMORY };
	size_t count = 0;

	if (!list->cause_count) {
		out_text(&view->out, list->whole_count > 1 ? "\nNo call stands out.\n" : "");
		return;
	}
	if (list->slow_count == 1)
		out_text(&title, "What the slowest call");
	else
		out_format(&title, "What %zu slow calls", list->slow_count);
	out_format(&title, " did more of than %zu typical %s, in %s a call", list->typical_count,
		   list->typical_count == 1 ? "one" : "ones", unit);
	view_title(view, out_take(&title));
	out_deinit(&title);
	for (size_t i = 0; i < list->cause_count; i++) {
		if (!list->causes[i]->within && ++count <= SHOWN_CAUSES)
			write_cause(view, list, i);
	}
	if (count > SHOWN_CAUSES)
		out_format(&view->out, "  and %zu smaller, which --format json has\n",
			   count - SHOWN_CAUSES);
}

void causes_write(struct output_view *view, const struct sl_call_list *list, const char *unit)
{
	struct out text = { .fd = OUT_MEMORY };

	if (view->format == FORMAT_TEXT) {
		write_text(view, list, unit);
		return;
	}
	table_value(view, "slow_calls", cell_count(list->slow_count));
	table_value(view, "typical_calls", cell_count(list->typical_count));
	table_write(view, &(struct table){ .name = "causes",
					   COLUMNS(cause_columns),
					   .row_count = list->cause_count,
					   .fill = fill_cause,
					   .context = &(struct cause_sheet){ list, &text } });
	out_deinit(&text);
}
