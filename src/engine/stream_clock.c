#include "engine/stream_clock.h"

#include "engine/cycle_window.h"

/* Only a flood of marks can make a window this long. */
#define WINDOW_MAX_MARKS ((uint64_t)1 << 20)

typedef unsigned __int128 rate_t;

static enum trace_clock judge_clock(const struct recording *recording, const char **why_ret)
{
	bool has_timestamps = false, all_virtual = true;

	vec_for_each(source, &recording->sources) {
		has_timestamps |= source_has_timestamps(source);
		all_virtual &= !source_has_timestamps(source) || source->virtual_timestamps;
	}
	if (!has_timestamps) {
		*why_ret = "the trace has no timestamps; record with -e cs_etm/timestamp/";
		return TRACE_CLOCK_NONE;
	}
	if (recording->kind != RECORDING_PERF)
		*why_ret = "only a perf.data says how trace timestamps convert to time";
	else if (!all_virtual)
		*why_ret =
			"the recording does not say that the trace's timestamps come from the virtual counter; that takes a core with FEAT_TRF, and a perf that records ts_source. If they do, pass --virtual-timestamps";
	else if (!recording->clock.valid)
		*why_ret =
			"the recording has no usable TIME_CONV record to convert the trace's timestamps with";
	else
		*why_ret = NULL;
	return *why_ret ? TRACE_CLOCK_TICKS : TRACE_CLOCK_PERF;
}

enum trace_clock trace_clock_of(const struct recording *recording, const char **why_ret)
{
	const char *why;

	return judge_clock(recording, why_ret ? why_ret : &why);
}

bool clock_mark_of(const struct mark *mark, struct stream_place place, struct clock_mark *ret)
{
	*ret = (struct clock_mark){ .place = place, .value = mark->value };
	if (mark->kind == MARK_TIMESTAMP) {
		ret->kind = CLOCK_TIMESTAMP;
		/* A unit whose timestamp generator is off gives zeros. */
		return mark->value;
	}
	if (mark->kind == MARK_CYCLES) {
		ret->kind = CLOCK_CYCLES;
		ret->threshold = mark->cycles.threshold;
		return true;
	}
	if (mark->kind == MARK_SYNC) {
		ret->kind = CLOCK_SYNC;
		return true;
	}
	if (mark->kind == MARK_TRACE_ON)
		ret->kind = CLOCK_RESUMED;
	else if (mark->kind == MARK_GAP && gap_hides_a_stop(mark->reason))
		ret->kind = CLOCK_LOST;
	else
		ret->kind = CLOCK_UNFOLLOWED;
	return window_is_spoilt_by(mark);
}

void stream_clock_deinit(struct stream_clock *clock)
{
	vec_deinit(&clock->windows);
	vec_deinit(&clock->intervals);
	vec_deinit(&clock->waiting);
}

void stream_clock_begin(struct stream_clock *clock, const struct recording *recording,
			const struct trace_source *source, enum trace_clock kind)
{
	*clock = (struct stream_clock){
		.conversion = kind == TRACE_CLOCK_PERF ? &recording->clock : NULL,
		.counts_cycles = source_counts_cycles(source),
		.has_timestamps = source_has_timestamps(source),
		.unattributed_cycles = clock->unattributed_cycles,
		.windows = clock->windows,
		.intervals = clock->intervals,
		.waiting = clock->waiting,
	};
	clock->windows.count = clock->intervals.count = clock->waiting.count = 0;
	clock->open.weighs_instructions = !clock->counts_cycles;
}

/* Makes room for an item in a vector of which those before @first are done with. */
#define queue_reserve(vec, first)                                                     \
	({                                                                            \
		if ((vec)->count == (vec)->capacity && *(first) > (vec)->count / 2) { \
			vec_drop_front(vec, *(first));                                \
			*(first) = 0;                                                 \
		}                                                                     \
		vec_reserve(vec, 1);                                                  \
	})

static bool add_interval(struct stream_clock *clock, struct clock_interval interval)
{
	if (!queue_reserve(&clock->intervals, &clock->first_interval))
		return false;
	clock->intervals.items[clock->intervals.count++] = interval;
	clock->known_index = interval.end_index;
	return true;
}

static bool date_alike(struct stream_clock *clock, uint64_t end_index, uint64_t time)
{
	if (end_index <= clock->known_index)
		return true;
	if (clock->intervals.count > clock->first_interval &&
	    vec_last(&clock->intervals)->end_time == time) {
		clock->known_index = vec_last(&clock->intervals)->end_index = end_index;
		return true;
	}
	return add_interval(clock,
			    (struct clock_interval){ .end_index = end_index, .end_time = time });
}

static rate_t rate_of(uint64_t duration, uint64_t weight)
{
	return weight ? ((rate_t)duration << CLOCK_RATE_FRACTION_BITS) / weight : 0;
}

static uint64_t duration_of(rate_t rate, uint64_t weight)
{
	return (uint64_t)((rate * weight) >> CLOCK_RATE_FRACTION_BITS);
}

/* The two sides of a stop run at the recent pace, and the stop has the rest. */
static bool date_around_stop(struct stream_clock *clock, uint64_t end_index, uint64_t weight,
			     uint64_t time)
{
	uint64_t before = clock->resumed_weight - clock->dated_weight;
	uint64_t after = weight - clock->resumed_weight;
	rate_t most = rate_of(time - clock->time, before + after);
	rate_t usual = rate_of(clock->pace.time + clock->earlier_pace.time,
			       clock->pace.weight + clock->earlier_pace.weight);
	rate_t rate = MIN(usual, most);
	struct clock_interval earlier = { .end_index = clock->resumed_index,
					  .weight = clock->dated_weight,
					  .end_weight = clock->resumed_weight,
					  .time = clock->time,
					  .end_time = clock->time + duration_of(rate, before),
					  .rate = rate };
	struct clock_interval later = { .end_index = end_index,
					.weight = clock->resumed_weight,
					.end_weight = weight,
					.time = time - duration_of(rate, after),
					.end_time = time,
					.rate = rate };

	return add_interval(clock, earlier) && add_interval(clock, later);
}

static bool date_evenly(struct stream_clock *clock, uint64_t end_index, uint64_t weight,
			uint64_t time)
{
	clock->pace.time += time - clock->time;
	clock->pace.weight += weight - clock->dated_weight;
	if (time == clock->time)
		return date_alike(clock, end_index, time);
	return add_interval(clock, (struct clock_interval){ .end_index = end_index,
							    .weight = clock->dated_weight,
							    .end_weight = weight,
							    .time = clock->time,
							    .end_time = time });
}

/* All before @index has its weight. If that is too long since a timestamp, time stands still. */
static bool run_on(struct stream_clock *clock, uint64_t index)
{
	if (!clock->has_timestamps) {
		clock->known_index = index;
		return true;
	}
	clock->gave_up |= index > clock->known_index + UNDATED_MAX_PLACES;
	return !clock->gave_up || date_alike(clock, index, clock->time);
}

static bool take_timestamp(struct stream_clock *clock, uint64_t index, uint64_t weight,
			   uint64_t value)
{
	uint64_t time = clock->conversion ? clock_to_ns(clock->conversion, value) : value;
	bool ok;

	if (clock->gave_up || clock->time == TIME_UNKNOWN || time < clock->time)
		ok = date_alike(clock, index + 1, time);
	else
		ok = (clock->stopped ? date_around_stop : date_evenly)(clock, index + 1, weight,
								       time);
	clock->time = time;
	clock->dated_weight = weight;
	clock->stopped = clock->gave_up = false;
	return ok;
}

/* A timestamp, a sync or a stop in the open window, whose weights are now known. */
static bool take_time_mark(struct stream_clock *clock, const struct clock_mark *mark)
{
	uint64_t index = stream_place_index(mark->place);
	uint64_t weight = clock_window_weight(&clock->open, mark->place);

	if (!run_on(clock, index))
		return false;
	if (mark->kind == CLOCK_TIMESTAMP)
		return take_timestamp(clock, index, weight, mark->value);
	if (mark->kind == CLOCK_SYNC) {
		clock->earlier_pace = clock->pace;
		clock->pace.time = clock->pace.weight = 0;
		return true;
	}
	if (clock->gave_up)
		clock->dated_weight = weight;
	clock->gave_up = false;
	clock->stopped = true;
	clock->resumed_index = index + (mark->kind == CLOCK_LOST);
	clock->resumed_weight = weight;
	return true;
}

static bool take_waiting(struct stream_clock *clock)
{
	bool ok = true;

	vec_for_each(mark, &clock->waiting)
		ok = ok && take_time_mark(clock, mark);
	clock->waiting.count = 0;
	return ok;
}

static bool awaits_cycles(const struct stream_clock *clock)
{
	return clock->counts_cycles && !clock->is_spoilt;
}

static bool spoil(struct stream_clock *clock)
{
	clock->is_spoilt = true;
	return take_waiting(clock);
}

static bool spoil_if_long(struct stream_clock *clock, struct stream_place place)
{
	return !awaits_cycles(clock) ||
	       (place.instructions - clock->open.start.instructions <= WINDOW_MAX_INSTRUCTIONS &&
		place.marks - clock->open.start.marks <= WINDOW_MAX_MARKS) ||
	       spoil(clock);
}

static bool close_window(struct stream_clock *clock, const struct clock_mark *count)
{
	struct mark mark = { .kind = MARK_CYCLES, .cycles = { count->value, count->threshold } };
	struct clock_window *open = &clock->open;
	uint64_t instructions = count->place.instructions - open->start.instructions;
	struct stream_place end = count->place;

	if (!awaits_cycles(clock) || !window_can_spread(&mark, instructions)) {
		clock->unattributed_cycles += count->value;
	} else if (count->value) {
		open->instructions = instructions;
		open->cycles = count->value;
		open->each = window_spread(&mark, instructions, &open->extra);
	}
	if (!clock->counts_cycles)
		return true;
	end.marks++;
	open->end_index = stream_place_index(end);
	if (!take_waiting(clock) || !queue_reserve(&clock->windows, &clock->first_window))
		return false;
	clock->windows.items[clock->windows.count++] = *open;
	*open = (struct clock_window){ .start = end, .weight = clock_window_weight(open, end) };
	clock->is_spoilt = false;
	return true;
}

bool stream_clock_add(struct stream_clock *clock, const struct clock_mark *mark)
{
	if (!spoil_if_long(clock, mark->place))
		return false;
	if (mark->kind == CLOCK_CYCLES)
		return close_window(clock, mark);
	if (mark->kind != CLOCK_TIMESTAMP && mark->kind != CLOCK_SYNC && !spoil(clock))
		return false;
	if (mark->kind == CLOCK_UNFOLLOWED || !clock->has_timestamps)
		return true;
	return awaits_cycles(clock) ? vec_push(&clock->waiting, *mark) :
				      take_time_mark(clock, mark);
}

bool stream_clock_reach(struct stream_clock *clock, struct stream_place place)
{
	return spoil_if_long(clock, place) &&
	       run_on(clock, stream_place_index(awaits_cycles(clock) ? clock->open.start : place));
}

bool stream_clock_end(struct stream_clock *clock, struct stream_place place)
{
	if (!spoil(clock))
		return false;
	clock->gave_up = true;
	return run_on(clock, stream_place_index(place));
}

void stream_clock_forget(struct stream_clock *clock, uint64_t index)
{
	while (clock->first_window < clock->windows.count &&
	       clock->windows.items[clock->first_window].end_index <= index)
		clock->first_window++;
	while (clock->first_interval < clock->intervals.count &&
	       clock->intervals.items[clock->first_interval].end_index <= index)
		clock->first_interval++;
}

void clock_interval_find_rate(struct clock_interval *interval)
{
	interval->rate = rate_of(interval->end_time - interval->time,
				 interval->end_weight - interval->weight);
}

struct clock_reading stream_clock_read(struct stream_clock *clock, uint64_t index)
{
	static const struct clock_interval timeless = { .end_time = TIME_UNKNOWN };
	struct clock_reading reading = { stream_clock_window(clock, index), &timeless };
	struct clock_interval *interval;

	if (!clock->has_timestamps)
		return reading;
	reading.interval = interval = stream_clock_interval(clock, index);
	if (!interval->rate && interval->end_time != interval->time)
		clock_interval_find_rate(interval);
	return reading;
}
