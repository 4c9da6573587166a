/*
 * The reader that turns tapes into a tally. It keeps one counter for each path,
 * and expands paths to blocks only when the thread or cpu changes, or at the end.
 * Cycles are shared out as cycle_window.h says.
 */
#ifndef ENGINE_COUNTER_H
#define ENGINE_COUNTER_H

#include "engine/cycle_window.h"
#include "engine/jumps.h"

/* The part of a window that is on earlier tapes, or under another thread. */
struct open_window {
	/* Row indexes, one for each block that ran; then the paths that ran since the last flush.
	 */
	VEC(uint32_t) rows, paths;
	struct cycle_window cycles;
	bool is_listed;
};

/* What a counter remembers of one source between tapes. */
struct counted_source {
	const struct thread *thread;
	struct open_window window;
	struct jump_source jumps;
};

/* In fixed point: cycles for each instruction of a path, and more for its last block. */
struct path_cycles {
	uint64_t each, last;
	/* How often it ran in a window that gave it none. */
	uint64_t untimed;
};

/* Beside a step: the instructions before it on its tape, and how its @each differs from the last.
 */
struct step_cycles {
	uint64_t instructions_before, each_change;
};

struct block_sums {
	uint64_t count, taken, untimed;
	fine_cycles_t cycles;
};

/* All zeros but for the first three is an empty counter. */
struct counter {
	const struct recording *recording;
	unsigned splits;
	struct ledger *ledger;

	struct rows rows;
	struct jumps jumps;
	struct counted_source *sources;

	/* Whose the counts below are. */
	const struct graph *graph;
	const struct thread *thread;
	int32_t cpu;
	/* By path. */
	VEC(uint64_t) counts;
	VEC(struct path_cycles) cycles;
	VEC(uint32_t) counted_paths;
	/* The windows that may have paths. */
	VEC(struct open_window *) open_windows;
	/* Used only while reading a tape. */
	VEC(struct step_cycles) steps;
	/* By block; used only while flushing. */
	VEC(struct block_sums) sums;
	VEC(uint32_t) summed_blocks;
};

/* Those that return a bool return false when memory runs out. */
bool counter_read(struct counter *counter, const struct tape *tape);
/* The source's stream has ended, so its open window will never be closed. */
void counter_end_stream(struct counter *counter, const struct trace_source *source);
/* Moves the counts into the rows, as is due before the graph is emptied and at the end. */
bool counter_flush(struct counter *counter, row_source row_for);
/*
 * Moves @from's counts, which is much cheaper than a flush, if they are of the same paths and
 * owner. Otherwise it leaves them. Neither counter may have a stream under way.
 */
bool counter_absorb(struct counter *counter, struct counter *from);
void counter_deinit(struct counter *counter);

#endif
