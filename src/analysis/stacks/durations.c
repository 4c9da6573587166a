#include "analysis/stacks/durations.h"

#include "analysis/stacks/piece.h"

/* A loop of tail calls may never return. Of a longer chain, only the ends are measured. */
#define MAX_TAIL_CALLS 1024

_Static_assert(SUBTREE_MAX_OPEN_CALLS <= MAX_TAIL_CALLS, "a subtree measures all of its calls");

void durations_deinit(struct durations *durations)
{
	vec_for_each(calls, &durations->threads)
		vec_deinit(&calls->openings);
	vec_deinit(&durations->threads);
	vec_deinit(&durations->spreads);
	vec_deinit(&durations->buckets);
	vec_deinit(&durations->recent);
	map_deinit(&durations->spread_index);
	legs_deinit(&durations->legs);
}

static uint32_t find_spread(struct durations *durations, uint32_t group, uint32_t function)
{
	uint32_t index = map_get(&durations->spread_index, group, function);

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)durations->spreads.count;
	return vec_push(&durations->spreads, (struct spread){ .result.min = UINT64_MAX,
							      .slowest.number = UINT64_MAX,
							      .group = group,
							      .function = function }) &&
			       map_put(&durations->spread_index, group, function, index) ?
		       index :
		       MAP_NONE;
}

uint32_t durations_spread(struct durations *durations, uint32_t group, uint32_t function)
{
	uint32_t *recent;

	if (!vec_extend(&durations->recent, (size_t)function + 1))
		return MAP_NONE;
	recent = &durations->recent.items[function];
	if (!*recent || durations->spreads.items[*recent - 1].group != group)
		*recent = find_spread(durations, group, function) + 1;
	return *recent - 1;
}

bool spread_widen(struct spread *spread, uint64_t min, const struct slowest_call *slowest)
{
	spread->result.min = MIN(spread->result.min, min);
	if (slowest->value < spread->slowest.value ||
	    (slowest->value == spread->slowest.value && slowest->number > spread->slowest.number))
		return false;
	spread->slowest = *slowest;
	return true;
}

bool durations_reserve(struct durations *durations, size_t count)
{
	size_t wanted = 2 * (durations->bucket_count + count);
	__auto_type old = durations->buckets;

	if (wanted <= old.count)
		return true;
	memset(&durations->buckets, 0, sizeof(durations->buckets));
	if (!vec_extend(&durations->buckets, (size_t)1 << (64 - __builtin_clzll(wanted)))) {
		durations->buckets = old;
		return false;
	}
	vec_for_each(bucket, &old)
		if (bucket->count)
			*durations_slot(durations, bucket->spread, bucket->number) = *bucket;
	vec_deinit(&old);
	return true;
}

struct thread_calls *durations_of_thread(struct durations *durations, const struct stack *stack)
{
	return vec_extend(&durations->threads, (size_t)stack->index + 1) ?
		       &durations->threads.items[stack->index] :
		       NULL;
}

bool durations_top_is_chosen(const struct durations *durations, const struct stack *stack)
{
	return vec_last(&durations->threads.items[stack->index].openings)->is_chosen;
}

bool durations_open(struct durations *durations, struct thread_calls *calls, struct opening opening)
{
	size_t count = calls->openings.count;

	if (count && vec_last(&calls->openings)->depth == opening.depth)
		opening.tail_calls = vec_last(&calls->openings)->tail_calls + 1;
	count -= opening.tail_calls;
	opening.is_chosen = (count && calls->openings.items[count - 1].is_chosen) ||
			    stacks_choose(durations->stacks, opening.function);
	return vec_push(&calls->openings, opening);
}

static bool add_call(struct durations *durations, uint32_t stack, uint64_t value,
		     const struct opening *opening)
{
	const struct thread_stack *owner = durations->stacks->threads.items[stack];
	struct slowest_call call = { value, durations->ended_calls++, opening->time,
				     owner->thread->tid, opening->node };
	uint32_t spread = durations_spread(durations, owner->group, opening->function);

	if (spread == MAP_NONE || !durations_reserve(durations, 1))
		return false;
	spread_widen(&durations->spreads.items[spread], call.value, &call);
	durations_count(durations, spread, durations_bucket(call.value), 1);
	return true;
}

/* Their ends will not be seen. */
static void drop_calls(struct thread_calls *calls, uint32_t from_depth)
{
	while (calls->openings.count && vec_last(&calls->openings)->depth >= from_depth)
		calls->openings.count--;
}

static bool close_frame(struct durations *durations, const struct stack *stack,
			struct thread_calls *calls, enum sl_call_type type)
{
	uint32_t depth = stack_depth(stack);

	drop_calls(calls, type == SL_CALL_CUT ? depth : depth + 1);
	if (type == SL_CALL_TAIL) {
		calls->openings.count -= vec_last(&calls->openings)->tail_calls >= MAX_TAIL_CALLS;
		return true;
	}
	while (calls->openings.count && vec_last(&calls->openings)->depth == depth) {
		const struct opening *opening = &calls->openings.items[--calls->openings.count];

		if (opening->is_measured && opening->is_chosen &&
		    !add_call(durations, stack->index, calls->progress - opening->progress,
			      opening))
			return false;
	}
	return true;
}

void durations_observe(struct durations *durations, const struct stack *stack,
		       enum sl_call_type type, bool is_wanted)
{
	struct thread_calls *calls =
		durations->failed ? NULL : durations_of_thread(durations, stack);

	if (!calls) {
		durations->failed = true;
	} else if (type > SL_CALL_FOUND) {
		durations->failed = !close_frame(durations, stack, calls, type);
	} else {
		drop_calls(calls, stack_depth(stack) + stack->is_in_tail_call);
		durations->failed = !durations_open(
			durations, calls,
			(struct opening){ .progress = calls->progress,
					  .time = calls->time,
					  .depth = stack_depth(stack),
					  .function = stack->top->function,
					  .node = stack->top->node,
					  .is_measured =
						  is_wanted && type == SL_CALL_ENTER &&
						  stack->top->function != MARKER_NOT_TRACED });
	}
}

void durations_observe_switch(struct durations *durations, const struct stack *stack,
			      enum switch_event event, uint64_t address)
{
	struct thread_calls *calls =
		durations->failed ? NULL : durations_of_thread(durations, stack);
	bool ok = calls && legs_observe(&durations->legs, stack, event, address,
					(struct leg_moment){ calls->progress, calls->time });

	for (size_t i = 0; ok && event == SWITCH_PARK && i < calls->openings.count; i++) {
		const struct opening *opening = &calls->openings.items[i];

		ok = !opening->is_measured || !opening->is_chosen ||
		     legs_add_call(
			     &durations->legs, stack,
			     (struct parked_call){ .start = { opening->progress, opening->time },
						   .depth = opening->depth,
						   .function = opening->function,
						   .node = opening->node });
	}
	durations->failed = !ok;
}

static bool add_parked_call(void *context, const struct parked_call *call, uint64_t value)
{
	return add_call(context, call->stack, value,
			&(struct opening){ .time = call->start.time,
					   .function = call->function,
					   .node = call->node });
}

void durations_join_legs(struct durations *durations)
{
	durations->failed = durations->failed ||
			    !legs_join(&durations->legs, durations->measure == SL_MEASURE_TIME,
				       add_parked_call, durations);
	legs_deinit(&durations->legs);
}

static uint64_t floor_of(uint32_t bucket)
{
	unsigned half = 1U << (DURATION_SIGNIFICANT_BITS - 1);

	return bucket < half ? bucket : (uint64_t)(half + bucket % half) << (bucket / half - 1);
}

static int compare_buckets(const void *left, const void *right)
{
	const struct bucket *a = left, *b = right;

	return a->spread != b->spread ? COMPARE(a->spread, b->spread) :
					COMPARE(a->number, b->number);
}

void durations_finish(struct durations *durations)
{
	uint64_t below = 0;
	size_t used = 0;

	vec_for_each(spread, &durations->spreads) {
		spread->result.max = spread->slowest.value;
		spread->result.slowest_tid = spread->slowest.tid;
		spread->result.slowest_time = spread->slowest.time;
	}
	vec_for_each(bucket, &durations->buckets) {
		if (!bucket->count)
			continue;
		durations->spreads.items[bucket->spread].result.count += bucket->count;
		durations->buckets.items[used++] = *bucket;
	}
	durations->buckets.count = used;
	vec_sort(&durations->buckets, compare_buckets);
	vec_for_each(bucket, &durations->buckets) {
		struct sl_durations *result = &durations->spreads.items[bucket->spread].result;
		uint64_t value = MAX(floor_of(bucket->number), result->min);

		/* By nearest rank: the last bucket with less than the percentage below it. */
		if (below * 100 < result->count * 50)
			result->median = value;
		if (below * 100 < result->count * 90)
			result->p90 = value;
		if (below * 100 < result->count * 99)
			result->p99 = value;
		below = (below + bucket->count) % result->count;
	}
}
