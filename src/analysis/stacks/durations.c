#include "analysis/stacks/durations.h"

#define SIGNIFICANT_BITS 7

static uint64_t floor_of(uint64_t value)
{
	int dropped = 64 - __builtin_clzll(value | 1) - SIGNIFICANT_BITS;

	return dropped > 0 ? value >> dropped << dropped : value;
}

static struct spread *spread_for(struct durations *durations, const struct call *call)
{
	uint32_t index = map_get(&durations->spread_index, call->group, call->function);

	if (index != MAP_NONE)
		return &durations->spreads.items[index];
	if (!map_put(&durations->spread_index, call->group, call->function,
		     (uint32_t)durations->spreads.count) ||
	    !vec_push(&durations->spreads, (struct spread){ .result.min = UINT64_MAX,
							    .group = call->group,
							    .function = call->function }))
		return NULL;
	return vec_last(&durations->spreads);
}

static bool count_in_bucket(struct durations *durations, uint32_t spread, uint64_t floor)
{
	uint32_t index = map_get(&durations->bucket_index, spread, floor);

	if (index != MAP_NONE) {
		durations->buckets.items[index].count++;
		return true;
	}
	return map_put(&durations->bucket_index, spread, floor,
		       (uint32_t)durations->buckets.count) &&
	       vec_push(&durations->buckets, (struct bucket){ spread, floor, 1 });
}

bool durations_add(void *context, const struct call *call)
{
	struct durations *durations = context;
	uint64_t value = durations->measure == SL_MEASURE_TIME	 ? call->call.duration :
			 durations->measure == SL_MEASURE_CYCLES ? call->call.cycles :
								   call->call.instructions;
	struct spread *spread;

	if (!call->is_whole || call->function == MARKER_NOT_TRACED ||
	    (durations->measure == SL_MEASURE_TIME && !call->is_timed))
		return true;
	spread = spread_for(durations, call);
	if (!spread || !count_in_bucket(durations, (uint32_t)(spread - durations->spreads.items),
					floor_of(value))) {
		durations->failed = true;
		return false;
	}
	if (!spread->result.count++ || value > spread->result.max) {
		spread->result.max = value;
		spread->result.slowest_tid = call->call.tid;
		spread->result.slowest_time =
			call->is_timed ? call->call.time - call->call.duration : TIME_UNKNOWN;
		spread->slowest_node = call->node;
	}
	spread->result.min = MIN(spread->result.min, value);
	return true;
}

static int compare_buckets(const void *left, const void *right)
{
	const struct bucket *a = left, *b = right;

	return a->spread != b->spread ? COMPARE(a->spread, b->spread) : COMPARE(a->floor, b->floor);
}

void durations_finish(struct durations *durations)
{
	uint64_t below = 0;

	vec_sort(&durations->buckets, compare_buckets);
	vec_for_each(bucket, &durations->buckets) {
		struct sl_durations *result = &durations->spreads.items[bucket->spread].result;
		uint64_t value = MAX(bucket->floor, result->min);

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

void durations_deinit(struct durations *durations)
{
	vec_deinit(&durations->spreads);
	vec_deinit(&durations->buckets);
	map_deinit(&durations->spread_index);
	map_deinit(&durations->bucket_index);
}
