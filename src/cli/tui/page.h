/* A table that is larger than the screen: its lines, a cursor, a search, and how it is drawn. */
#ifndef CLI_TUI_PAGE_H
#define CLI_TUI_PAGE_H

#include "output/table.h"

#define PAGE_COLUMNS_MAX 10
#define SEARCH_MAX_BYTES 200

struct function;

struct page_column {
	/* One with no heading is left out. The last takes the rest of the screen's width. */
	struct column column;
	/* On a narrow screen the highest go first, and 0 stays. */
	unsigned rank;
};

struct line {
	struct cell cells[PAGE_COLUMNS_MAX];
	/* Of the last cell, in place of its column's, unless it is STYLE_PLAIN. */
	enum style style;
	/* What it stands for: NULL and SL_UNKNOWN if nothing. */
	const struct function *function;
	int32_t tid;
	/* Tab goes through the lines that have one, the largest first. */
	uint64_t heat;
};

enum page_manner {
	/* A search hides the lines that do not match. */
	MANNER_LIST,
	/* A search moves the cursor. */
	MANNER_LISTING,
	/* The same, but it has no headings, and scrolls with no cursor to see. */
	MANNER_TEXT,
};

/* All zeros is an empty list. */
struct page {
	enum page_manner manner;
	/* Escaped; NULL until the page has been filled. */
	const char *title;
	/* A line under the title, or NULL. */
	const char *summary;
	const struct sl_ledger *ledger;
	struct page_column columns[PAGE_COLUMNS_MAX];
	size_t column_count;
	/* Other columns go before the last is narrower than this; 0 for enough to show a name. */
	size_t last_width_min;
	struct line *lines;
	size_t line_count, line_capacity;
	char **texts;
	size_t text_count, text_capacity;

	size_t widths[PAGE_COLUMNS_MAX];
	bool to_right[PAGE_COLUMNS_MAX];
	char search[SEARCH_MAX_BYTES + 1];
	/* The lines that the search leaves; @cursor and @top count among these. */
	size_t *shown;
	size_t shown_count, cursor, top;
	/* How far the last column is scrolled, and how many lines were last drawn at most. */
	size_t shift, height;
};

/* Frees the lines. The search stays, for when it is filled again. */
void page_empty(struct page *page);

void page_set_columns(struct page *page, const struct page_column *columns, size_t count);
/* The line lasts until the next is added. */
struct line *page_add(struct page *page);
/* Empties @text, an OUT_MEMORY, into a string that lasts as long as the lines. */
const char *page_keep(struct page *page, struct out *text);
/* Adds each line of @text, wrapped at @width, in the last column. */
void page_add_text(struct page *page, const char *text, size_t width, enum style style);
/* Call it when all lines are there, with the index of the one for the cursor. */
void page_finish(struct page *page, const struct output_view *view, size_t selected);

/* NULL if no line is shown. */
const struct line *page_selected(const struct page *page);
void page_move(struct page *page, ptrdiff_t lines);
/* Down by a screen, or if @step is -1 up. */
void page_turn(struct page *page, int step);
/* Follows a change of @search. Returns whether anything matches. */
bool page_search(struct page *page);
/* To the next match, or if @step is -1 the one before. Returns whether there is any. */
bool page_find(struct page *page, int step);
/* To the next colder line, or if @step is -1 the next hotter; if it is 0, the hottest. */
void page_follow_heat(struct page *page, int step);

void page_draw(struct page *page, const struct output_view *view, size_t row, size_t row_count);

#endif
