/* There may be many millions of calls, so only those that are asked for are ever sorted. */
#include "analysis/calls/ranking.h"

#include "api/results.h"
#include "base/bisect.h"

/* Bins are as narrow as this many allow, but never wider than from a number to its double. */
#define MAX_BINS 16

/* Puts the value of @rank in its place: none before it is larger, and none after it smaller. */
static uint64_t select_rank(uint64_t *values, size_t count, size_t rank)
{
	for (size_t low = 0, high = count - 1; low < high;) {
		uint64_t pivot = values[low + hash_pair(low, high) % (high - low)];
		size_t left = low - 1, right = high + 1;

		for (;;) {
			uint64_t value;

			while (values[++left] < pivot)
				;
			while (values[--right] > pivot)
				;
			if (left >= right)
				break;
			value = values[left];
			values[left] = values[right];
			values[right] = value;
		}
		if (rank <= right)
			high = right;
		else
			low = right + 1;
	}
	return values[rank];
}

/* Values that agree in their first @bits bits after the leading one share a bin. */
static uint64_t bin_of(uint64_t value, unsigned bits)
{
	unsigned dropped = 63 - bits - (unsigned)__builtin_clzll(value | (uint64_t)1 << bits);

	return ((uint64_t)dropped << bits) + (value >> dropped);
}

static uint64_t bin_start(uint64_t bin, unsigned bits)
{
	uint64_t group = bin >> bits;

	return group ? (bin - ((group - 1) << bits)) << (group - 1) : bin;
}

static bool add_bins(struct arena *arena, const uint64_t *values, struct sl_call_list *ret)
{
	unsigned bits = 56;
	struct sl_call_bin *bins;
	uint64_t first;

	while (bits && bin_of(ret->max, bits) - bin_of(ret->min, bits) >= MAX_BINS)
		bits--;
	first = bin_of(ret->min, bits);
	ret->bin_count = bin_of(ret->max, bits) - first + 1;
	bins = arena_alloc(arena, ret->bin_count * sizeof(*bins));
	if (!bins)
		return false;
	for (size_t i = 0; i < ret->bin_count; i++) {
		bins[i].min = i ? bin_start(first + i, bits) : ret->min;
		bins[i].max =
			i + 1 < ret->bin_count ? bin_start(first + i + 1, bits) - 1 : ret->max;
	}
	for (size_t i = 0; i < ret->whole_count; i++)
		bins[bin_of(values[i], bits) - first].count++;
	ret->bins = result_list(arena, bins, ret->bin_count, sizeof(*bins));
	return ret->bins;
}

bool summarise_calls(struct arena *arena, const struct call_log *log, struct sl_call_list *ret)
{
	uint64_t *values = malloc((log->calls.count + 1) * sizeof(*values));
	uint64_t min = UINT64_MAX, max = 0;
	size_t count = 0, median, p90;
	bool ok = true;

	if (!values)
		return false;
	vec_for_each(call, &log->calls) {
		uint64_t value = logged_call_value(call, ret->measure);

		ret->total_count += call->passes;
		if (!call->passes || !call->is_whole)
			continue;
		values[count++] = value;
		min = MIN(min, value);
		max = MAX(max, value);
	}
	ret->whole_count = count;
	if (count) {
		/* By nearest rank. */
		median = (count - 1) / 2;
		p90 = (count * 90 - 1) / 100;
		ret->min = min;
		ret->max = max;
		ret->median = select_rank(values, count, median);
		ret->p90 = select_rank(values + median, count - median, p90 - median);
		ret->p99 = select_rank(values + p90, count - p90, (count * 99 - 1) / 100 - p90);
		ok = add_bins(arena, values, ret);
	}
	free(values);
	return ok;
}

static int compare_starts(const void *left, const void *right)
{
	const struct ranked_call *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->call, b->call);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_call *a = left, *b = right;

	return a->value != b->value ? COMPARE(b->value, a->value) : compare_starts(a, b);
}

static bool is_in_order(const struct call_log *log)
{
	for (size_t i = 1; i < log->calls.count; i++) {
		if (log->calls.items[i].start.time < log->calls.items[i - 1].start.time)
			return false;
	}
	return true;
}

/* A call's number is how many began no later. */
static void number_calls(const struct call_log *log, call_ranking *ranking)
{
	uint32_t sum = 0;
	size_t next = 0;

	if (is_in_order(log)) {
		vec_for_each(ranked, ranking)
			ranked->number = ranked->call + 1;
		return;
	}
	vec_sort(ranking, compare_starts);
	for (uint32_t i = 0; i < log->calls.count; i++) {
		struct ranked_call call = { .time = log->calls.items[i].start.time, .call = i };

		/* Neighbours in the log mostly lie before the same one. */
		if ((next && compare_starts(&ranking->items[next - 1], &call) >= 0) ||
		    (next < ranking->count && compare_starts(&ranking->items[next], &call) < 0))
			next = bisect(at, ranking->count,
				      compare_starts(&ranking->items[at], &call) < 0);
		if (next < ranking->count)
			ranking->items[next].number++;
	}
	vec_for_each(ranked, ranking)
		ranked->number = sum += ranked->number;
}

static void keep_slowest(call_ranking *ranking, size_t limit)
{
	vec_sort(ranking, compare_ranks);
	ranking->count = MIN(ranking->count, limit);
}

bool rank_calls(const struct call_log *log, enum sl_measure measure, size_t limit,
		call_ranking *ret)
{
	bool is_full = false;

	for (uint32_t i = 0; i < log->calls.count; i++) {
		const struct logged_call *call = &log->calls.items[i];
		struct ranked_call ranked = { logged_call_value(call, measure), call->start.time,
					      .call = i };

		if (!call->passes ||
		    (is_full && compare_ranks(&ranked, &ret->items[limit - 1]) > 0))
			continue;
		if (!vec_push(ret, ranked))
			return false;
		if (ret->count / 2 == limit) {
			keep_slowest(ret, limit);
			is_full = true;
		}
	}
	if (ret->count > limit)
		keep_slowest(ret, limit);
	number_calls(log, ret);
	keep_slowest(ret, limit);
	return true;
}

bool find_numbered_call(const struct call_log *log, uint64_t number, size_t *ret)
{
	uint64_t *times = malloc(log->calls.count * sizeof(*times)), time;
	size_t index = 0;

	if (!times)
		return false;
	for (size_t i = 0; i < log->calls.count; i++)
		times[i] = log->calls.items[i].start.time;
	time = select_rank(times, log->calls.count, number - 1);
	free(times);
	vec_for_each(call, &log->calls)
		number -= call->start.time < time;
	while (log->calls.items[index].start.time != time || --number)
		index++;
	*ret = index;
	return true;
}
