/*
 * The time of any place in a stream, worked out only for the places that are asked about.
 *
 * A timestamp dates the end of the block before it, and the time between two is shared out by
 * weight: cycles, or instructions where those are not counted. A window whose cycles cannot be
 * shared out weighs one for each block. Where tracing stopped between two timestamps, what ran
 * before the stop follows the earlier, and what ran after it leads up to the later. Both go at the
 * pace of the trace since the last sync but one, so that a reader that starts near by finds the
 * same.
 *
 * The clock sees only marks, each with its place, so it costs nothing for a step or a block.
 */
#ifndef ENGINE_STREAM_CLOCK_H
#define ENGINE_STREAM_CLOCK_H

#include "engine/rows.h"

#define TIME_UNKNOWN 0
#define CLOCK_RATE_FRACTION_BITS 32
/* How long to wait for a timestamp: more than lies between two syncs at the usual period. */
#define UNDATED_MAX_PLACES ((uint64_t)1 << 17)

/* What a recording's times are. */
enum trace_clock {
	/* It has no timestamps: every time is TIME_UNKNOWN. */
	TRACE_CLOCK_NONE,
	/* Ticks of the trace's own counter: they give order, but no unit. */
	TRACE_CLOCK_TICKS,
	/* Nanoseconds of perf's clock, as in the recording's other records. */
	TRACE_CLOCK_PERF,
};

/* @why_ret, which may be NULL, says what keeps it from being perf's clock; or NULL. */
enum trace_clock trace_clock_of(const struct recording *recording, const char **why_ret);

/* The start of a block or of a mark, given by how much of the stream comes before it. */
struct stream_place {
	uint64_t instructions, blocks, marks;
};

static inline uint64_t stream_place_index(struct stream_place place)
{
	return place.blocks + place.marks;
}

/* Moves @place past the steps of @slice. */
static inline void stream_place_add_slice(struct stream_place *place, const struct tape *tape,
					  struct tape_slice slice)
{
	uint64_t instructions = 0, blocks = 0;

	for (size_t i = slice.first; i < slice.end; i++) {
		instructions += tape->graph->path_instructions.items[tape->steps.items[i].path];
		blocks += tape->graph->paths.items[tape->steps.items[i].path].edge_count;
	}
	place->instructions += instructions;
	place->blocks += blocks;
}

enum clock_mark_kind {
	CLOCK_TIMESTAMP,
	CLOCK_CYCLES,
	CLOCK_SYNC,
	/* Tracing may have stopped for a time: before the mark; after it. */
	CLOCK_RESUMED,
	CLOCK_LOST,
	/* Tracing went on, through code that could not be followed. */
	CLOCK_UNFOLLOWED,
};

/* All that the clock needs of a mark. A part can keep these for a clock that runs at the join. */
struct clock_mark {
	struct stream_place place;
	uint64_t value;
	uint32_t threshold;
	enum clock_mark_kind kind;
};

/* False if the clock has no use for @mark. */
bool clock_mark_of(const struct mark *mark, struct stream_place place, struct clock_mark *ret);

/* What ran from @start up to and including a cycle count. */
struct clock_window {
	struct stream_place start;
	uint64_t end_index, weight;
	/* Unless @instructions is 0: its cycles, as window_spread() shares them out. */
	uint64_t instructions, cycles, each, extra;
	/* The stream has no cycle counts, and is all one window. */
	bool weighs_instructions;
};

/* Of all the stream before @place, which is in @window. */
static inline uint64_t clock_window_weight(const struct clock_window *window,
					   struct stream_place place)
{
	uint64_t done = place.instructions - window->start.instructions;
	uint64_t half = (uint64_t)1 << (CYCLE_FRACTION_BITS - 1);

	if (window->weighs_instructions)
		return done;
	if (!window->instructions)
		return window->weight + place.blocks - window->start.blocks;
	if (done == window->instructions)
		return window->weight + window->cycles;
	return window->weight + ((half + window->each * done) >> CYCLE_FRACTION_BITS);
}

/* Places before @end_index, over which time is a straight line. */
struct clock_interval {
	uint64_t end_index, weight, end_weight, time, end_time;
	/* Time for each unit of weight, in fixed point; 0 until it is needed. */
	unsigned __int128 rate;
};

static inline uint64_t clock_interval_time(const struct clock_interval *interval, uint64_t weight)
{
	if (weight >= interval->end_weight)
		return interval->end_time;
	return interval->time + (uint64_t)((interval->rate * (weight - interval->weight)) >>
					   CLOCK_RATE_FRACTION_BITS);
}

/* All zeros is one with no stream. */
struct stream_clock {
	/* NULL leaves timestamps as they are. */
	const struct clock_conversion *conversion;
	bool counts_cycles, has_timestamps;
	/* Places with a lower index have their cycles and their time. */
	uint64_t known_index;
	/* Over all its streams. */
	uint64_t unattributed_cycles;

	/* The rest is private. The queues start at @first_window and @first_interval. */
	VEC(struct clock_window) windows;
	VEC(struct clock_interval) intervals;
	size_t first_window, first_interval;
	/* The open window, and the timestamps and stops that wait for it to close. */
	struct clock_window open;
	bool is_spoilt;
	VEC(struct clock_mark) waiting;
	/* The last timestamp, the weight of what is dated, and any stop since. */
	uint64_t time, dated_weight, resumed_index, resumed_weight;
	bool stopped, gave_up;
	/* Sums over the intervals with no stop in them: since the last sync, and since the one
	 * before. */
	struct {
		uint64_t time, weight;
	} pace, earlier_pace;
};

void stream_clock_deinit(struct stream_clock *clock);
/* Forgets the last stream. @kind is what trace_clock_of() gives. */
void stream_clock_begin(struct stream_clock *clock, const struct recording *recording,
			const struct trace_source *source, enum trace_clock kind);

/* These take the stream in order, and return false when memory runs out. */
bool stream_clock_add(struct stream_clock *clock, const struct clock_mark *mark);
/* All before @place has been added. Due now and then, so that nothing waits without end. */
bool stream_clock_reach(struct stream_clock *clock, struct stream_place place);
bool stream_clock_end(struct stream_clock *clock, struct stream_place place);

/*
 * What stream_clock_add() comes to for a timestamp that does not go back, with no cycle counts and
 * nothing odd since the last one: dense trace has little else. False, with nothing done, otherwise.
 */
static inline bool stream_clock_add_plain(struct stream_clock *clock, struct stream_place place,
					  uint64_t timestamp)
{
	uint64_t index = stream_place_index(place), weight = place.instructions;
	uint64_t time = clock->conversion ? clock_to_ns(clock->conversion, timestamp) : timestamp;

	if ((clock->counts_cycles | clock->stopped | clock->gave_up) || !timestamp ||
	    clock->time == TIME_UNKNOWN || time < clock->time ||
	    index > clock->known_index + UNDATED_MAX_PLACES ||
	    clock->intervals.count == clock->intervals.capacity)
		return false;
	/* With no time between the two, it is a line like any other, and that spares a branch. */
	clock->intervals.items[clock->intervals.count++] =
		(struct clock_interval){ index + 1, clock->dated_weight, weight, clock->time, time,
					 0 };
	clock->pace.time += time - clock->time;
	clock->pace.weight += weight - clock->dated_weight;
	clock->known_index = index + 1;
	clock->time = time;
	clock->dated_weight = weight;
	return true;
}

static inline bool stream_clock_knows(const struct stream_clock *clock, struct stream_place place)
{
	return stream_place_index(place) < clock->known_index;
}

/* Of the last timestamp so far. All that follows it in an ended stream has that time. */
static inline uint64_t stream_clock_last_time(const struct stream_clock *clock)
{
	return clock->time;
}

/* No place with an index below this will be asked about. It keeps the clock small. */
void stream_clock_forget(struct stream_clock *clock, uint64_t index);

/* What holds from a place up to the next mark. It lasts until the next call for the clock. */
struct clock_reading {
	const struct clock_window *window;
	const struct clock_interval *interval;
};

/* The rest are for a place that it knows, and forget all before that. */

static inline const struct clock_window *stream_clock_window(struct stream_clock *clock,
							     uint64_t index)
{
	for (; clock->first_window < clock->windows.count; clock->first_window++)
		if (clock->windows.items[clock->first_window].end_index > index)
			return &clock->windows.items[clock->first_window];
	return &clock->open;
}

/* Only if it has timestamps. The interval may still lack its rate. */
static inline struct clock_interval *stream_clock_interval(struct stream_clock *clock,
							   uint64_t index)
{
	while (clock->intervals.items[clock->first_interval].end_index <= index)
		clock->first_interval++;
	return &clock->intervals.items[clock->first_interval];
}

void clock_interval_find_rate(struct clock_interval *interval);

struct clock_reading stream_clock_read(struct stream_clock *clock, uint64_t index);

static inline uint64_t stream_clock_time(struct stream_clock *clock, struct stream_place place)
{
	struct clock_reading reading = stream_clock_read(clock, stream_place_index(place));

	return clock_interval_time(reading.interval, clock_window_weight(reading.window, place));
}

#endif
