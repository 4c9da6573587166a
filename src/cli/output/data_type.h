/* `data --type`: a struct's layout, with what touched each member. */
#ifndef CLI_OUTPUT_DATA_TYPE_H
#define CLI_OUTPUT_DATA_TYPE_H

#include "output/data_counts.h"

/* Writes the rows of @data's layout, in the view's format. */
void write_layout(struct output_view *view, const struct sl_data *data);

#endif
