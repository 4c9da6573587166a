#include "analysis/loss/breaks.h"

#define BREAKS_PER_REASON 1000

/* Counts a break, and lists it if it is among the first of its kind. */
static bool add_break(struct breaks *breaks, const struct flow_break *found)
{
	bool is_listed = found->reason ? breaks->losses[found->reason]++ < BREAKS_PER_REASON :
					 !breaks->pauses[found->pause]++;

	return !is_listed || vec_push(&breaks->list, *found);
}

/* For when the listed ones of @other have been added. */
static void add_unlisted(struct breaks *breaks, const struct breaks *other)
{
	for (unsigned reason = 0; reason < GAP_REASON_COUNT; reason++)
		breaks->losses[reason] +=
			other->losses[reason] - MIN(other->losses[reason], BREAKS_PER_REASON);
	for (unsigned kind = 0; kind < PAUSE_KIND_COUNT; kind++)
		breaks->pauses[kind] += other->pauses[kind] - MIN(other->pauses[kind], 1);
}

static uint32_t end_block(const struct graph *graph, struct step step, bool is_last)
{
	const struct path *path = &graph->paths.items[step.path];

	return EDGE_BLOCK(
		graph->edges.items[path->first_edge + (is_last ? path->edge_count - 1 : 0)]);
}

static struct code_position end_of_step(const struct graph *graph, struct step step, bool is_last)
{
	uint32_t index = end_block(graph, step, is_last);
	const struct block *block = &graph->blocks.items[index];
	uint64_t offset =
		block->offset + (is_last ? block->size_bytes - block->last.size_bytes : 0);

	return (struct code_position){ block->code, offset,
				       offset + graph_bias(graph, index, step.mapping) };
}

static void resume_at(struct flow *flow, struct code_position position)
{
	if (!flow->first.code)
		flow->first = position;
	while (flow->unresumed < flow->breaks.list.count)
		flow->breaks.list.items[flow->unresumed++].after = position;
}

void flow_run(struct flow *part, const struct tape *tape, struct tape_slice slice)
{
	const struct graph *graph = tape->graph;
	struct step last = tape->steps.items[slice.end - 1];

	if (!part->first.code || part->unresumed < part->breaks.list.count)
		resume_at(part, end_of_step(graph, tape->steps.items[slice.first], false));
	part->last = end_of_step(graph, last, true);
	part->activity = graph->blocks.items[end_block(graph, last, true)].last.flags &
					 INSN_EXCEPTION_RETURN ?
				 ACTIVITY_LEFT_KERNEL :
				 ACTIVITY_RAN;
}

void flow_set_time(struct flow *part, uint64_t time_ns)
{
	if (!part->first_ns)
		part->first_ns = time_ns;
	part->last_ns = time_ns;
	while (part->untimed < part->breaks.list.count)
		part->breaks.list.items[part->untimed++].latest_ns = time_ns;
}

static struct flow_break break_at(const struct flow *part, const struct mark *mark)
{
	return (struct flow_break){ .fragment = part->fragment,
				    .thread = part->thread,
				    .cpu = flow_cpu(part),
				    .position = mark->position,
				    .earliest_ns = part->last_ns,
				    .before = part->last };
}

static bool take_gap(struct flow *part, const struct mark *mark)
{
	struct flow_break loss = break_at(part, mark);

	loss.reason = mark->reason;
	loss.code = mark->gap.code;
	if (gap_loses_trace(mark->reason))
		part->activity = ACTIVITY_NONE;
	return !gap_is_a_break(part->fragment, mark) || add_break(&part->breaks, &loss);
}

/* Adds a Trace On that came after @activity, which is not inherited. */
static bool add_pause(struct breaks *breaks, struct flow_break pause, enum activity activity)
{
	static const enum pause_kind kinds[] = { [ACTIVITY_RAN] = PAUSE_FILTER,
						 [ACTIVITY_ENTERED_KERNEL] = PAUSE_KERNEL,
						 [ACTIVITY_LEFT_KERNEL] = PAUSE_USER };

	pause.pause = kinds[activity];
	return activity == ACTIVITY_NONE || add_break(breaks, &pause);
}

static bool take_trace_on(struct flow *part, const struct mark *mark)
{
	enum activity activity = part->activity;

	part->activity = ACTIVITY_NONE;
	if (activity != ACTIVITY_INHERITED && activity != ACTIVITY_INHERITED_SYNCED)
		return add_pause(&part->breaks, break_at(part, mark), activity);
	part->opening = part->breaks.list.count + 1;
	part->opening_activity = activity;
	return vec_push(&part->breaks.list, break_at(part, mark));
}

/* Real units send Trace On after a sync with no filter, as does a restart of the unit. */
static enum activity after_sync(enum activity activity)
{
	if (activity == ACTIVITY_INHERITED)
		return ACTIVITY_INHERITED_SYNCED;
	return activity == ACTIVITY_RAN ? ACTIVITY_NONE : activity;
}

bool flow_mark(struct flow *part, const struct mark *mark)
{
	switch (mark->kind) {
	case MARK_CONTEXT:
		part->thread = mark->context.thread;
		if (mark->context.has_level) {
			part->in_kernel = mark->context.exception_level;
			part->in_user = !mark->context.exception_level;
		}
		return true;
	case MARK_EXCEPTION:
		/* One from the kernel may go to a hypervisor or firmware, which are not traced. */
		part->activity = part->in_kernel ? ACTIVITY_NONE : ACTIVITY_ENTERED_KERNEL;
		return true;
	case MARK_EXCEPTION_RETURN:
		part->activity = ACTIVITY_LEFT_KERNEL;
		return true;
	case MARK_SYNC:
		part->activity = after_sync(part->activity);
		return true;
	case MARK_SKIPPED:
		part->activity = ACTIVITY_RAN;
		return true;
	case MARK_TRACE_ON:
		return take_trace_on(part, mark);
	case MARK_GAP:
		return take_gap(part, mark);
	default:
		return true;
	}
}

struct flow flow_begin(const struct fragment *fragment, const struct trace_source *source)
{
	return (struct flow){ .fragment = fragment,
			      .source = source,
			      .activity = ACTIVITY_NONE,
			      .last_ns = fragment->start_ns };
}

static enum activity inherit(const struct flow *stream, enum activity activity)
{
	if (activity == ACTIVITY_INHERITED)
		return stream->activity;
	return activity == ACTIVITY_INHERITED_SYNCED ? after_sync(stream->activity) : activity;
}

static bool append_break(struct flow *stream, const struct flow *part, size_t index,
			 uint64_t position_base)
{
	struct flow_break found = part->breaks.list.items[index];

	found.position += position_base;
	if (!found.earliest_ns)
		found.earliest_ns = stream->last_ns;
	if (!found.before.code)
		found.before = stream->last;
	if (index + 1 == part->opening)
		return add_pause(&stream->breaks, found, inherit(stream, part->opening_activity));
	return add_break(&stream->breaks, &found);
}

bool flow_append(struct flow *stream, const struct flow *part, uint64_t position_base)
{
	uint64_t last_ns = stream->last_ns;

	if (part->first.code)
		resume_at(stream, part->first);
	if (part->first_ns)
		flow_set_time(stream, part->first_ns);
	stream->last_ns = last_ns;
	for (size_t i = 0; i < part->breaks.list.count; i++) {
		if (!append_break(stream, part, i, position_base))
			return false;
		if (i < part->unresumed)
			stream->unresumed = stream->breaks.list.count;
		if (i < part->untimed)
			stream->untimed = stream->breaks.list.count;
	}
	add_unlisted(&stream->breaks, &part->breaks);
	stream->activity = inherit(stream, part->activity);
	if (part->last.code)
		stream->last = part->last;
	if (part->last_ns)
		stream->last_ns = part->last_ns;
	return true;
}

bool flow_end(struct flow *stream, struct breaks *all)
{
	const struct fragment *fragment = stream->fragment;
	bool ends_in_loss = fragment->lost_after && stream->untimed < stream->breaks.list.count &&
			    vec_last(&stream->breaks.list)->reason == fragment->lost_after;

	flow_set_time(stream, fragment->time_ns);
	/* That one may go on after its record was closed. */
	if (ends_in_loss)
		vec_last(&stream->breaks.list)->latest_ns = 0;
	vec_for_each(found, &stream->breaks.list) {
		if (!add_break(all, found))
			return false;
	}
	add_unlisted(all, &stream->breaks);
	return true;
}
