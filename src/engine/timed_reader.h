/*
 * A recording in order, block by block, each with its cycles and its time.
 *
 * Cycles follow the rule in counter.h. A timestamp dates the end of the block
 * before it, and the time between two is shared out by cycles, or by instructions
 * where those are not counted. Where tracing stopped between two, what ran before
 * the stop follows the earlier, and what ran after it leads up to the later.
 */
#ifndef ENGINE_TIMED_READER_H
#define ENGINE_TIMED_READER_H

#include "engine/run.h"

#define TIME_UNKNOWN 0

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

/* One run of a block, or one mark. */
struct moment {
	/* An EDGE() into the passage's blocks; 0 for a mark. */
	uint32_t edge;
	/* Rounded so that each window keeps its total. */
	uint32_t cycles;
	union {
		/* Of the block's first instruction. */
		uint64_t address;
		/* An index into the passage's marks. */
		uint64_t mark;
	};
	/* When the block began. */
	uint64_t time;
	/* With CYCLE_FRACTION_BITS of fraction. Sums of these are exactly a tally's. */
	uint64_t fine_cycles;
	/* Of those, each instruction's even share. The rest is the last instruction's. */
	uint64_t fine_each;
};

/*
 * Consecutive moments of one stream, which is what one source has in one
 * fragment. Streams of different sources may interleave, so keep state by source.
 */
struct passage {
	const struct trace_source *source;
	const struct fragment *fragment;
	/* It is the first, or the last, of its stream. Only a last one can be empty. */
	bool starts, ends;
	const struct moment *moments;
	size_t count;
	/* Their @at means nothing here. */
	const struct mark *marks;
	/* Dense from 1, and an index means the same block for the whole replay. */
	const struct block *blocks;
	size_t block_count;
};

/* NULL if @moment is a block. */
static inline const struct mark *moment_mark(const struct passage *passage,
					     const struct moment *moment)
{
	return moment->edge ? NULL : &passage->marks[moment->mark];
}

static inline const struct block *moment_block(const struct passage *passage,
					       const struct moment *moment)
{
	return &passage->blocks[EDGE_BLOCK(moment->edge)];
}

enum replay_order {
	/* As playback_next() gives the tapes. */
	REPLAY_BY_FRAGMENT,
	/* Sources merged by time. Without timestamps it is the same as by fragment. */
	REPLAY_BY_TIME,
};

struct replay;

struct sl_error *replay_create(const struct run_options *options, enum replay_order order,
			       struct replay **ret);
void replay_destroy(struct replay *replay);
/* @ret is NULL at the end. The passage, and all it points to, lasts until the next call. */
struct sl_error *replay_next(struct replay *replay, const struct passage **ret);
/* For when replay_next() has given NULL. The caller deinitialises @ret even on failure. */
struct sl_error *replay_ledger(const struct replay *replay, struct ledger *ret);

#endif
