#include "analysis/events/events.h"

void events_deinit(struct events *events)
{
	ranges_deinit(&events->ranges);
	vec_deinit(&events->branches);
	vec_deinit(&events->scratch);
}

struct sl_error *events_begin_batch(struct events *events, const struct timed_batch *batch)
{
	events->ranges.options = events->run;
	events->ranges.interned = events->interned;
	if (!vec_extend(&events->branches, events->run->recording->sources.count))
		return error_no_memory();
	return ranges_begin_batch(&events->ranges, batch);
}

static struct branches *branches_of(struct events *events)
{
	return &events->branches.items[events->ranges.batch->source -
				       events->run->recording->sources.items];
}

struct sl_error *events_add(struct events *events, size_t start, size_t end, event_list *list)
{
	struct branches *branches = branches_of(events);

	if (!events->are_branches)
		return ranges_add(&events->ranges, start, end, list);
	if (!vec_reserve(list, (end - start) * EVENTS_PER_BLOCK + 1))
		return error_no_memory();
	while ((start = branches_add_run(branches, &events->ranges, start, end, list)) < end) {
		struct sl_error *error;

		events->scratch.count = 0;
		error = ranges_add(&events->ranges, start, start + 1, &events->scratch);
		if (error)
			return error;
		branches_add(branches, &events->scratch, list);
		start++;
	}
	return NULL;
}

struct sl_error *events_end_stream(struct events *events, event_list *list)
{
	struct sl_error *error;

	if (!events->are_branches)
		return ranges_end_stream(&events->ranges, list);
	events->scratch.count = 0;
	error = vec_reserve(list, EVENTS_PER_BLOCK) ?
			ranges_end_stream(&events->ranges, &events->scratch) :
			error_no_memory();
	if (!error)
		branches_add(branches_of(events), &events->scratch, list);
	return error;
}
