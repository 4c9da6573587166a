/* From events to a listing's rows and back: what the numbers in a row stand for. */
#ifndef ANALYSIS_LISTING_ROW_TABLE_H
#define ANALYSIS_LISTING_ROW_TABLE_H

#include <sightline_listing.h>

#include "analysis/events/events.h"

/* An event without what its row has. No padding, so it can be hashed. */
struct row_origin {
	const struct sl_location *location;
	const char *name;
	/* @end_offset counts from the event's first address. @cycles is 0 if the row has them. */
	uint64_t value, end_offset, cycles;
	/* With FLAGS_OF_ISA. */
	uint32_t flags;
	uint16_t type, has_end;
};

/* One for all threads. Zero all but @interned, whose lock guards it. */
struct row_table {
	struct interned *interned;
	VEC(const struct row_origin *) origins;
	struct map index;
	struct arena arena;
};

/* One thread's copy, which it reads without the lock. Zero all but @table. */
struct row_mirror {
	struct row_table *table;
	VEC(const struct interned_context *) contexts;
	VEC(const struct interned_location *) locations;
	VEC(const struct row_origin *) origins;
	/* Of the origins that this thread has asked for. */
	struct map index;
};

void row_table_deinit(struct row_table *table);
void row_mirror_deinit(struct row_mirror *mirror);

static inline uint32_t row_target_of(const struct sl_location *location)
{
	return location ? location->index + 1 : 0;
}

static inline const struct sl_location *row_target(const struct row_mirror *mirror,
						   const struct sl_listing_row *row)
{
	return row->target ? &mirror->locations.items[row->target - 1]->location : NULL;
}

/* These three return false when memory runs out. */

bool row_origin_of(struct row_mirror *mirror, const struct sl_event *event, uint32_t *ret);
bool row_of_event(struct row_mirror *mirror, const struct sl_event *event,
		  struct sl_listing_row *ret);
/* Makes it cover every row that has been made so far, as is due before rows are read. */
bool row_mirror_update(struct row_mirror *mirror);

void row_to_event(const struct row_mirror *mirror, const struct sl_listing_row *row,
		  struct sl_event *ret);

#endif
