#include "formats/perf/timeline.h"

struct sort_key {
	uint64_t time_ns;
	/* The item's place in the file, among its like. */
	size_t index;
};

struct sl_error *perf_timeline_add(struct perf_timeline *timeline, struct perf_record *record,
				   const struct sample_id *id, uint32_t events)
{
	struct marker marker = { .time_ns = id->time_ns,
				 .file_offset = record->file_offset,
				 .pid = id->pid,
				 .tid = id->tid,
				 .cpu = id->cpu,
				 .events_before = events,
				 .rounds_before = (uint32_t)timeline->rounds.count,
				 .fragment = MAP_NONE,
				 .is_start = record->type == RECORD_ITRACE_START };

	if (record->type == RECORD_FINISHED_ROUND)
		return vec_push(&timeline->rounds, events) ? NULL : error_no_memory();
	if (marker.is_start) {
		marker.pid = (int32_t)read_u32(&record->body);
		marker.tid = (int32_t)read_u32(&record->body);
	} else {
		marker.offset = read_u64(&record->body);
		marker.size_bytes = read_u64(&record->body);
		marker.flags = (uint16_t)read_u64(&record->body);
	}
	/* In snapshot mode the offset is that of the end. */
	if (marker.flags & AUX_OVERWRITE) {
		marker.size_bytes = MIN(marker.size_bytes, marker.offset);
		marker.offset -= marker.size_bytes;
	}
	record->body.overrun |= marker.size_bytes > UINT64_MAX - marker.offset;
	if (record->body.overrun)
		return NULL;
	return vec_push(&timeline->markers, marker) ? NULL : error_no_memory();
}

void perf_timeline_note_event(struct perf_timeline *timeline, const struct sample_id *id)
{
	timeline->has_timed_event |= id->time_ns != 0;
	/* The recorder's account of the initial state needs no times: it comes first. */
	timeline->needs_file_order |=
		!id->has_time && (timeline->has_timed_event || timeline->markers.count);
}

static int compare_keys(const void *left, const void *right)
{
	const struct sort_key *a = left, *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) :
					  COMPARE(a->index, b->index);
}

/* Sorts @keys, and @items, whose keys they are, with them. False when memory runs out. */
static bool sort_items(struct sort_key *keys, void *items, size_t count, size_t item_bytes)
{
	char *unsorted = malloc(count * item_bytes);

	if (!unsorted)
		return false;
	memcpy(unsorted, items, count * item_bytes);
	qsort(keys, count, sizeof(*keys), compare_keys);
	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + i * item_bytes, unsorted + keys[i].index * item_bytes,
		       item_bytes);
	free(unsorted);
	return true;
}

/* Fills @keys with those of the events in their new order. */
static bool sort_events(const struct perf_timeline *timeline, struct recording *recording,
			struct sort_key *keys)
{
	size_t count = recording->events.count;
	bool in_order = true;

	for (size_t i = 0; i < count; i++) {
		keys[i] = (struct sort_key){ recording->events.items[i].time_ns, i };
		in_order &= !i || keys[i - 1].time_ns <= keys[i].time_ns;
	}
	return in_order || timeline->needs_file_order ||
	       sort_items(keys, recording->events.items, count, sizeof(struct event));
}

static bool sort_markers(struct perf_timeline *timeline)
{
	struct marker *markers = timeline->markers.items;
	size_t count = timeline->markers.count;
	size_t in_order = 1;
	struct sort_key *keys;
	bool done;

	while (in_order < count && markers[in_order - 1].time_ns <= markers[in_order].time_ns)
		in_order++;
	if (in_order >= count)
		return true;
	keys = calloc(count, sizeof(*keys));
	if (!keys)
		return false;
	for (size_t i = 0; i < count; i++)
		keys[i] = (struct sort_key){ markers[i].time_ns, i };
	done = sort_items(keys, markers, count, sizeof(*markers));
	free(keys);
	return done;
}

static bool place_by_time(struct perf_timeline *timeline, const struct sort_key *keys,
			  uint32_t count)
{
	uint32_t before = 0;

	if (!sort_markers(timeline))
		return false;
	while (before < count && !keys[before].time_ns)
		before++;
	timeline->initial_events = before;
	vec_for_each(marker, &timeline->markers) {
		struct sort_key key = { marker->time_ns, marker->events_before };

		while (before < count && compare_keys(&keys[before], &key) < 0)
			before++;
		marker->first_event = before;
		marker->end_event = before;
	}
	return true;
}

static bool has_one_ring(const struct perf_timeline *timeline, bool per_thread)
{
	const struct marker *first = timeline->markers.items;

	vec_for_each(marker, &timeline->markers)
		if (per_thread ? marker->tid != first->tid : marker->cpu != first->cpu)
			return false;
	return true;
}

/*
 * Without times, a marker is ordered against the records of its own ring, and against
 * those that the recorder copied at least two rounds earlier or later.
 */
static bool place_by_file_order(struct perf_timeline *timeline, bool per_thread,
				const struct sort_key *keys, uint32_t count)
{
	/* For each place in the file, the bounds that it has among the sorted events. */
	struct {
		uint32_t first, end;
	} *bounds = calloc((size_t)count + 1, sizeof(*bounds));
	bool one_ring = has_one_ring(timeline, per_thread);
	uint32_t initial = timeline->markers.items[0].events_before;
	const uint32_t *rounds = timeline->rounds.items;

	if (!bounds)
		return false;
	bounds[count].first = count;
	for (uint32_t i = 0; i < count; i++) {
		bounds[keys[i].index].first = i;
		bounds[keys[i].index + 1].end = i + 1;
	}
	for (uint32_t i = 0; i < count; i++) {
		bounds[i + 1].end = MAX(bounds[i + 1].end, bounds[i].end);
		bounds[count - i - 1].first =
			MIN(bounds[count - i - 1].first, bounds[count - i].first);
	}
	vec_for_each(marker, &timeline->markers) {
		uint32_t earliest = marker->events_before, latest = marker->events_before;
		size_t round = marker->rounds_before;

		if (!one_ring) {
			earliest = round >= 2 ? MAX(rounds[round - 2], initial) : initial;
			latest = round + 1 < timeline->rounds.count ? rounds[round + 1] : count;
		}
		marker->first_event = bounds[earliest].first;
		marker->end_event = bounds[latest].end;
	}
	free(bounds);
	return true;
}

static bool all_have_times(const struct perf_timeline *timeline)
{
	vec_for_each(marker, &timeline->markers)
		if (!marker->time_ns)
			return false;
	return !timeline->needs_file_order;
}

static bool find_silent_starts(struct perf_timeline *timeline)
{
	CLEANUP(map_deinit) struct map drains_next = { 0 };

	for (size_t i = timeline->markers.count; i--;) {
		struct marker *marker = &timeline->markers.items[i];
		uint32_t cpu = (uint32_t)marker->cpu;

		marker->is_silent = marker->is_start && map_get(&drains_next, cpu, 0) != true;
		if (!map_put(&drains_next, cpu, 0, !marker->is_start))
			return false;
	}
	return true;
}

struct sl_error *perf_timeline_order(struct perf_timeline *timeline, bool per_thread,
				     struct recording *recording)
{
	uint32_t count = (uint32_t)recording->events.count;
	struct sort_key *keys = calloc((size_t)count + 1, sizeof(*keys));
	bool done = keys && sort_events(timeline, recording, keys);

	timeline->is_by_time = !timeline->markers.count || all_have_times(timeline);
	if (done && timeline->is_by_time)
		done = place_by_time(timeline, keys, count);
	else if (done)
		done = place_by_file_order(timeline, per_thread, keys, count);
	free(keys);
	return done && find_silent_starts(timeline) ? NULL : error_no_memory();
}

void perf_timeline_deinit(struct perf_timeline *timeline)
{
	vec_deinit(&timeline->markers);
	vec_deinit(&timeline->rounds);
}
