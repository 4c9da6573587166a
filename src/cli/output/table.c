#include "output/table.h"

#include "output/escape.h"

/* One long name is not worth pushing every other row's next column off the screen. */
#define PADDED_WIDTH_MAX 60
#define COLUMN_GAP 2
#define BAR_WIDTH 10
/* perf colours shares from these on. */
#define SHARE_HOT 0.05
#define SHARE_WARM 0.005

static void write_data_cell(struct output_view *view, struct cell cell)
{
	bool json = view->format == FORMAT_JSON;
	struct out *out = &view->out;

	switch (cell.kind) {
	case CELL_ABSENT:
	case CELL_UNKNOWN:
		if (json)
			out_text(out, "null");
		break;
	case CELL_TEXT:
		(json ? escape_json : escape_csv)(out, cell.text);
		break;
	case CELL_LITERAL:
		out_text(out, cell.text);
		break;
	case CELL_COUNT:
	case CELL_ID:
		out_decimal(out, cell.number);
		break;
	case CELL_ADDRESS:
		out_bytes(out, "\"", json);
		out_address(out, cell.number);
		out_bytes(out, "\"", json);
		break;
	case CELL_BOOL:
		out_text(out, cell.number ? "true" : "false");
		break;
	case CELL_RATIO:
	case CELL_SHARE:
	case CELL_BAR:
		out_fixed(out, cell.real, 6);
		break;
	case CELL_TABLE:
		break;
	}
}

static void fill_row(const struct table *table, size_t row, struct cell *cells)
{
	memset(cells, 0, table->column_count * sizeof(*cells));
	table->fill(table->context, row, cells);
}

/* Leaves out the cells that are tables. Returns whether it wrote any other. */
static bool write_json_members(struct output_view *view, const struct table *table,
			       const struct cell *cells)
{
	struct out *out = &view->out;
	bool first = true;

	for (size_t i = 0; i < table->column_count; i++) {
		if (cells[i].kind == CELL_ABSENT || cells[i].kind == CELL_TABLE ||
		    !table->columns[i].name)
			continue;
		out_text(out, first ? "\"" : ", \"");
		out_text(out, table->columns[i].name);
		out_text(out, "\": ");
		write_data_cell(view, cells[i]);
		first = false;
	}
	return !first;
}

static void write_json_object(struct output_view *view, const struct table *table,
			      const struct cell *cells);

/* NOLINTNEXTLINE(misc-no-recursion): tables nest only as the commands' own do. */
static void write_inner_table(struct output_view *view, const char *name, const struct table *table)
{
	struct cell cells[COLUMNS_MAX];

	out_format(&view->out, "\"%s\": [", name);
	for (size_t row = 0; row < table->row_count; row++) {
		fill_row(table, row, cells);
		out_bytes(&view->out, ",", row != 0);
		out_text(&view->out, view->json_lines ? "{" : "\n      {");
		write_json_object(view, table, cells);
	}
	out_char(&view->out, ']');
}

/* All that follows its opening brace. NOLINTNEXTLINE(misc-no-recursion) */
static void write_json_object(struct output_view *view, const struct table *table,
			      const struct cell *cells)
{
	bool has_members = write_json_members(view, table, cells);

	for (size_t i = 0; i < table->column_count; i++) {
		if (cells[i].kind != CELL_TABLE)
			continue;
		out_text(&view->out, has_members ? ", " : "");
		write_inner_table(view, table->columns[i].name, cells[i].table);
		has_members = true;
	}
	out_char(&view->out, '}');
}

static void write_json_row(struct output_view *view, const struct table *table, size_t row,
			   const struct cell *cells)
{
	out_text(&view->out, view->json_lines ? "{" : row ? ",\n    {" : "\n    {");
	write_json_object(view, table, cells);
	if (view->json_lines)
		out_char(&view->out, '\n');
}

/* The header, if @cells is NULL. */
static void write_csv_row(struct output_view *view, const struct table *table,
			  const struct cell *cells)
{
	bool first = true;

	for (size_t i = 0; i < table->column_count; i++) {
		if (!table->columns[i].name)
			continue;
		out_bytes(&view->out, ",", !first);
		write_data_cell(view, cells ? cells[i] : cell_text(table->columns[i].name));
		first = false;
	}
	out_char(&view->out, '\n');
}

static void write_shared_csv_line(struct output_view *view, const char *table, size_t row,
				  const char *field, struct cell cell)
{
	if (!view->begun)
		out_text(&view->out, "table,row,field,value\n");
	view->begun = true;
	out_format(&view->out, "%s,%zu,%s,", table, row, field);
	write_data_cell(view, cell);
	out_char(&view->out, '\n');
}

void table_section(struct output_view *view, const void *context, const char *title,
		   struct table table)
{
	table.context = context;
	table.shares_csv = true;
	if (view->format == FORMAT_TEXT && table.row_count)
		view_title(view, title);
	table_write(view, &table);
}

void table_value(struct output_view *view, const char *name, struct cell cell)
{
	if (view->format == FORMAT_CSV) {
		write_shared_csv_line(view, "", 0, name, cell);
		return;
	}
	view_member(view, name);
	write_data_cell(view, cell);
}

void table_begin(struct output_view *view, const struct table *table)
{
	if (view_is_one_object(view)) {
		view_member(view, table->name);
		out_char(&view->out, '[');
	} else if (view->format == FORMAT_CSV && !table->shares_csv) {
		write_csv_row(view, table, NULL);
	}
}

void table_row(struct output_view *view, const struct table *table, size_t row,
	       const struct cell *cells)
{
	if (view->format == FORMAT_JSON)
		write_json_row(view, table, row, cells);
	else if (!table->shares_csv)
		write_csv_row(view, table, cells);
	else
		for (size_t i = 0; i < table->column_count; i++)
			if (table->columns[i].name)
				write_shared_csv_line(view, table->name, row,
						      table->columns[i].name, cells[i]);
}

void table_end(struct output_view *view)
{
	if (view_is_one_object(view))
		out_text(&view->out, "\n  ]");
}

static void draw_bar(struct out *out, double share)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	unsigned length = (unsigned)((share < 1 ? share : 1) * BAR_WIDTH * 8);

	for (unsigned i = 0; i < length / 8; i++)
		out_text(out, "█");
	out_text(out, eighths[length % 8]);
}

const char *cell_show(const struct output_view *view, struct out *scratch,
		      const struct column *column, struct cell cell)
{
	switch (cell.kind) {
	case CELL_ABSENT:
		break;
	case CELL_UNKNOWN:
		return or_unknown(column->unknown);
	case CELL_TEXT:
		if (column->style == STYLE_SYMBOL)
			view_name(view, scratch, cell.text);
		else
			escape_terminal(scratch, cell.text);
		break;
	case CELL_COUNT:
		out_grouped(scratch, cell.number);
		break;
	case CELL_ID:
		out_decimal(scratch, cell.number);
		break;
	case CELL_ADDRESS:
		out_address(scratch, cell.number);
		break;
	case CELL_LITERAL:
		return cell.text;
	case CELL_BOOL:
		return cell.number ? "yes" : "no";
	case CELL_RATIO:
		out_fixed(scratch, cell.real, 2);
		break;
	case CELL_SHARE:
		out_fixed(scratch, 100 * cell.real, 2);
		out_char(scratch, '%');
		break;
	case CELL_BAR:
		draw_bar(scratch, cell.real);
		break;
	case CELL_TABLE:
		break;
	}
	return out_take(scratch);
}

enum style cell_style(const struct column *column, struct cell cell)
{
	if (cell.kind == CELL_UNKNOWN)
		return STYLE_FAINT;
	if (cell.kind != CELL_SHARE && cell.kind != CELL_BAR)
		return column->style;
	if (cell.real >= SHARE_HOT)
		return STYLE_BAD;
	return cell.real >= SHARE_WARM ? STYLE_GOOD : STYLE_PLAIN;
}

struct layout {
	size_t widths[COLUMNS_MAX];
	bool to_right[COLUMNS_MAX];
	struct out scratch;
	/* Spaces that are written only if something follows them. */
	size_t owed;
};

static void widen(struct layout *layout, size_t column, const char *text)
{
	size_t width = text_width(text);

	if (width > PADDED_WIDTH_MAX)
		width = PADDED_WIDTH_MAX;
	if (width > layout->widths[column])
		layout->widths[column] = width;
}

bool cell_is_number(struct cell cell)
{
	return cell.kind == CELL_COUNT || cell.kind == CELL_ID || cell.kind == CELL_RATIO ||
	       cell.kind == CELL_SHARE || cell.kind == CELL_LITERAL;
}

static void measure(const struct output_view *view, const struct table *table,
		    struct layout *layout)
{
	struct cell cells[COLUMNS_MAX];

	for (size_t row = 0; row < table->row_count; row++) {
		fill_row(table, row, cells);
		for (size_t i = 0; i < table->column_count; i++) {
			const struct column *column = &table->columns[i];

			if (!column->heading)
				continue;
			if (!row)
				widen(layout, i, column->heading);
			widen(layout, i, cell_show(view, &layout->scratch, column, cells[i]));
			layout->to_right[i] |= cell_is_number(cells[i]);
		}
	}
}

static void write_padded(struct output_view *view, struct layout *layout, size_t column,
			 enum style style, const char *text)
{
	size_t width = text_width(text);
	size_t padding = width < layout->widths[column] ? layout->widths[column] - width : 0;

	if (!width) {
		layout->owed += COLUMN_GAP + padding;
		return;
	}
	out_spaces(&view->out,
		   layout->owed + COLUMN_GAP + (layout->to_right[column] ? padding : 0));
	style_begin(view, &view->out, style);
	out_text(&view->out, text);
	style_end(view, &view->out, style);
	layout->owed = layout->to_right[column] ? 0 : padding;
}

/* The headings, if @cells is NULL. */
static void write_text_row(struct output_view *view, const struct table *table,
			   struct layout *layout, const struct cell *cells)
{
	layout->owed = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (column->heading && cells)
			write_padded(view, layout, i, cell_style(column, cells[i]),
				     cell_show(view, &layout->scratch, column, cells[i]));
		else if (column->heading)
			write_padded(view, layout, i, STYLE_FAINT, column->heading);
	}
	out_char(&view->out, '\n');
}

static void write_text(struct output_view *view, const struct table *table)
{
	struct layout layout = { .scratch.fd = OUT_MEMORY };
	struct cell cells[COLUMNS_MAX];

	if (!table->row_count)
		return;
	measure(view, table, &layout);
	write_text_row(view, table, &layout, NULL);
	for (size_t row = 0; row < table->row_count && !view->out.errnum; row++) {
		fill_row(table, row, cells);
		write_text_row(view, table, &layout, cells);
	}
	out_deinit(&layout.scratch);
}

void table_write(struct output_view *view, const struct table *table)
{
	struct cell cells[COLUMNS_MAX];

	if (view->format == FORMAT_TEXT) {
		write_text(view, table);
		return;
	}
	table_begin(view, table);
	for (size_t row = 0; row < table->row_count && !view->out.errnum; row++) {
		fill_row(table, row, cells);
		table_row(view, table, row, cells);
	}
	table_end(view);
}
