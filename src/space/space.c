/* The questions that a space answers. */
#include "space/internal.h"

/* How many neighbouring pieces of one thing are joined on each side: a bound on the time. */
#define JOINS_MAX 64

const struct thread *space_thread(const struct space *space, const struct fragment *fragment,
				  int32_t tid)
{
	return lives_find(&space->lives, fragment, tid);
}

struct epochs space_epochs(const struct space *space, const struct fragment *fragment,
			   uint32_t history)
{
	const struct history *changes = &space->histories.items[history];
	uint32_t end_event = MAX(fragment->first_event, fragment->end_event);

	return (struct epochs){ history_epoch_after(changes, fragment->first_event),
				history_epoch_after(changes, end_event) };
}

static enum gap_reason find_piece(const struct space *space, const struct view *view,
				  uint64_t address, struct placement *ret)
{
	struct finding found = { .extent = { 0, UINT64_MAX } };
	const struct change *change;

	*ret = (struct placement){ 0 };
	history_find(space->histories.items, view->history, view->user, address, &found);
	if (!found.code && !found.anonymous)
		history_find(space->histories.items, HISTORY_KERNEL, view->kernel, address, &found);
	if (found.conflict || (found.code && found.anonymous && found.code->kind != CHANGE_WRITE))
		return GAP_AMBIGUOUS;
	change = found.code ? found.code : found.anonymous;
	if (!change)
		return GAP_UNMAPPED;
	*ret = (struct placement){ change->code, change->bias, found.extent.start,
				   found.extent.end };
	return GAP_NONE;
}

/* Widens @placement by the piece at @address, if that is the same thing. */
static bool join(const struct space *space, const struct view *view, uint64_t address,
		 struct placement *placement)
{
	struct placement next;

	if (find_piece(space, view, address, &next) || next.code != placement->code ||
	    next.bias != placement->bias)
		return false;
	placement->start = MIN(placement->start, next.start);
	placement->end = MAX(placement->end, next.end);
	return true;
}

enum gap_reason space_find(const struct space *space, const struct view *view, uint64_t address,
			   struct placement *ret)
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
