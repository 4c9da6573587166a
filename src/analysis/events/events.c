#include "analysis/events/events.h"

void events_deinit(struct events *events)
{
	ranges_deinit(&events->ranges);
	vec_deinit(&events->branches);
	vec_deinit(&events->selected);
	vec_deinit(&events->scratch);
}

struct sl_error *events_begin_batch(struct events *events, const struct timed_batch *batch)
{
	events->ranges.options = events->run;
	events->ranges.interned = events->interned;
	if (!vec_extend(&events->branches, events->run->recording->sources.count))
		return error_no_memory();
	while (events->selection && events->selected.count < events->selection->sources.count)
		if (!vec_push(&events->selected,
			      (struct selection_reader){
				      .source = events->selection->sources
							.items[events->selected.count] }))
			return error_no_memory();
	return ranges_begin_batch(&events->ranges, batch);
}

/* Whether @event passes, which ranges and marks have made between two instructions. */
static bool is_selected(const struct sl_event *event, bool before, bool after)
{
	if (event->type == SL_EVENT_RANGE || event->type == SL_EVENT_TRACE_START)
		return after;
	return before ||
	       (after && (event->type == SL_EVENT_BRANCH || event->type == SL_EVENT_EXCEPTION));
}

/* Appends what the scratch list makes, as far as it is selected. @list has room. */
static void add_selected(struct events *events, event_list *list)
{
	struct selection_reader *reader = &events->selected.items[events_source(events)];

	vec_for_each(event, &events->scratch) {
		bool before = reader->was_in, after = false;
		size_t kept = list->count;

		if (event->type == SL_EVENT_RANGE) {
			if (event->value > 1)
				state_selection_take(&reader->source, (uint32_t)event->value - 1,
						     &after);
			state_selection_take(&reader->source, 1, &reader->was_in);
			after = event->value > 1 ? after : reader->was_in;
		} else if (!events->are_branches) {
			struct source_selection ahead = reader->source;

			state_selection_take(&ahead, 1, &after);
		}
		if (events->are_branches)
			branches_add(events_branches(events), &(event_list){ event, 1, 1 }, list);
		else
			list->items[list->count++] = *event;
		for (size_t i = kept; i < list->count; i++)
			if (is_selected(&list->items[i], before, after))
				list->items[kept++] = list->items[i];
		list->count = kept;
	}
}

struct sl_error *events_add(struct events *events, size_t start, size_t end, event_list *list)
{
	struct branches *branches = events_branches(events);

	if (!events->are_branches && !events->selection)
		return ranges_add(&events->ranges, start, end, list);
	if (!vec_reserve(list, (end - start) * EVENTS_PER_BLOCK + 1))
		return error_no_memory();
	if (events->selection) {
		struct sl_error *error;

		events->scratch.count = 0;
		error = ranges_add(&events->ranges, start, end, &events->scratch);
		if (!error)
			add_selected(events, list);
		return error;
	}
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

	if (!events->are_branches && !events->selection)
		return ranges_end_stream(&events->ranges, list);
	events->scratch.count = 0;
	error = vec_reserve(list, EVENTS_PER_BLOCK) ?
			ranges_end_stream(&events->ranges, &events->scratch) :
			error_no_memory();
	if (!error && events->selection)
		add_selected(events, list);
	else if (!error)
		branches_add(events_branches(events), &events->scratch, list);
	return error;
}
