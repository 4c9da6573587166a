/* Rows of typed cells, written as an aligned table, as JSON or as CSV. */
#ifndef CLI_OUTPUT_TABLE_H
#define CLI_OUTPUT_TABLE_H

#include "output/view.h"

#define COLUMNS_MAX 40

enum cell_kind {
	/* This row has no such field: JSON leaves it out. */
	CELL_ABSENT,
	/* JSON has null. */
	CELL_UNKNOWN,
	CELL_TEXT,
	/* Text output groups a count's digits, and not an id's. */
	CELL_COUNT,
	CELL_ID,
	/* A string in JSON, whose numbers often stop at 2^53. */
	CELL_ADDRESS,
	CELL_BOOL,
	CELL_RATIO,
	/* From 0 to 1; a percentage in text. */
	CELL_SHARE,
	/* A share, drawn. For text only. */
	CELL_BAR,
	/* Text that is a number, or for JSON any value, and is written as it is. */
	CELL_LITERAL,
	/* An array of rows within a row. For JSON only, where it comes after the other cells. */
	CELL_TABLE,
};

/* All zeros is absent. */
struct cell {
	enum cell_kind kind;
	union {
		const char *text;
		uint64_t number;
		double real;
		const struct table *table;
	};
};

static inline struct cell cell_unknown(void)
{
	return (struct cell){ .kind = CELL_UNKNOWN };
}

static inline struct cell cell_text(const char *text)
{
	return text ? (struct cell){ .kind = CELL_TEXT, .text = text } : cell_unknown();
}

static inline struct cell cell_count(uint64_t count)
{
	return (struct cell){ .kind = CELL_COUNT, .number = count };
}

/* Unknown if @id is negative. */
static inline struct cell cell_id(int64_t id)
{
	return id < 0 ? cell_unknown() : (struct cell){ .kind = CELL_ID, .number = (uint64_t)id };
}

static inline struct cell cell_address(uint64_t address)
{
	return (struct cell){ .kind = CELL_ADDRESS, .number = address };
}

static inline struct cell cell_bool(bool value)
{
	return (struct cell){ .kind = CELL_BOOL, .number = value };
}

/* @kind is CELL_RATIO, CELL_SHARE or CELL_BAR. Unknown if @whole is 0. */
static inline struct cell cell_quotient(enum cell_kind kind, uint64_t part, uint64_t whole)
{
	return whole ? (struct cell){ .kind = kind, .real = (double)part / (double)whole } :
		       cell_unknown();
}

struct column {
	/* For JSON and CSV, and for text. It is left out where it has no name. */
	const char *name, *heading;
	enum style style;
	/* What text shows for an unknown cell; NULL for "[unknown]". */
	const char *unknown;
};

struct table {
	/* Of its array in JSON. */
	const char *name;
	const struct column *columns;
	size_t column_count;
	/* It shares one CSV with other tables, as lines of table, row, field and value. */
	bool shares_csv;

	/* For table_write(). @fill finds @cells absent, and may be called twice for a row. */
	size_t row_count;
	void (*fill)(const void *context, size_t row, struct cell *cells);
	const void *context;
};

/* @cell as text output shows it, escaped. The text lasts until @scratch is next used. */
const char *cell_show(const struct output_view *view, struct out *scratch,
		      const struct column *column, struct cell cell);
enum style cell_style(const struct column *column, struct cell cell);
bool cell_is_number(struct cell cell);

/* Writes the whole table in the view's format. */
void table_write(struct output_view *view, const struct table *table);

#define COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

/* One of several tables, which share a CSV. In text it has a title, unless it is empty. */
void table_section(struct output_view *view, const void *context, const char *title,
		   struct table table);

/* For rows that are too many to keep. JSON and CSV only; @row counts from 0. */
void table_begin(struct output_view *view, const struct table *table);
void table_row(struct output_view *view, const struct table *table, size_t row,
	       const struct cell *cells);
void table_end(struct output_view *view);

/* A single value beside tables that share their CSV. JSON and CSV only. */
void table_value(struct output_view *view, const char *name, struct cell cell);

#endif
