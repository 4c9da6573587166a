#include "analysis/events/branches.h"

#define EXCEPTION_CALL 2
#define TAKEN_BRANCH (SL_FLAG_TAKEN | SL_FLAG_BRANCH)
/* An event can end a stretch of trace, and begin the next. */
#define MOST_PER_EVENT 2

static bool branched(const struct sl_event *range)
{
	return (range->flags & TAKEN_BRANCH) == TAKEN_BRANCH;
}

static void leave_range(const struct sl_event *range, enum sl_event_type type, struct sl_point to,
			event_list *out)
{
	out->items[out->count++] = (struct sl_event){ .type = type,
						      .flags = range->flags & ~SL_FLAG_BREAK,
						      .context = range->context,
						      .from = range->to,
						      .to = to };
}

/* The first address known after an exception is its vector. */
static void offer_vector(struct branches *branches, struct sl_point point)
{
	if (branches->state == AFTER_EXCEPTION && !branches->last.to.location)
		branches->last.to = point;
}

static void stop(struct branches *branches, event_list *out)
{
	if (branches->state == AFTER_RANGE)
		leave_range(&branches->last, SL_EVENT_TRACE_END, (struct sl_point){ 0 }, out);
	else if (branches->state == AFTER_EXCEPTION && !branches->from_gap)
		out->items[out->count++] = branches->last;
	branches->state = AFTER_NOTHING;
}

/* Writes what led to @range, and says whether that leads all the way there. */
static bool arrive(struct branches *branches, const struct sl_event *range, event_list *out)
{
	const struct sl_event *last = &branches->last;

	if (likely(branches->state == AFTER_RANGE)) {
		if (branched(last)) {
			leave_range(last, SL_EVENT_BRANCH, range->from, out);
			return true;
		}
		return last->end == range->from.address;
	}
	offer_vector(branches, range->from);
	if (branches->state == AFTER_NOTHING || last->to.address != range->from.address)
		return false;
	out->items[out->count++] = *last;
	return true;
}

static void add_range(struct branches *branches, const struct sl_event *range, event_list *out)
{
	if (unlikely(!arrive(branches, range, out))) {
		stop(branches, out);
		out->items[out->count++] = (struct sl_event){ .type = SL_EVENT_TRACE_START,
							      .flags = SL_FLAG_BREAK,
							      .context = range->context,
							      .to = range->from };
	}
	branches->last = *range;
	branches->state = AFTER_RANGE;
}

static void add_exception(struct branches *branches, struct sl_event exception, event_list *out)
{
	const struct sl_event *last = &branches->last;
	bool after_range = branches->state == AFTER_RANGE;
	bool has_address = exception.from.location;
	bool is_call = exception.value == EXCEPTION_CALL && exception.end == last->end;

	if (!after_range) {
		offer_vector(branches, exception.from);
		stop(branches, out);
	} else if (branched(last) && has_address) {
		leave_range(last, SL_EVENT_BRANCH, exception.from, out);
	} else if (is_call || !has_address) {
		exception.from = last->to;
	}
	branches->from_gap = !after_range && !location_has_bytes(exception.from.location);
	branches->last = exception;
	branches->state = AFTER_EXCEPTION;
}

static void add_event(struct branches *branches, const struct sl_event *event, event_list *out)
{
	if (unlikely(event->flags & SL_FLAG_BREAK))
		stop(branches, out);
	if (likely(event->type == SL_EVENT_RANGE)) {
		add_range(branches, event, out);
	} else if (event->type == SL_EVENT_EXCEPTION) {
		add_exception(branches, *event, out);
	} else if (event->type == SL_EVENT_TARGET) {
		offer_vector(branches, event->from);
	} else if (event->type == SL_EVENT_GAP || event->type == SL_EVENT_TRACE_ON) {
		offer_vector(branches, event->from);
		stop(branches, out);
	}
}

/*
 * Goes on from the range @last through those that simply follow it, as nearly all do, with no
 * branch on whether each was taken. Returns the last of them.
 */
static const struct sl_event *add_run(struct branches *branches, const struct sl_event *last,
				      const struct sl_event *end, event_list *ret)
{
	struct sl_event *out = ret->items + ret->count;
	uint64_t cycles = branches->cycles;

	for (const struct sl_event *next = last + 1; next < end; last = next++) {
		size_t taken = branched(last);

		if (next->type != SL_EVENT_RANGE || next->context != last->context ||
		    (next->flags & SL_FLAG_BREAK) || !(taken | (last->end == next->from.address)))
			break;
		/* Field by field: a compiler clears a whole struct first, and slowly. */
		out->type = SL_EVENT_BRANCH;
		out->flags = last->flags & ~SL_FLAG_BREAK;
		out->context = last->context;
		out->from = last->to;
		out->to = next->from;
		out->end = out->value = 0;
		out->name = NULL;
		out->time = next->time;
		out->cycles = cycles;
		out += taken;
		cycles = (cycles & (taken - 1)) + next->cycles;
	}
	ret->count = (size_t)(out - ret->items);
	branches->cycles = cycles;
	branches->last = *last;
	return last;
}

bool branches_next(struct branches *by_source, const struct trace_source *sources,
		   const event_list *events, event_list *ret)
{
	const struct sl_event *end = events->count ? events->items + events->count : events->items;

	ret->count = 0;
	if (!vec_reserve(ret, events->count * MOST_PER_EVENT + 1))
		return false;
	for (const struct sl_event *event = events->items; event != end; event++) {
		struct branches *branches = &by_source[context_source(event->context) - sources];
		size_t first = ret->count;

		add_event(branches, event, ret);
		/* A branch happens when what it leads to begins. */
		for (size_t i = first; i < ret->count; i++) {
			ret->items[i].time = event->time;
			ret->items[i].cycles = branches->cycles;
			branches->cycles = 0;
		}
		branches->cycles += event->cycles;
		if (event->type == SL_EVENT_RANGE)
			event = add_run(branches, event, end, ret);
	}
	return true;
}
