/* Where in the trace each address space changed, as far as that is known beyond record order. */
#ifndef ENGINE_VERSION_MAP_H
#define ENGINE_VERSION_MAP_H

#include "space/space.h"

/* From the packet at @position to the next entry, @view is that of its process. */
struct version_map_entry {
	/* Indexes into the recording's fragments and sources. */
	uint32_t fragment, source;
	uint64_t position;
	struct view view;
};

struct version_map {
	/* Sorted by fragment, source and position. */
	VEC(struct version_map_entry) entries;
};

struct version_map_span {
	const struct version_map_entry *next, *end;
};

/*
 * The entries of one fragment with a source in [first_source, end_source). @version_map may be
 * NULL.
 */
struct version_map_span version_map_find(const struct version_map *version_map, uint32_t fragment,
					 uint32_t first_source, uint32_t end_source);

#endif
