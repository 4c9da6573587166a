#include "engine/version_map.h"

static const struct schedule_entry *lower_bound(const struct schedule *schedule, uint32_t fragment,
						uint32_t source)
{
	size_t low = 0, high = schedule->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct schedule_entry *entry = &schedule->entries.items[middle];

		if (entry->fragment < fragment ||
		    (entry->fragment == fragment && entry->source < source))
			low = middle + 1;
		else
			high = middle;
	}
	return schedule->entries.items + low;
}

struct schedule_span schedule_find(const struct schedule *schedule, uint32_t fragment,
				   uint32_t first_source, uint32_t end_source)
{
	if (!schedule || !schedule->entries.count)
		return (struct schedule_span){ 0 };
	return (struct schedule_span){ lower_bound(schedule, fragment, first_source),
				       lower_bound(schedule, fragment, end_source) };
}
