/* Events as rows of JSON or CSV. @ranges says whether they come from a cursor over ranges. */
#ifndef CLI_OUTPUT_EVENT_ROWS_H
#define CLI_OUTPUT_EVENT_ROWS_H

#include "output/table.h"

/* Users' scripts rely on these names. */
const char *event_type_name(enum sl_event_type type);

struct event_rows {
	bool ranges;
	struct table table;
	struct column columns[COLUMNS_MAX];
};

void event_rows_begin(struct output_view *view, struct event_rows *rows, bool ranges,
		      const struct sl_timing *timing);
void event_rows_write(struct output_view *view, const struct event_rows *rows, size_t row,
		      const struct sl_event *event);

#endif
