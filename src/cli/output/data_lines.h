/* `data --type`: a struct's accesses by cache line, and a better order of its members. */
#ifndef CLI_OUTPUT_DATA_LINES_H
#define CLI_OUTPUT_DATA_LINES_H

#include "output/data_counts.h"

/* For @data's layout, in text or JSON. */
void write_hot_lines(struct output_view *view, const struct sl_data *data);

#endif
