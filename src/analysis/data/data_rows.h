/* Accesses, filtered and summed by the keys that were asked for. */
#ifndef ANALYSIS_DATA_DATA_ROWS_H
#define ANALYSIS_DATA_DATA_ROWS_H

#include "analysis/data/accesses.h"
#include "symbols/debug.h"

#define DATA_KEY_COUNT (SL_DATA_EVENT + 1)
#define EXPRESSION_MAX_BYTES 512

/* Set the first three, and zero the rest. The options have at most DATA_KEY_COUNT keys. */
struct data_rows {
	const struct sl_data_options *options;
	struct debug *debug;
	/* All text is kept here, so that equal names are equal pointers. */
	struct names *names;

	/* For each row: its counts, and a number or an address of text for each key. */
	VEC(struct sl_data_counts) counts;
	VEC(uint64_t) values;
	struct map row_of_values;
	/* From the address of text that lasts to its copy in @names. */
	VEC(const char *) texts;
	struct map text_of_address;
	VEC(struct site) sites;
	struct map site_of_offset;
	/* KEY_BITs of what is sorted or filtered by, and of the latter alone. */
	unsigned needed, filtered;
	bool out_of_memory;
};

void data_rows_init(struct data_rows *rows);
void data_rows_deinit(struct data_rows *rows);
/* The index of the row of @access; MAP_NONE if the filter leaves it out. */
struct sl_error *data_rows_find(struct data_rows *rows, const struct counted_access *access,
				uint32_t *ret);
/* Fills in the rows and the total of @ret. */
struct sl_error *data_rows_publish(const struct data_rows *rows, struct arena *arena,
				   struct sl_data *ret);

#endif
