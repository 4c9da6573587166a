#include "formats/perf/event_names.h"

#include <inttypes.h>

#define UPDATE_NAME 2

struct sl_error *perf_event_rename(struct perf_attrs *attrs, struct reader *body,
				   struct recording *recording)
{
	uint64_t kind = read_u64(body);
	uint32_t index = map_get(&attrs->index_of_id, read_u64(body), 0);

	if (kind != UPDATE_NAME || index == MAP_NONE || !body->left)
		return NULL;
	struct sampled_event *event = &attrs->list.items[index].event;

	event->name = names_intern(&recording->names, (const char *)body->at, body->left);
	return event->name ? NULL : error_no_memory();
}

/* NULL when memory runs out. */
static const char *make_name(const struct sampled_event *event, struct arena *arena)
{
	static const char *const hardware[] = { "cycles",	"instructions", "cache-references",
						"cache-misses", "branches",	"branch-misses" };
	static const char *const software[] = { "cpu-clock",	  "task-clock",
						"page-faults",	  "context-switches",
						"cpu-migrations", "minor-faults",
						"major-faults" };

	if (event->type == PERF_TYPE_HARDWARE && event->config < ARRAY_SIZE(hardware))
		return hardware[event->config];
	if (event->type == PERF_TYPE_SOFTWARE && event->config < ARRAY_SIZE(software))
		return software[event->config];
	if (event->type == PERF_TYPE_BREAKPOINT)
		return arena_format(arena, "mem:0x%" PRIx64, event->config1);
	return arena_format(arena, "%u/config=0x%" PRIx64 "/", event->type, event->config);
}

struct sl_error *perf_events_publish(struct perf_attrs *attrs, const struct perf_features *features,
				     struct recording *recording)
{
	vec_for_each(attr, &attrs->list) {
		struct sampled_event event = attr->event;

		if (event.index < features->event_names.count)
			event.name = features->event_names.items[event.index];
		if (!event.name || !*event.name)
			event.name = make_name(&event, &recording->arena);
		if (!event.name || !vec_push(&recording->sampled_events, event))
			return error_no_memory();
	}
	recording->event_of_id = attrs->index_of_id;
	attrs->index_of_id = (struct map){ 0 };
	return NULL;
}
