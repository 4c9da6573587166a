#include "output/data_type.h"

#include <inttypes.h>

enum field {
	FIELD_TYPE,
	FIELD_OFFSET,
	FIELD_SIZE,
	FIELD_BIT_OFFSET,
	FIELD_BITS,
	FIELD_DEPTH,
	FIELD_LINE,
	FIELD_COUNTS,
	FIELD_MEMBER = FIELD_COUNTS + COUNT_COLUMNS,
	FIELD_MEMBER_TYPE,
	FIELD_WAY,
	FIELD_MARK,
	FIELD_COUNT,
};

/* A member, or in text the border at which a cache line starts. */
struct entry {
	const struct sl_data_member *member;
	uint64_t line;
};

struct drawing {
	const struct sl_data *data;
	bool as_text;
	struct entry *entries;
	size_t count;
	struct out *label;
};

static const char *label_of(struct out *label, const struct sl_data_member *member)
{
	const char *dot = member->name ? strrchr(member->name, '.') : NULL;

	out_spaces(label, 2 * (size_t)member->depth);
	if (!member->name)
		out_text(label, "(hole)");
	else if (dot && member->depth && strcmp(member->name, member->type) != 0)
		out_text(label, dot);
	else
		out_text(label, member->name);
	if (member->bit_count)
		out_format(label, ":%u at bit %u", member->bit_count, member->bit_offset);
	return out_take(label);
}

static const char *mark_of(const struct drawing *drawing, const struct entry *entry)
{
	const struct sl_data_member *member = entry->member;
	uint64_t line_bytes = drawing->data->line_bytes;

	if (member->counts->shared_writes)
		return "<- shared line";
	if (member->name && member->size_bytes <= line_bytes &&
	    member->offset_bytes % line_bytes + member->size_bytes > line_bytes)
		return "<- spans two lines";
	return "";
}

static void fill_row(const void *context, size_t row, struct cell *cells)
{
	const struct drawing *drawing = context;
	const struct sl_data_layout *layout = drawing->data->layout;
	const struct entry *entry = &drawing->entries[row];
	const struct sl_data_member *member = entry->member;

	if (!member) {
		out_format(drawing->label, "-------- cache line %" PRIu64 " --------", entry->line);
		cells[FIELD_MEMBER] = cell_text(out_take(drawing->label));
		return;
	}
	cells[FIELD_TYPE] = cell_text(layout->type);
	cells[FIELD_OFFSET] = cell_count(member->offset_bytes);
	cells[FIELD_SIZE] = cell_count(member->size_bytes);
	cells[FIELD_BIT_OFFSET] = cell_count(member->bit_offset);
	cells[FIELD_BITS] = cell_count(member->bit_count);
	cells[FIELD_DEPTH] = cell_count(member->depth);
	cells[FIELD_LINE] = cell_count(entry->line);
	if (member->counts->samples || !drawing->as_text)
		count_cells(member->counts, layout->counts, cells + FIELD_COUNTS);
	cells[FIELD_MEMBER] =
		cell_text(drawing->as_text ? label_of(drawing->label, member) : member->name);
	cells[FIELD_MEMBER_TYPE] = cell_text(member->type);
	cells[FIELD_WAY] = ways_cell(member->counts);
	cells[FIELD_MARK] = cell_text(mark_of(drawing, entry));
}

static void list_entries(struct drawing *drawing, size_t member_count)
{
	const struct sl_data *data = drawing->data;
	uint64_t last_line = 0;

	drawing->entries = resize(NULL, 2 * member_count + 1, sizeof(*drawing->entries));
	for (size_t i = 0; i < member_count; i++) {
		const struct sl_data_member *member = data->layout->members[i];
		uint64_t line = member->offset_bytes / data->line_bytes;

		if (drawing->as_text && line != last_line)
			drawing->entries[drawing->count++] = (struct entry){ NULL, line };
		drawing->entries[drawing->count++] = (struct entry){ member, line };
		last_line = line;
	}
}

static void write_summary(struct output_view *view, const struct sl_data *data)
{
	const struct sl_data_layout *layout = data->layout;
	uint64_t hole_bytes = 0, strays = layout->counts->samples;

	for (size_t i = 0; i < layout->member_count; i++) {
		const struct sl_data_member *member = layout->members[i];

		hole_bytes += member->name ? 0 : member->size_bytes;
		strays -= member->depth ? 0 : member->counts->samples;
	}
	style_text(view, &view->out, STYLE_HEADING, layout->type);
	out_format(&view->out, ": %" PRIu64 " bytes, %" PRIu64 " of them in holes; ",
		   layout->size_bytes, hole_bytes);
	out_grouped(&view->out, layout->counts->samples);
	out_text(&view->out, data->ledger->sampled ? " samples" : " accesses");
	if (strays) {
		out_text(&view->out, ", ");
		out_grouped(&view->out, strays);
		out_text(&view->out, " of them to no one member (see --sort type,member)");
	}
	out_text(&view->out, "\n");
}

void write_layout(struct output_view *view, const struct sl_data *data)
{
	struct out label = { .fd = OUT_MEMORY };
	struct drawing drawing = { .data = data,
				   .as_text = view->format == FORMAT_TEXT,
				   .label = &label };
	struct column columns[FIELD_COUNT] = {
		[FIELD_TYPE] = { "type", NULL, STYLE_PLAIN, NULL },
		[FIELD_OFFSET] = { "offset", "offset", STYLE_PLAIN, NULL },
		[FIELD_SIZE] = { "size", "size", STYLE_PLAIN, NULL },
		[FIELD_BIT_OFFSET] = { "bit_offset", NULL, STYLE_PLAIN, NULL },
		[FIELD_BITS] = { "bits", NULL, STYLE_PLAIN, NULL },
		[FIELD_DEPTH] = { "depth", NULL, STYLE_PLAIN, NULL },
		[FIELD_LINE] = { "line", NULL, STYLE_PLAIN, NULL },
		[FIELD_MEMBER] = { "member", "member", STYLE_SYMBOL, NULL },
		[FIELD_MEMBER_TYPE] = { "member_type", "type", STYLE_PLAIN, "" },
		[FIELD_WAY] = { "way", NULL, STYLE_PLAIN, NULL },
		[FIELD_MARK] = { NULL, "", STYLE_WARNING, NULL },
	};

	count_columns(data, columns + FIELD_COUNTS);
	list_entries(&drawing, view_rows(view, data->layout->member_count));
	if (drawing.as_text)
		write_summary(view, data);
	if (view->format == FORMAT_JSON) {
		table_value(view, "type", cell_text(data->layout->type));
		table_value(view, "size", cell_count(data->layout->size_bytes));
	}
	table_write(view, &(struct table){ .name = "rows",
					   COLUMNS(columns),
					   .row_count = drawing.count,
					   .fill = fill_row,
					   .context = &drawing });
	free(drawing.entries);
	out_deinit(&label);
}
