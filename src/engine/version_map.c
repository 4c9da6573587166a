#include "engine/version_map.h"

#include "base/bisect.h"

static const struct version_map_entry *lower_bound(const struct version_map *version_map,
						   uint32_t fragment, uint32_t source)
{
	const struct version_map_entry *entries = version_map->entries.items;

	return entries +
	       bisect(at, version_map->entries.count,
		      entries[at].fragment < fragment ||
			      (entries[at].fragment == fragment && entries[at].source < source));
}

struct version_map_span version_map_find(const struct version_map *version_map, uint32_t fragment,
					 uint32_t first_source, uint32_t end_source)
{
	if (!version_map || !version_map->entries.count)
		return (struct version_map_span){ 0 };
	return (struct version_map_span){ lower_bound(version_map, fragment, first_source),
					  lower_bound(version_map, fragment, end_source) };
}
