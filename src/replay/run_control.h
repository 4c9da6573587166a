/*
 * Where a replay stands, and where it stops next.
 *
 * It stands at a cut in the order of all instructions. Each thread is about to run its first one
 * after the cut, or if it has none, is at its last. So threads agree on the time, as in a program
 * that a debugger has stopped.
 */
#ifndef REPLAY_RUN_CONTROL_H
#define REPLAY_RUN_CONTROL_H

#include "replay/images.h"

struct crash_stop {
	uint64_t moment;
	uint32_t thread_id;
	const char *message;
};

/* Zero all but the first. */
struct run_control {
	struct images *images;
	uint64_t cut;
	/* In the order of their moments. */
	VEC(struct crash_stop) crashes;
	/* Ascending. */
	VEC(uint64_t) breakpoints;
	bool passes_gaps;
	/* Where a gap or a crash was last told of, if the replay is still there; or NO_MOMENT. */
	uint64_t told;
};

struct motion {
	bool backwards;
	/* The thread that steps, or that alone runs on; and for @runs_all, the one gdb looks at. */
	uint32_t thread_id;
	bool steps, runs_all;
	/* A step goes on within these. */
	uint64_t range_start, range_end;
	/* Going backwards, it may stop at the cut too. */
	bool starts_at_cut;
};

enum stop_kind {
	STOP_STEPPED,
	STOP_BREAKPOINT,
	/* Just after a gap; just before one, having stepped back over it. */
	STOP_AFTER_GAP,
	STOP_BEFORE_GAP,
	STOP_CRASH,
	/* A frame that stands for no code has been left, where gdb waits for a return to it. */
	STOP_RETURNED,
	/* Only because the code is displaced. */
	STOP_DISPLACED,
	STOP_BEGINNING,
	STOP_END,
};

struct stop {
	enum stop_kind kind;
	uint64_t moment;
	struct row row;
	/* What is missing there, if anything. */
	struct hole hole;
	const struct crash_stop *crash;
};

void run_control_deinit(struct run_control *control);
/* False when memory runs out. */
bool run_control_set_breakpoint(struct run_control *control, uint64_t address, bool is_set);
/* Where a thread is; NO_MOMENT if there is no such thread. */
struct sl_error *run_control_locate(struct run_control *control, uint32_t thread_id, uint64_t *ret);
/* The thread exists. After an error, the replay stands where it did. */
struct sl_error *run_control_move(struct run_control *control, const struct motion *motion,
				  struct stop *ret);

#endif
