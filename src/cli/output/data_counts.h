/* The columns that every table of `data` has for its counts. */
#ifndef CLI_OUTPUT_DATA_COUNTS_H
#define CLI_OUTPUT_DATA_COUNTS_H

#include <sightline_data.h>

#include "output/table.h"

#define COUNT_COLUMNS 13

/* Writes COUNT_COLUMNS columns. One that was not measured has no name and no heading. */
void count_columns(const struct sl_data *data, struct column *ret);
/* Their cells; the share is of @whole. */
void count_cells(const struct sl_data_counts *counts, const struct sl_data_counts *whole,
		 struct cell *ret);
/* The ways in which the names were found, such as "address,instruction". */
struct cell ways_cell(const struct sl_data_counts *counts);

#endif
