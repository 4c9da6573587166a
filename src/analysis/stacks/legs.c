/*
 * The legs of a process are played again in the order of time, with a list of the coroutines that
 * are parked. A leg takes up the one that all of its returns fit. If several do, nobody can tell
 * which, and their calls are given up. If none does, a neighbour's clock is ahead, and it waits.
 * The list is right only for a process that was seen from its start, with nothing lost.
 */
#include "analysis/stacks/legs.h"

#include "engine/stream_clock.h"

/* A process whose legs take more has none of them joined. */
#define MAX_SIZE_BYTES ((size_t)128 << 20)
/* Beyond either of these, no more are. */
#define MAX_COROUTINES 1024
#define MAX_COMPARISONS ((uint64_t)1 << 28)

enum history {
	HISTORY_WHOLE,
	HISTORY_BROKEN,
};

struct leg_return {
	uint64_t address, progress;
};

/* One with no returns is a new coroutine's. One with no frames was not parked. */
struct leg {
	struct leg_moment start, end;
	/* Where it went on, and then its returns to older frames. */
	struct slice returns;
	/* Where its frames wait, from the last that it returned to inwards. */
	struct slice frames;
	struct slice calls;
};

struct coroutine {
	/* Where each of its known frames waits, the outermost first. */
	VEC(uint64_t) frames;
	/* Their starts count from where it was parked, which is 0; unless durations are times. */
	VEC(struct parked_call) calls;
};

struct thread_legs {
	int32_t pid;
	VEC(struct leg) list;
	VEC(struct leg_return) returns;
	VEC(uint64_t) frames;
	/* The last leg goes on; it has just been parked. */
	bool is_in_leg, has_parked;

	/* While they are joined: the leg that is next, or under way with @running. */
	size_t next;
	bool is_running;
	struct coroutine running;
};

static void coroutine_deinit(struct coroutine *coroutine)
{
	vec_deinit(&coroutine->frames);
	vec_deinit(&coroutine->calls);
}

void legs_deinit(struct legs *legs)
{
	vec_for_each(thread, &legs->threads) {
		vec_deinit(&thread->list);
		vec_deinit(&thread->returns);
		vec_deinit(&thread->frames);
		coroutine_deinit(&thread->running);
	}
	vec_deinit(&legs->threads);
	vec_deinit(&legs->calls);
	map_deinit(&legs->histories);
	*legs = (struct legs){ 0 };
}

static uint32_t history_of(const struct legs *legs, int32_t pid)
{
	return map_get(&legs->histories, (uint32_t)pid, 0);
}

static bool set_history(struct legs *legs, int32_t pid, enum history history)
{
	return map_put(&legs->histories, (uint32_t)pid, 0, history);
}

static bool begin_leg(struct legs *legs, struct thread_legs *thread, struct leg_moment now)
{
	legs->size_bytes += sizeof(struct leg);
	return vec_push(&thread->list,
			(struct leg){ .start = now,
				      .end = now,
				      .returns.first = (uint32_t)thread->returns.count });
}

static bool park_leg(struct legs *legs, struct thread_legs *thread, const struct stack *stack,
		     struct leg_moment now)
{
	struct leg *leg;

	if (!thread->is_in_leg && !begin_leg(legs, thread, now))
		return false;
	leg = vec_last(&thread->list);
	leg->end = now;
	leg->frames = (struct slice){ (uint32_t)thread->frames.count,
				      stack_depth(stack) - stack->presumed };
	leg->calls.first = (uint32_t)legs->calls.count;
	legs->size_bytes += leg->frames.count * sizeof(uint64_t);
	thread->is_in_leg = false;
	thread->has_parked = true;
	for (const struct frame *frame = stack->frames + stack->presumed + 1; frame <= stack->top;
	     frame++) {
		if (!vec_push(&thread->frames, frame->resume))
			return false;
	}
	return true;
}

bool legs_observe(struct legs *legs, const struct stack *stack, enum switch_event event,
		  uint64_t address, struct leg_moment now)
{
	struct thread_legs *thread;

	if (!vec_extend(&legs->threads, (size_t)stack->index + 1))
		return false;
	thread = &legs->threads.items[stack->index];
	thread->pid = stack->pid;
	thread->has_parked = false;
	if (event == SWITCH_LOSS || legs->size_bytes > MAX_SIZE_BYTES)
		return set_history(legs, stack->pid, HISTORY_BROKEN);
	if (history_of(legs, stack->pid) == HISTORY_BROKEN)
		return true;
	if (event == SWITCH_PROCESS_START)
		return set_history(legs, stack->pid, HISTORY_WHOLE);
	if (event == SWITCH_PARK)
		return park_leg(legs, thread, stack, now);
	if (event == SWITCH_RETURN) {
		legs->size_bytes += sizeof(struct leg_return);
		vec_last(&thread->list)->returns.count++;
		vec_last(&thread->list)->end = now;
		return vec_push(&thread->returns, (struct leg_return){ address, now.progress });
	}
	thread->is_in_leg = event == SWITCH_RESUME;
	return !thread->is_in_leg || begin_leg(legs, thread, now);
}

bool legs_add_call(struct legs *legs, const struct stack *stack, struct parked_call call)
{
	struct thread_legs *thread = &legs->threads.items[stack->index];

	if (!thread->has_parked || call.depth <= stack->presumed || call.depth > stack_depth(stack))
		return true;
	call.depth -= stack->presumed + 1;
	call.stack = stack->index;
	vec_last(&thread->list)->calls.count++;
	legs->size_bytes += sizeof(call);
	return vec_push(&legs->calls, call);
}

/* One process's legs being joined. */
struct joining {
	struct legs *legs;
	bool is_in_time;
	bool (*ended)(void *context, const struct parked_call *call, uint64_t duration);
	void *context;
	VEC(struct thread_legs *) threads;
	VEC(struct coroutine) parked;
	uint64_t comparisons;
};

static const struct leg *next_leg(const struct thread_legs *thread)
{
	return &thread->list.items[thread->next];
}

/* Its outermost frames may be unknown, so the returns may go beyond them. */
static bool fits(struct joining *joining, const struct coroutine *coroutine,
		 const struct thread_legs *thread)
{
	struct slice returns = next_leg(thread)->returns;
	size_t count = coroutine->frames.count;

	for (size_t i = MIN(count, returns.count); i--;) {
		joining->comparisons++;
		if (coroutine->frames.items[count - 1 - i] !=
		    thread->returns.items[returns.first + i].address)
			return false;
	}
	return true;
}

static bool can_go_on(struct joining *joining, const struct thread_legs *thread)
{
	if (thread->is_running || !next_leg(thread)->returns.count)
		return true;
	vec_for_each(coroutine, &joining->parked)
		if (fits(joining, coroutine, thread))
			return true;
	return false;
}

static bool is_earlier(const struct thread_legs *a, const struct thread_legs *b)
{
	return !b || (a->is_running ? next_leg(a)->end : next_leg(a)->start).time <
			     (b->is_running ? next_leg(b)->end : next_leg(b)->start).time;
}

/* NULL if all have ended, or if none can go on, since then some switch has gone unseen. */
static struct thread_legs *choose_thread(struct joining *joining)
{
	struct thread_legs *chosen = NULL;

	joining->comparisons += joining->threads.count;
	vec_for_each(each, &joining->threads) {
		if ((*each)->next < (*each)->list.count && is_earlier(*each, chosen) &&
		    can_go_on(joining, *each))
			chosen = *each;
	}
	return chosen;
}

static size_t common_frames(const struct coroutine *a, const struct coroutine *b, size_t most)
{
	size_t count = 0;

	most = MIN(most, b->frames.count);
	while (count < most && a->frames.items[a->frames.count - 1 - count] ==
				       b->frames.items[b->frames.count - 1 - count])
		count++;
	return count;
}

/* The next leg may be that of any coroutine that it fits, so these keep only what they share. */
static void take_coroutine(struct joining *joining, struct thread_legs *thread)
{
	struct coroutine *taken = NULL;
	size_t shared = 0, count = 0;

	vec_for_each(coroutine, &joining->parked) {
		if (!fits(joining, coroutine, thread))
			continue;
		shared =
			count++ ? common_frames(taken, coroutine, shared) : coroutine->frames.count;
		taken = coroutine;
	}
	vec_for_each(coroutine, &joining->parked) {
		if (count > 1 && fits(joining, coroutine, thread)) {
			size_t unshared = coroutine->frames.count - shared;

			vec_drop_front(&coroutine->frames, unshared);
			coroutine->calls.count = 0;
		}
	}
	if (taken) {
		thread->running = *taken;
		*taken = joining->parked.items[--joining->parked.count];
	}
}

/* Ends the calls that the leg returns from, and leaves the frames outside the last it came to. */
static bool start_leg(struct joining *joining, struct thread_legs *thread)
{
	const struct leg *leg = next_leg(thread);
	struct coroutine *running = &thread->running;

	thread->is_running = true;
	if (!leg->returns.count)
		return true;
	take_coroutine(joining, thread);
	vec_for_each(call, &running->calls)
		call->start.progress += joining->is_in_time ? 0 : leg->start.progress;
	while (running->calls.count) {
		const struct parked_call *call = vec_last(&running->calls);
		size_t at = running->frames.count - call->depth;
		uint64_t end;

		if (at >= leg->returns.count)
			break;
		end = thread->returns.items[leg->returns.first + at].progress;
		if ((!joining->is_in_time || end >= call->start.progress) &&
		    !joining->ended(joining->context, call, end - call->start.progress))
			return false;
		running->calls.count--;
	}
	running->frames.count -= MIN(running->frames.count, leg->returns.count);
	return true;
}

static bool end_leg(struct joining *joining, struct thread_legs *thread)
{
	const struct leg *leg = next_leg(thread);
	struct coroutine *running = &thread->running;

	thread->is_running = false;
	thread->next++;
	if (!leg->frames.count) {
		coroutine_deinit(running);
		return true;
	}
	for (uint32_t i = 0; i < leg->calls.count; i++) {
		if (!vec_push(&running->calls, joining->legs->calls.items[leg->calls.first + i]))
			return false;
		vec_last(&running->calls)->depth += (uint32_t)running->frames.count;
	}
	vec_for_each(call, &running->calls)
		call->start.progress -= joining->is_in_time ? 0 : leg->end.progress;
	joining->comparisons += running->calls.count;
	if (!vec_append(&running->frames, thread->frames.items + leg->frames.first,
			leg->frames.count) ||
	    !vec_push(&joining->parked, *running))
		return false;
	*running = (struct coroutine){ 0 };
	return true;
}

/* With several threads and no times, nothing tells how many coroutines were parked at once. */
static bool has_order(const struct joining *joining)
{
	vec_for_each(thread, &joining->threads) {
		if (joining->threads.count > 1 &&
		    vec_last(&(*thread)->list)->end.time == TIME_UNKNOWN)
			return false;
	}
	return true;
}

static bool join_process(struct joining *joining, int32_t pid)
{
	struct thread_legs *thread;
	bool ok = true;

	joining->threads.count = 0;
	joining->comparisons += joining->legs->threads.count;
	vec_for_each(each, &joining->legs->threads) {
		if (each->pid == pid && each->list.count && !vec_push(&joining->threads, each))
			return false;
	}
	if (!has_order(joining))
		return true;
	while (ok && joining->parked.count <= MAX_COROUTINES &&
	       joining->comparisons < MAX_COMPARISONS && (thread = choose_thread(joining)))
		ok = (thread->is_running ? end_leg : start_leg)(joining, thread);
	vec_for_each(coroutine, &joining->parked)
		coroutine_deinit(coroutine);
	joining->parked.count = 0;
	return ok;
}

bool legs_join(struct legs *legs, bool is_in_time,
	       bool (*ended)(void *context, const struct parked_call *call, uint64_t duration),
	       void *context)
{
	struct joining joining = { legs, is_in_time, ended, .context = context };
	bool ok = true;

	vec_for_each(thread, &legs->threads) {
		if (ok && thread->list.count && history_of(legs, thread->pid) == HISTORY_WHOLE)
			ok = join_process(&joining, thread->pid) &&
			     set_history(legs, thread->pid, HISTORY_BROKEN);
	}
	vec_deinit(&joining.threads);
	vec_deinit(&joining.parked);
	return ok;
}
