/*
 * Counting how often each ETMv4 was switched on within a fragment. A unit opens with a
 * synchronisation point each time, even if a filter then lets nothing through.
 */
#ifndef FORMATS_PERF_START_SYNCS_H
#define FORMATS_PERF_START_SYNCS_H

#include "recording/frames.h"

struct start_syncs;

/* NULL when memory runs out. */
struct start_syncs *start_syncs_create(void);
void start_syncs_destroy(struct start_syncs *syncs);

/*
 * Sets @ret, by trace id, to the number of starts in the framed @fragment. It may count too many,
 * and stops looking once each id has as many as @wanted.
 */
void start_syncs_count(struct start_syncs *syncs, const struct fragment *fragment,
		       const uint32_t wanted[TRACE_ID_COUNT], uint32_t ret[TRACE_ID_COUNT]);

#endif
