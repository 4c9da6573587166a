#include "output/data_lines.h"

#include <inttypes.h>

static void fill_line(const void *context, size_t row, struct cell *cells)
{
	const struct sl_data_layout *layout = context;
	const struct sl_data_line *line = layout->lines[row];

	*cells++ = cell_count(line->index);
	*cells++ = cell_count(line->hot_bytes);
	*cells++ = cell_quotient(CELL_SHARE, line->counts->samples, layout->counts->samples);
	*cells++ = cell_count(line->counts->samples);
	*cells++ = cell_count(line->counts->reads);
	*cells = cell_count(line->counts->writes);
}

static void fill_move(const void *context, size_t row, struct cell *cells)
{
	const struct sl_data_move *move = ((const struct sl_data_layout *)context)->order[row];

	*cells++ = cell_count(move->offset_bytes);
	*cells++ = cell_count(move->member->size_bytes);
	*cells++ = cell_count(move->member->offset_bytes);
	*cells++ = cell_bool(move->is_hot);
	*cells++ = cell_text(move->member->name);
	*cells = cell_text(move->member->type);
}

static void write_verdict(struct out *out, const struct sl_data_layout *layout)
{
	if (!layout->hot_bytes)
		return;
	out_format(out, "\n%" PRIu64 " hot byte%s on %" PRIu64 " line%s", layout->hot_bytes,
		   layout->hot_bytes == 1 ? " is" : "s are", layout->hot_lines,
		   layout->hot_lines == 1 ? "" : "s");
	if (layout->order_count)
		out_format(out, ", where %" PRIu64 " would do.\n", layout->ordered_hot_lines);
	else if (layout->counts->shared_writes)
		out_text(out, ". Give the members that different CPUs use lines of their own.\n");
	else
		out_text(out, layout->hot_lines > 1 ? ", and no better order was found.\n" : ".\n");
}

void write_hot_lines(struct output_view *view, const struct sl_data *data)
{
	static const struct column move_columns[] = {
		{ "offset", "offset", STYLE_PLAIN, NULL },
		{ "size", "size", STYLE_PLAIN, NULL },
		{ "old_offset", "was at", STYLE_FAINT, NULL },
		{ "hot", "hot", STYLE_PLAIN, NULL },
		{ "member", "member", STYLE_SYMBOL, NULL },
		{ "member_type", "type", STYLE_PLAIN, NULL },
	};
	const struct column line_columns[] = {
		{ "line", "line", STYLE_PLAIN, NULL },
		{ "hot_bytes", "hot bytes", STYLE_PLAIN, NULL },
		{ "share", "share", STYLE_PLAIN, NULL },
		{ "samples", data->ledger->sampled ? "samples" : "accesses", STYLE_PLAIN, NULL },
		{ "reads", "reads", STYLE_PLAIN, NULL },
		{ "writes", "writes", STYLE_PLAIN, NULL },
	};
	const struct sl_data_layout *layout = data->layout;

	table_section(view, layout, "By cache line",
		      (struct table){ "lines", COLUMNS(line_columns),
				      .row_count = layout->line_count, .fill = fill_line });
	if (view->format == FORMAT_TEXT) {
		write_verdict(&view->out, layout);
	} else {
		table_value(view, "hot_bytes", cell_count(layout->hot_bytes));
		table_value(view, "hot_lines", cell_count(layout->hot_lines));
		table_value(view, "suggested_hot_lines",
			    layout->order_count ? cell_count(layout->ordered_hot_lines) :
						  cell_unknown());
		table_value(view, "suggested_size",
			    layout->order_count ? cell_count(layout->ordered_size_bytes) :
						  cell_unknown());
	}
	table_section(view, layout, "Suggested order",
		      (struct table){ "suggested_order", COLUMNS(move_columns),
				      .row_count = view_rows(view, layout->order_count),
				      .fill = fill_move });
}
