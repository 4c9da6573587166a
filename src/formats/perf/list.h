/* The records of a perf.data, as they are shown to people. */
#ifndef FORMATS_PERF_LIST_H
#define FORMATS_PERF_LIST_H

#include "formats/input.h"

/* As input_visit_records(). */
struct sl_error *perf_list_records(const struct recording *recording,
				   bool (*visit)(void *context, const struct input_record *record),
				   void *context);

#endif
