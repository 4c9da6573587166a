#include "replay/run_control.h"

#include "base/bisect.h"

void run_control_deinit(struct run_control *control)
{
	vec_deinit(&control->crashes);
	vec_deinit(&control->breakpoints);
}

/* How many are below @address. */
static size_t count_breakpoints(const struct run_control *control, uint64_t address)
{
	return bisect(at, control->breakpoints.count, control->breakpoints.items[at] < address);
}

static bool has_breakpoint(const struct run_control *control, uint64_t start, uint64_t end)
{
	size_t index = count_breakpoints(control, start);

	return index < control->breakpoints.count &&
	       control->breakpoints.items[index] - start < end - start;
}

bool run_control_set_breakpoint(struct run_control *control, uint64_t address, bool is_set)
{
	size_t index = count_breakpoints(control, address);
	size_t after = control->breakpoints.count - index;
	uint64_t *at;

	if (has_breakpoint(control, address, address + 1) == is_set)
		return true;
	if (!vec_reserve(&control->breakpoints, 1))
		return false;
	at = control->breakpoints.items + index;
	if (is_set) {
		memmove(at + 1, at, after * sizeof(*at));
		*at = address;
		control->breakpoints.count++;
	} else {
		memmove(at, at + 1, (after - 1) * sizeof(*at));
		control->breakpoints.count--;
	}
	return true;
}

/* The nearest match on one side of a cut. */
static struct sl_error *find_beyond(struct run_control *control, const struct query *query,
				    uint64_t cut, bool backwards, uint64_t *ret)
{
	return timeline_find(control->images->timeline, query, backwards ? 0 : cut,
			     backwards ? cut : NO_MOMENT, backwards, ret);
}

struct sl_error *run_control_locate(struct run_control *control, uint32_t thread_id, uint64_t *ret)
{
	struct sl_error *error =
		find_beyond(control, &QUERY_ANY(thread_id), control->cut, false, ret);

	if (error || *ret != NO_MOMENT)
		return error;
	return find_beyond(control, &QUERY_ANY(thread_id), control->cut, true, ret);
}

/* The nearest on one side of a cut, or NULL. */
static const struct crash_stop *next_crash(const struct run_control *control, uint32_t thread_id,
					   uint64_t cut, bool backwards)
{
	const struct crash_stop *found = NULL;

	vec_for_each(crash, &control->crashes)
		if ((!thread_id || crash->thread_id == thread_id) &&
		    crash->moment != control->told &&
		    (backwards ? crash->moment < cut : crash->moment >= cut && !found))
			found = crash;
	return found;
}

/* The nearest match or crash; or else the farthest instruction, and STOP_BEGINNING or STOP_END. */
static struct sl_error *find_stop(struct run_control *control, const struct query *query,
				  uint64_t cut, bool backwards, struct stop *ret)
{
	struct timeline *timeline = control->images->timeline;
	const struct crash_stop *crash = next_crash(control, query->thread_id, cut, backwards);
	uint64_t start = !backwards ? cut : crash ? crash->moment + 1 : 0;
	uint64_t end = backwards ? cut : crash ? crash->moment : NO_MOMENT;
	struct sl_error *error =
		timeline_find(timeline, query, start, end, backwards, &ret->moment);

	ret->kind = STOP_STEPPED;
	if (!error && ret->moment == NO_MOMENT && crash) {
		*ret = (struct stop){ .kind = STOP_CRASH, .moment = crash->moment, .crash = crash };
	} else if (!error && ret->moment == NO_MOMENT) {
		ret->kind = backwards ? STOP_BEGINNING : STOP_END;
		error = timeline_find(timeline, &QUERY_ANY(query->thread_id), 0, NO_MOMENT,
				      !backwards, &ret->moment);
	}
	return error ? error : timeline_row(timeline, ret->moment, &ret->row);
}

static bool follows_gap(const struct run_control *control, const struct stop *stop)
{
	return !control->passes_gaps && stop->row.hole.reason && !MOMENT_INDEX(stop->moment);
}

static bool is_at_breakpoint(const struct run_control *control, const struct stop *stop)
{
	uint64_t address = row_address(&stop->row, stop->moment);

	return has_breakpoint(control, address, address + 1);
}

static struct query query_of(const struct run_control *control, uint32_t thread_id)
{
	return (struct query){ .thread_id = thread_id,
			       .breakpoints = control->breakpoints.items,
			       .breakpoint_count = control->breakpoints.count,
			       .wants_holes = !control->passes_gaps };
}

/* As in a live program, a step passes over an exception or a signal handler. */
static struct sl_error *step(struct run_control *control, const struct motion *motion,
			     const struct stop *from, struct stop *ret, uint64_t *cut_ret)
{
	struct query query = query_of(control, motion->thread_id);
	uint64_t cut = from->moment + !motion->backwards, next;
	struct sl_error *error;

	query.below_level = from->row.level + 1;
	query.range_start = motion->range_start;
	query.range_end = motion->range_end;
	if (motion->backwards && follows_gap(control, from))
		query.below_level = UINT32_MAX;
	error = find_stop(control, &query, cut, motion->backwards, ret);
	*cut_ret = ret->moment;
	if (error || ret->kind != STOP_STEPPED)
		return error;
	if (motion->backwards && follows_gap(control, from)) {
		ret->kind = STOP_BEFORE_GAP;
		ret->hole = from->row.hole;
	} else if (follows_gap(control, ret)) {
		ret->kind = STOP_AFTER_GAP;
	} else if (!motion->backwards) {
		/* gdb steps off each breakpoint, and others may reach theirs before it goes on. */
		error = find_beyond(control, &QUERY_ANY(motion->thread_id), cut, false, &next);
		*cut_ret = next == ret->moment ? cut : ret->moment;
	}
	return error;
}

static struct sl_error *run_on(struct run_control *control, const struct motion *motion,
			       const struct stop *from, struct stop *ret)
{
	struct query query = query_of(control, motion->runs_all ? 0 : motion->thread_id);
	uint64_t cut = control->cut + (motion->backwards && motion->starts_at_cut);
	struct sl_error *error;

	query.wants_displaced = true;
	if (!motion->backwards && has_breakpoint(control, MARKERS_START, MARKERS_END)) {
		query.thread_id = motion->thread_id;
		query.below_level = from->row.level;
	}
	for (;; cut = ret->moment + !motion->backwards) {
		error = find_stop(control, &query, cut, motion->backwards, ret);
		if (error || ret->kind != STOP_STEPPED)
			return error;
		if (timeline_is_displaced(control->images->timeline, ret->row.placed))
			ret->kind = STOP_DISPLACED;
		else if (follows_gap(control, ret) && ret->moment != control->told)
			ret->kind = STOP_AFTER_GAP;
		else if (is_at_breakpoint(control, ret))
			ret->kind = STOP_BREAKPOINT;
		else if (ret->row.level < query.below_level)
			ret->kind = STOP_RETURNED;
		else
			continue;
		return NULL;
	}
}

struct sl_error *run_control_move(struct run_control *control, const struct motion *motion,
				  struct stop *ret)
{
	struct timeline *timeline = control->images->timeline;
	struct stop from = { 0 };
	struct sl_error *error = run_control_locate(control, motion->thread_id, &from.moment);
	uint64_t cut = 0;

	*ret = from;
	if (!error)
		error = timeline_row(timeline, from.moment, &from.row);
	if (!error)
		error = motion->steps ? step(control, motion, &from, ret, &cut) :
					run_on(control, motion, &from, ret);
	if (error)
		return error;
	if (ret->kind == STOP_AFTER_GAP || ret->kind == STOP_BEGINNING)
		ret->hole = ret->row.hole;
	if (ret->kind == STOP_END)
		ret->hole = timeline->playback.lives.items[ret->row.life].last_hole;
	control->cut = motion->steps ? cut : ret->moment;
	if (ret->kind == STOP_AFTER_GAP || ret->kind == STOP_CRASH || ret->kind == STOP_BEGINNING)
		control->told = ret->moment;
	else if (ret->moment != control->told)
		control->told = NO_MOMENT;
	return NULL;
}
