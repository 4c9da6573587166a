#include "analysis/branches.h"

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

bool branches_next(struct branches *by_source, const struct trace_source *sources,
		   const event_list *events, event_list *ret)
{
	ret->count = 0;
	if (!vec_reserve(ret, events->count * MOST_PER_EVENT + 1))
		return false;
	vec_for_each(event, events) {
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
	}
	return true;
}
