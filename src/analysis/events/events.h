/* From a timed reader's batches to the events that a cursor is for. */
#ifndef ANALYSIS_EVENTS_EVENTS_H
#define ANALYSIS_EVENTS_EVENTS_H

#include "analysis/events/branches.h"
#include "analysis/irqs/selection.h"
#include "analysis/span.h"

/* The most that one timed block, or the end of a stream, gives. */
#define EVENTS_PER_BLOCK 4

/* How far a source has come in a selection. */
struct selection_reader {
	struct source_selection source;
	/* Whether its last instruction was selected. */
	bool was_in;
};

/* Zero all but the first six. */
struct events {
	const struct run_options *run;
	struct interned *interned;
	const struct spans *spans;
	bool are_branches, filters_code;
	/* If set, only the events of these instructions are made. Readers must skip no trace. */
	const struct state_selection *selection;
	struct ranges ranges;
	/* By source. */
	VEC(struct branches) branches;
	VEC(struct selection_reader) selected;
	event_list scratch;
};

/* Leaves it ready for another reader. */
void events_deinit(struct events *events);
struct sl_error *events_begin_batch(struct events *events, const struct timed_batch *batch);
/* Appends the events that the batch's timed blocks from @start up to @end complete. */
struct sl_error *events_add(struct events *events, size_t start, size_t end, event_list *list);
/* Due after a batch that ends its stream. */
struct sl_error *events_end_stream(struct events *events, event_list *list);

static inline size_t events_source(const struct events *events)
{
	return (size_t)(events->ranges.batch->source - events->run->recording->sources.items);
}

/* Of the batch's source. */
static inline struct branches *events_branches(struct events *events)
{
	return &events->branches.items[events_source(events)];
}

/* Whether an event is within the spans and the filter. */
static inline bool events_admit(const struct events *events, const struct sl_event *event)
{
	if (event->type == SL_EVENT_TRACE_END && !events->are_branches)
		return false;
	return (!events->spans->count || spans_hold(events->spans, event->time)) &&
	       context_passes(event->context) &&
	       (!events->filters_code || location_passes(event->from.location) ||
		location_passes(event->to.location));
}

#endif
