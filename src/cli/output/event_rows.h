/* Events as rows of JSON or CSV. */
#ifndef CLI_OUTPUT_EVENT_ROWS_H
#define CLI_OUTPUT_EVENT_ROWS_H

#include "output/event_code.h"
#include "output/table.h"

/* Users' scripts rely on these names. */
const char *event_type_name(enum sl_event_type type);

/* It must not move. */
struct event_rows {
	struct table table;
	struct column columns[COLUMNS_MAX];
};

/* @fields is a mask of enum event_field. */
void event_rows_init(struct event_rows *rows, bool ranges, unsigned fields,
		     const struct sl_timing *timing);
void event_rows_write(struct output_view *view, const struct event_rows *rows,
		      struct event_code *code, const struct sl_listing_part *part);

#endif
