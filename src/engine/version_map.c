#include "engine/version_map.h"

static const struct version_map_entry *lower_bound(const struct version_map *version_map,
						   uint32_t fragment, uint32_t source)
{
	size_t low = 0, high = version_map->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct version_map_entry *entry = &version_map->entries.items[middle];

		if (entry->fragment < fragment ||
		    (entry->fragment == fragment && entry->source < source))
			low = middle + 1;
		else
			high = middle;
	}
	return version_map->entries.items + low;
}

struct version_map_span version_map_find(const struct version_map *version_map, uint32_t fragment,
					 uint32_t first_source, uint32_t end_source)
{
	if (!version_map || !version_map->entries.count)
		return (struct version_map_span){ 0 };
	return (struct version_map_span){ lower_bound(version_map, fragment, first_source),
					  lower_bound(version_map, fragment, end_source) };
}
