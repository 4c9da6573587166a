#include "tui/page.h"

#include "tui/terminal.h"

/* The cursor's mark stands before the first column. */
#define MARGIN 2
#define COLUMN_GAP 2
#define INNER_TEXT_WIDTH_MAX 24
/* Other columns go before the last is narrower than this. */
#define LAST_WIDTH_MIN 32

void page_empty(struct page *page)
{
	for (size_t i = 0; i < page->text_count; i++)
		free(page->texts[i]);
	free((void *)page->texts);
	free(page->lines);
	free(page->shown);
	page->texts = NULL;
	page->lines = NULL;
	page->shown = NULL;
	page->title = page->summary = NULL;
	page->text_count = page->text_capacity = 0;
	page->line_count = page->line_capacity = page->shown_count = 0;
}

void page_set_columns(struct page *page, const struct page_column *columns, size_t count)
{
	memcpy(page->columns, columns, count * sizeof(*columns));
	page->column_count = count;
}

static void *with_room(void *items, size_t count, size_t *capacity, size_t item_bytes)
{
	if (count < *capacity)
		return items;
	*capacity = 2 * count + 16;
	return resize(items, *capacity, item_bytes);
}

struct line *page_add(struct page *page)
{
	page->lines = with_room(page->lines, page->line_count, &page->line_capacity,
				sizeof(*page->lines));
	page->lines[page->line_count] = (struct line){ .tid = SL_UNKNOWN };
	return &page->lines[page->line_count++];
}

const char *page_keep(struct page *page, struct out *text)
{
	size_t size_bytes = text->used + 1;

	page->texts = (char **)with_room((void *)page->texts, page->text_count,
					 &page->text_capacity, sizeof(*page->texts));
	return page->texts[page->text_count++] =
		       memcpy(resize(NULL, size_bytes, 1), out_take(text), size_bytes);
}

/* How much of a line of @length bytes to put in @room: up to a space, or else a whole word. */
static size_t wrapped_length(const char *text, size_t length, size_t room)
{
	const char *space = length > room ? memrchr(text, ' ', room + 1) : text + length;

	return space ? (size_t)(space - text) : strcspn(text, " \n");
}

void page_add_text(struct page *page, const char *text, size_t width, enum style style)
{
	struct out piece = { .fd = OUT_MEMORY };

	for (; *text; text += *text == '\n') {
		size_t indent = strspn(text, " ");

		text += indent;
		do {
			size_t room = width > MARGIN + indent ? width - MARGIN - indent : 0;
			size_t length = wrapped_length(text, strcspn(text, "\n"), room);
			struct line *line = page_add(page);

			out_spaces(&piece, indent);
			out_bytes(&piece, text, length);
			line->cells[page->column_count - 1] = cell_text(page_keep(page, &piece));
			line->style = style;
			text += length + strspn(text + length, " ");
		} while (*text && *text != '\n');
	}
	out_deinit(&piece);
}

static bool is_wider(struct cell cell, struct cell widest)
{
	if (cell.kind != widest.kind)
		return cell.kind > widest.kind;
	if (cell.kind == CELL_TEXT || cell.kind == CELL_LITERAL)
		return cell.text != widest.text && strlen(cell.text) > strlen(widest.text);
	if (cell.kind == CELL_RATIO || cell.kind == CELL_SHARE || cell.kind == CELL_BAR)
		return cell.real > widest.real;
	return cell.number > widest.number;
}

/* Only the widest cell of each kind is put into words, as there may be very many. */
static void measure(struct page *page, const struct output_view *view, size_t index)
{
	const struct column *column = &page->columns[index].column;
	struct cell widest[CELL_TABLE + 1] = { 0 };
	struct out scratch = { .fd = OUT_MEMORY };

	for (size_t i = 0; i < page->line_count; i++) {
		struct cell cell = page->lines[i].cells[index];

		if (is_wider(cell, widest[cell.kind]))
			widest[cell.kind] = cell;
	}
	page->widths[index] = strlen(column->heading);
	page->to_right[index] = false;
	for (size_t kind = 0; kind < COUNT_OF(widest); kind++) {
		size_t width = terminal_width(cell_show(view, &scratch, column, widest[kind]));

		if (kind == CELL_TEXT && width > INNER_TEXT_WIDTH_MAX)
			width = INNER_TEXT_WIDTH_MAX;
		if (width > page->widths[index])
			page->widths[index] = width;
		page->to_right[index] |= cell_is_number(widest[kind]);
	}
	out_deinit(&scratch);
}

static bool matches(const struct page *page, const struct line *line)
{
	for (size_t i = 0; *page->search && i < page->column_count; i++)
		if ((line->cells[i].kind == CELL_TEXT || line->cells[i].kind == CELL_LITERAL) &&
		    strcasestr(line->cells[i].text, page->search))
			return true;
	return !*page->search;
}

/* The cursor goes to the line @selected if that is shown, and otherwise to the first. */
static void choose_lines(struct page *page, size_t selected)
{
	page->shown_count = page->cursor = 0;
	for (size_t i = 0; i < page->line_count; i++) {
		if (page->manner == MANNER_LIST && !matches(page, &page->lines[i]))
			continue;
		if (i == selected)
			page->cursor = page->shown_count;
		page->shown[page->shown_count++] = i;
	}
}

void page_finish(struct page *page, const struct output_view *view, size_t selected)
{
	for (size_t i = 0; i + 1 < page->column_count; i++)
		if (page->columns[i].column.heading)
			measure(page, view, i);
	page->shown = resize(page->shown, page->line_count, sizeof(*page->shown));
	choose_lines(page, selected);
}

const struct line *page_selected(const struct page *page)
{
	return page->shown_count ? &page->lines[page->shown[page->cursor]] : NULL;
}

void page_move(struct page *page, ptrdiff_t lines)
{
	ptrdiff_t last = (ptrdiff_t)page->shown_count - 1, to = (ptrdiff_t)page->cursor + lines;

	if (page->manner == MANNER_TEXT && page->height)
		last -= (ptrdiff_t)page->height - 1;
	to = to < last ? to : last;
	page->cursor = to > 0 ? (size_t)to : 0;
}

void page_turn(struct page *page, int step)
{
	size_t lines = page->height ? page->height : 1;

	page_move(page, step * (ptrdiff_t)lines);
	page->top = step > 0 ? page->top + lines : page->top > lines ? page->top - lines : 0;
}

bool page_search(struct page *page)
{
	if (page->manner != MANNER_LIST)
		return page->shown_count &&
		       (matches(page, page_selected(page)) || page_find(page, 1));
	/* The best match is the first; but when the search is dropped, what it found is kept. */
	choose_lines(page, page->shown_count && !*page->search ? page->shown[page->cursor] : 0);
	return page->shown_count;
}

bool page_find(struct page *page, int step)
{
	size_t count = page->shown_count;

	for (size_t i = 1; i <= count; i++) {
		size_t at = (page->cursor + (step < 0 ? count - i : i)) % count;

		if (matches(page, &page->lines[page->shown[at]])) {
			page->cursor = at;
			return true;
		}
	}
	return false;
}

/* Lines of equal heat are in their own order. */
static bool is_hotter(const struct page *page, size_t a, size_t b)
{
	uint64_t heat_a = page->lines[page->shown[a]].heat;
	uint64_t heat_b = page->lines[page->shown[b]].heat;

	return heat_a != heat_b ? heat_a > heat_b : a < b;
}

void page_follow_heat(struct page *page, int step)
{
	size_t best = SIZE_MAX;

	if (page->shown_count && !page_selected(page)->heat)
		step = 0;
	for (size_t i = 0; i < page->shown_count; i++) {
		if (!page->lines[page->shown[i]].heat ||
		    (step && (i == page->cursor || is_hotter(page, i, page->cursor) != (step < 0))))
			continue;
		if (best == SIZE_MAX || is_hotter(page, i, best) != (step < 0))
			best = i;
	}
	if (best != SIZE_MAX)
		page->cursor = best;
}

/* A column that has no room gets a width of 0. */
static void fit_columns(const struct page *page, size_t *widths)
{
	size_t last = page->column_count - 1;
	size_t last_width = page->last_width_min ? page->last_width_min : LAST_WIDTH_MIN;

	for (size_t i = 0; i < last; i++)
		widths[i] = page->columns[i].column.heading ? page->widths[i] : 0;
	for (;;) {
		size_t used = MARGIN, worst = last;

		for (size_t i = 0; i < last; i++) {
			used += widths[i] ? widths[i] + COLUMN_GAP : 0;
			if (widths[i] && page->columns[i].rank > page->columns[worst].rank)
				worst = i;
		}
		if (used + last_width <= terminal_columns() || worst == last)
			break;
		widths[worst] = 0;
	}
	widths[last] = terminal_columns();
}

/* Leaves out a name's outer scopes, or a path's first folders, until it fits with a mark. */
static const char *telling_end(const char *text, bool is_path, size_t width)
{
	const char *start = text;
	bool fits = terminal_width(text) <= width;
	int depth = 0;

	for (const char *at = text; *at && !fits; at++) {
		if (!is_path && !depth && !strncmp(at, "operator", strlen("operator")))
			break;
		depth += !!strchr("<({[", *at) - !!strchr(">)}]", *at);
		if (is_path ? *at == '/' : !depth && at[0] == ':' && at[1] == ':') {
			start = at;
			fits = terminal_width(start) < width;
		}
	}
	return start;
}

/* Unless the reader has scrolled it, the last column keeps a method's or a file's name in sight. */
static const char *fit_last(const struct page *page, const struct line *line, const char *text,
			    struct field *cell)
{
	bool is_name = page->columns[page->column_count - 1].column.style == STYLE_SYMBOL;
	const char *end = text;

	cell->skip = page->shift;
	cell->style = line->style ? line->style : cell->style;
	if (!page->shift && (is_name || line->style == STYLE_PATH) &&
	    cell->column < terminal_columns())
		end = telling_end(text, !is_name, terminal_columns() - cell->column);
	cell->lacks_start = end != text;
	return end;
}

/* The headings, if @line is NULL. */
static void draw_line(const struct page *page, const struct output_view *view, const size_t *widths,
		      const struct line *line, struct field field, struct out *scratch)
{
	field.width = terminal_columns();
	terminal_put(field, field.reversed ? ">" : "");
	field.column = MARGIN;
	for (size_t i = 0; i < page->column_count; i++) {
		const struct column *column = &page->columns[i].column;
		bool is_last = i + 1 == page->column_count;

		if (!widths[i])
			continue;
		const char *text =
			line ? cell_show(view, scratch, column, line->cells[i]) : column->heading;
		struct field cell = field;

		cell.width = widths[i];
		cell.style = line ? cell_style(column, line->cells[i]) : STYLE_FAINT;
		if (is_last && line) {
			text = fit_last(page, line, text, &cell);
		} else if (!is_last && page->to_right[i] && terminal_width(text) < cell.width) {
			cell.width = terminal_width(text);
			cell.column += widths[i] - cell.width;
		}
		terminal_put(cell, text);
		field.column += widths[i] + COLUMN_GAP;
	}
}

/* A step scrolls by a step, and a jump puts the cursor in the middle. */
static void follow_cursor(struct page *page)
{
	size_t height = page->height;

	if (page->top + height > page->shown_count)
		page->top = page->shown_count > height ? page->shown_count - height : 0;
	if (page->manner == MANNER_TEXT || page->cursor + 1 == page->top)
		page->top = page->cursor;
	else if (page->cursor == page->top + height)
		page->top++;
	else if (page->cursor < page->top || page->cursor > page->top + height)
		page->top = page->cursor > height / 2 ? page->cursor - height / 2 : 0;
	if (page->top + height > page->shown_count)
		page->top = page->shown_count > height ? page->shown_count - height : 0;
}

void page_draw(struct page *page, const struct output_view *view, size_t row, size_t row_count)
{
	struct out scratch = { .fd = OUT_MEMORY };
	size_t widths[PAGE_COLUMNS_MAX];

	if (!row_count || !page->shown_count)
		return;
	fit_columns(page, widths);
	if (page->manner != MANNER_TEXT && row_count > 1) {
		draw_line(page, view, widths, NULL, (struct field){ .row = row++ }, &scratch);
		row_count--;
	}
	page->height = row_count;
	follow_cursor(page);
	for (size_t i = page->top; i < page->shown_count && i < page->top + row_count; i++)
		draw_line(page, view, widths, &page->lines[page->shown[i]],
			  (struct field){ .row = row++,
					  .reversed = i == page->cursor &&
						      page->manner != MANNER_TEXT },
			  &scratch);
	out_deinit(&scratch);
}
