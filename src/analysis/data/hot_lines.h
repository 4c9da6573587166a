/* A type's accesses by cache line, and an order of its members that needs fewer lines. */
#ifndef ANALYSIS_DATA_HOT_LINES_H
#define ANALYSIS_DATA_HOT_LINES_H

#include "analysis/data/accesses.h"

/* Fills in the rest of @layout, which has the members of @type. False when memory runs out. */
bool hot_lines_find(const struct type_layout *type, uint64_t line_bytes, struct arena *arena,
		    struct sl_data_layout *layout);

#endif
