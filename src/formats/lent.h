/* Trace that the library's caller has in memory. Each unit runs a made-up process of its own. */
#ifndef FORMATS_LENT_H
#define FORMATS_LENT_H

#include "formats/capture.h"

/* Starts @recording, with a unit for each list of registers. */
struct sl_error *lent_open(const char *const *units, size_t count, struct recording *recording);
/* Maps the dump @map for every unit. */
struct sl_error *lent_add_dump(const struct map_event *map, struct recording *recording);
/* Comes last. @trace stays the caller's. */
struct sl_error *lent_add_trace(struct mapped_file trace, enum capture_layout layout,
				struct recording *recording);

#endif
