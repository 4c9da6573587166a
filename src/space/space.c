/* The questions that a space answers. */
#include "recording/switches.h"
#include "space/internal.h"

/* How many neighbouring pieces of one thing are joined on each side: a bound on the time. */
#define JOINS_MAX 64

const struct thread *space_thread(const struct space *space, const struct fragment *fragment,
				  int32_t tid)
{
	return thread_table_find(&space->thread_table, fragment, tid);
}

const struct thread *space_process(const struct space *space, int32_t pid)
{
	return thread_table_process(&space->thread_table, pid);
}

const struct thread *space_owner(const struct space *space, const struct fragment *fragment,
				 const struct trace_source *source, uint64_t position, int32_t tid)
{
	const struct recording *recording = space->recording;
	const struct owner_change *change = owner_change_at(recording, fragment, source, position);
	const struct thread *thread;

	if (recording->has_foreign_ids)
		tid = ID_UNKNOWN;
	if (change && tid == ID_UNKNOWN)
		return change->tid == ID_UNKNOWN ? space_process(space, change->pid) :
						   space_thread(space, fragment, change->tid);
	thread = space_thread(space, fragment, tid);
	/* The id in a per-thread buffer may be from outside the recorder's pid namespace. */
	if (recording->per_thread || fragment->cpu == ID_UNKNOWN ?
		    !thread->index :
		    tid == ID_UNKNOWN && fragment->cpu == source->cpu)
		return space_thread(space, fragment, fragment->tid);
	return thread;
}

struct view space_view(const struct space *space, uint32_t history, struct epochs events)
{
	const struct history *histories = space->histories.items;

	return (struct view){ .history = history,
			      .user = history_epochs(&histories[history], events),
			      .kernel = history_epochs(&histories[HISTORY_KERNEL], events),
			      .jit = history_epochs(&histories[HISTORY_JIT(history)], events) };
}

uint64_t space_kernel_start(const struct space *space)
{
	return space->kernel_start;
}

struct address_range space_change_extent(const struct space *space, uint32_t history,
					 uint32_t epoch)
{
	return history_change(&space->histories.items[history], epoch)->extent;
}

const struct input_gap *space_gaps(const struct space *space, size_t *count_ret)
{
	*count_ret = space->gaps.count;
	return space->gaps.items;
}

uint32_t space_consult(const struct space *space, const struct view *view, uint64_t address,
		       struct finding *ret)
{
	const struct history *histories = space->histories.items;
	uint32_t jit = HISTORY_JIT(view->history);

	*ret = (struct finding){ .extent = { 0, UINT64_MAX } };
	history_find(histories, view->history, view->user, address, ret);
	if (finding_is_ambiguous(ret) || (ret->code && ret->code->kind == CHANGE_FILE))
		return view->history;
	if (histories[jit].changes.count) {
		if (ret->code)
			jit_identify(space, view, address, ret);
		else
			history_find(histories, jit, view->jit, address, ret);
		if (ret->code)
			return jit;
	}
	if (ret->code || ret->anonymous)
		return view->history;
	history_find(histories, HISTORY_KERNEL, view->kernel, address, ret);
	return HISTORY_KERNEL;
}

static enum gap_reason find_piece(const struct space *space, const struct view *view,
				  uint64_t address, struct placement *ret)
{
	const struct change *change;
	struct finding found;

	space_consult(space, view, address, &found);
	*ret = (struct placement){ .is_fleeting = found.is_fleeting };
	if (finding_is_ambiguous(&found))
		return GAP_AMBIGUOUS;
	change = found.code ? found.code : found.anonymous;
	if (!change)
		return GAP_UNMAPPED;
	*ret = (struct placement){ change->code, change->bias, found.extent.start, found.extent.end,
				   found.is_fleeting };
	return GAP_NONE;
}

/* Widens @placement by the piece at @address, if that is the same thing. */
static bool join(const struct space *space, const struct view *view, uint64_t address,
		 struct placement *placement)
{
	struct placement next;
	enum gap_reason reason = find_piece(space, view, address, &next);

	placement->is_fleeting |= next.is_fleeting;
	if (reason || next.code != placement->code || next.bias != placement->bias)
		return false;
	placement->start = MIN(placement->start, next.start);
	placement->end = MAX(placement->end, next.end);
	return true;
}

static enum gap_reason find_joined(const struct space *space, const struct view *view,
				   uint64_t address, struct placement *ret)
{
	enum gap_reason reason = find_piece(space, view, address, ret);

	if (reason)
		return reason;
	for (int i = 0; i < JOINS_MAX && ret->start && join(space, view, ret->start - 1, ret);)
		i++;
	for (int i = 0; i < JOINS_MAX && join(space, view, ret->end, ret);)
		i++;
	return GAP_NONE;
}

static bool is_anonymous(const struct space *space, const struct view *view, uint64_t address)
{
	struct finding found;

	space_consult(space, view, address, &found);
	return !found.code;
}

enum gap_reason space_find(const struct space *space, const struct view *view, uint64_t address,
			   struct placement *ret)
{
	bool is_fleeting = false;
	enum gap_reason reason;

	if (view->whole_events.last) {
		struct view whole = space_view(space, view->history, view->whole_events);

		reason = find_joined(space, &whole, address, ret);
		if (reason != GAP_AMBIGUOUS)
			return reason;
		is_fleeting = ret->is_fleeting;
	}
	reason = find_joined(space, view, address, ret);
	ret->is_fleeting |= is_fleeting;
	/* Its neighbours may hold code in the whole view, which comes first. */
	if (!reason && view->whole_events.last && is_anonymous(space, view, address)) {
		ret->start = address;
		ret->end = address + 1;
	}
	return reason == GAP_UNMAPPED && view->whole_events.last ? GAP_AMBIGUOUS : reason;
}
