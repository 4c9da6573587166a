/* Where in the trace each address space changed, as far as that is known beyond record order. */
#ifndef ENGINE_VERSION_MAP_H
#define ENGINE_VERSION_MAP_H

#include "space/space.h"

/* From the packet at @position to the next entry, @view is that of its process. */
struct schedule_entry {
	/* Indexes into the recording's fragments and sources. */
	uint32_t fragment, source;
	uint64_t position;
	struct view view;
};

struct schedule {
	/* Sorted by fragment, source and position. */
	VEC(struct schedule_entry) entries;
};

struct schedule_span {
	const struct schedule_entry *next, *end;
};

/* The entries of one fragment with a source in [first_source, end_source). @schedule may be NULL.
 */
struct schedule_span schedule_find(const struct schedule *schedule, uint32_t fragment,
				   uint32_t first_source, uint32_t end_source);

#endif
