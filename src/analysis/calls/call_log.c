#include "analysis/calls/call_log.h"

#include "base/bisect.h"

void call_log_deinit(struct call_log *log)
{
	vec_for_each(thread, &log->threads) {
		vec_deinit(&thread->turns);
		vec_deinit(&thread->unended);
	}
	vec_deinit(&log->threads);
	vec_deinit(&log->calls);
	vec_deinit(&log->syncs);
	*log = (struct call_log){ 0 };
}

struct sl_error *call_log_finish(struct call_log *log)
{
	if (log->failed && log->calls.count == CALL_LOG_MAX_CALLS)
		return error_create(
			SL_ERROR_INPUT,
			"there are more than %zu calls to list; ask about a caller, or use `sightline report --durations`",
			CALL_LOG_MAX_CALLS);
	vec_for_each(thread, &log->threads)
		call_log_cut(log, thread, 0);
	vec_sort(&log->syncs, compare_stream_points);
	return log->failed ? error_no_memory() : NULL;
}

struct logged_thread *call_log_thread(struct call_log *log, const struct thread_stack *stack)
{
	struct logged_thread *thread;

	if (!vec_extend(&log->threads, (size_t)stack->stack.index + 1)) {
		log->failed = true;
		return NULL;
	}
	thread = &log->threads.items[stack->stack.index];
	thread->thread = stack->thread;
	thread->index = stack->stack.index;
	return thread;
}

/* A thread's time never goes back, though the clocks of two CPUs may differ a little. */
bool logged_thread_arrive(struct logged_thread *thread, struct stream_point point, uint64_t time)
{
	thread->now.time = MAX(thread->now.time, time);
	if (thread->turns.count) {
		const struct turn last = *vec_last(&thread->turns);

		if (same_stream(&last.point, &point) &&
		    point.instructions - last.point.instructions ==
			    thread->now.instructions - last.start.instructions)
			return true;
	}
	return vec_push(&thread->turns, (struct turn){ thread->now, point, thread->now.time });
}

void logged_thread_advance(struct logged_thread *thread, struct thread_progress length)
{
	thread->now.instructions += length.instructions;
	thread->now.cycles += length.cycles;
	vec_last(&thread->turns)->end_time = thread->now.time = MAX(thread->now.time, length.time);
}

struct logged_call *call_log_add(struct call_log *log, const struct logged_thread *thread,
				 struct thread_progress start, bool passes)
{
	struct logged_call *call;

	log->failed |= log->calls.count == CALL_LOG_MAX_CALLS || !vec_reserve(&log->calls, 1);
	if (log->failed)
		return NULL;
	call = &log->calls.items[log->calls.count++];
	*call = (struct logged_call){ .start = start, .thread = thread->index, .passes = passes };
	return call;
}

void call_log_open(struct call_log *log, struct logged_thread *thread, struct thread_progress start,
		   bool passes, uint32_t depth)
{
	log->failed = !call_log_add(log, thread, start, passes) ||
		      !vec_push(&thread->unended,
				(struct unended_call){ (uint32_t)log->calls.count - 1, depth });
}

void logged_call_end(struct logged_call *call, struct thread_progress end)
{
	call->length.instructions = end.instructions - call->start.instructions;
	call->length.cycles = end.cycles - call->start.cycles;
	if (call->start.time != TIME_UNKNOWN && end.time > call->start.time)
		call->length.time = end.time - call->start.time;
	call->is_whole = true;
}

void call_log_close(struct call_log *log, struct logged_thread *thread, struct thread_progress end)
{
	logged_call_end(&log->calls.items[thread->unended.items[--thread->unended.count].call],
			end);
}

void call_log_cut(struct call_log *log, struct logged_thread *thread, uint32_t depth)
{
	while (thread->unended.count && vec_last(&thread->unended)->depth >= depth) {
		struct logged_call *call = &log->calls.items[vec_last(&thread->unended)->call];
		struct thread_progress end = thread->now;

		/* It is known to have lasted only while its thread was seen. */
		if (thread->turns.count) {
			const struct turn *last = vec_last(&thread->turns);

			last -= thread->turns.count > 1 &&
				last->start.instructions == end.instructions;
			end.time = last->end_time;
		}
		call_log_close(log, thread, end);
		call->is_whole = false;
	}
}

/* The turn that has the first instruction of a call that has any. */
static const struct turn *first_turn(const struct call_log *log, const struct logged_call *call)
{
	const struct logged_thread *thread = &log->threads.items[call->thread];

	return &thread->turns.items[vec_first_above(&thread->turns, start.instructions,
						    call->start.instructions) -
				    1];
}

static struct stream_point point_in(const struct turn *turn, uint64_t thread_instructions)
{
	struct stream_point point = turn->point;

	point.instructions += thread_instructions - turn->start.instructions;
	return point;
}

bool call_log_starts_within(const struct call_log *log, const struct logged_call *call,
			    const struct narrowing *narrowing)
{
	return call->length.instructions &&
	       narrowing_find(narrowing, point_in(first_turn(log, call), call->start.instructions));
}

static bool add_stretches(const struct call_log *log, const struct logged_call *call,
			  uint32_t owner, struct narrowing *ret)
{
	const struct logged_thread *thread = &log->threads.items[call->thread];
	struct thread_progress at = call->start;
	struct thread_progress end = { at.instructions + call->length.instructions,
				       at.cycles + call->length.cycles,
				       at.time + call->length.time };

	if (!call->length.instructions)
		return true;
	for (const struct turn *turn = first_turn(log, call);; at = (++turn)->start) {
		bool is_last = turn == vec_last(&thread->turns) ||
			       turn[1].start.instructions >= end.instructions;
		struct thread_progress to = is_last ? end : turn[1].start;

		if (!vec_push(
			    &ret->stretches,
			    (struct kept_stretch){
				    .start = point_in(turn, at.instructions),
				    .end = point_in(turn, to.instructions).instructions,
				    .thread = thread->thread,
				    .cycles = to.cycles - at.cycles,
				    .start_time = at.time,
				    .end_time = at.time == TIME_UNKNOWN ?
							TIME_UNKNOWN :
							MAX(at.time, MIN(to.time, turn->end_time)),
				    .resumes = at.instructions != call->start.instructions,
				    .goes_on = !is_last || !call->is_whole,
				    .owner = owner }))
			return false;
		if (is_last)
			return true;
	}
}

struct sl_error *call_log_narrow(const struct call_log *log, const struct run_options *run,
				 const size_t *calls, size_t count, struct narrowing *ret)
{
	for (uint32_t i = 0; i < count; i++) {
		if (!add_stretches(log, &log->calls.items[calls[i]], i, ret))
			return error_no_memory();
	}
	return narrowing_plan(ret, run, log->syncs.items, log->syncs.count);
}
