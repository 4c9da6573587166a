#include "analysis/events/branches.h"

#include "analysis/entries.h"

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
		if (range_has_branched(last)) {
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
	} else if (range_has_branched(last) && has_address) {
		leave_range(last, SL_EVENT_BRANCH, exception.from, out);
	} else if (is_call || !has_address) {
		exception.from = last->to;
		exception.flags |= last->flags & FLAGS_OF_ISA;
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

void branches_add(struct branches *branches, const event_list *events, event_list *ret)
{
	vec_for_each(event, events) {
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
}

static bool parts_no_ranges(const struct mark *mark)
{
	return mark->kind == MARK_TIMESTAMP || mark->kind == MARK_CYCLES || mark->kind == MARK_SYNC;
}

void branches_pass_block(struct branches *branches, struct ranges *ranges,
			 const struct timed_block *timed, uint64_t cycles)
{
	const struct named_block *named = &ranges->blocks.items[EDGE_BLOCK(timed->edge)];

	branches->cycles = cycles;
	branches->last.flags = named->flags | EDGE_TAKEN(timed->edge) * SL_FLAG_TAKEN;
	branches->last.to = (struct sl_point){ timed->address + named->last_offset, named->last };
	branches->last.end = timed->address + named->size_bytes;
	ranges_pass_block(ranges, timed);
}

/* It has no branch on whether each was taken. */
size_t branches_add_run(struct branches *branches, struct ranges *ranges, size_t start, size_t end,
			event_list *ret)
{
	const struct timed_batch *batch = ranges->batch;
	const struct named_block *blocks = ranges->blocks.items;
	const struct sl_context *context = ranges->stream->context;
	const struct timed_block *last = NULL;
	struct sl_event *out = ret->items + ret->count;
	struct sl_point from = branches->last.to;
	uint64_t cycles = branches->cycles, last_end = branches->last.end;
	uint32_t flags = branches->last.flags & ~SL_FLAG_BREAK;

	if (!branches_follow_on(branches, ranges))
		return start;
	for (; start < end; start++) {
		const struct timed_block *timed = &batch->timed_blocks[start];
		size_t taken = (flags & TAKEN_BRANCH) == TAKEN_BRANCH;
		const struct named_block *named;

		if (unlikely(!timed->edge)) {
			if (parts_no_ranges(&batch->marks[timed->mark]))
				continue;
			break;
		}
		named = &blocks[EDGE_BLOCK(timed->edge)];
		if (unlikely(!named->is_range || !(taken | (last_end == timed->address))))
			break;
		/* Field by field: a compiler clears a whole struct first, and slowly. */
		out->type = SL_EVENT_BRANCH;
		out->flags = flags;
		out->context = context;
		out->from = from;
		out->to = (struct sl_point){ timed->address, named->first };
		out->end = out->value = 0;
		out->name = NULL;
		out->time = timed->time;
		out->cycles = cycles;
		out += taken;
		cycles = (cycles & (taken - 1)) + timed->cycles;
		flags = named->flags | EDGE_TAKEN(timed->edge) * SL_FLAG_TAKEN;
		from = (struct sl_point){ timed->address + named->last_offset, named->last };
		last_end = timed->address + named->size_bytes;
		last = timed;
	}
	ret->count = (size_t)(out - ret->items);
	if (last)
		branches_pass_block(branches, ranges, last, cycles);
	return start;
}
