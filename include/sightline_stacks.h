/* libsightline: call stacks, followed through the trace. */
#ifndef SIGHTLINE_STACKS_H
#define SIGHTLINE_STACKS_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

enum sl_frame_kind {
	SL_FRAME_FUNCTION,
	/* A function that the compiler put inside its caller. Its calls cannot be counted. */
	SL_FRAME_INLINED,
	/* No code, but a name in brackets for what lies between two frames, such as "[signal]". */
	SL_FRAME_MARKER,
};

/* ---- The call graph ---- */

/* What the length of a call is measured in. */
enum sl_measure {
	SL_MEASURE_NONE,
	/* Cycles if they were traced, or else instructions. */
	SL_MEASURE_AUTO,
	SL_MEASURE_INSTRUCTIONS,
	SL_MEASURE_CYCLES,
	/* On the recording's clock. Only this includes what was not traced, such as waiting. */
	SL_MEASURE_TIME,
};

struct sl_stacks_options {
	size_t size;
	/* SL_KEY_COMM, SL_KEY_PID and SL_KEY_TID keep stacks apart. Dso and symbol always do. */
	const enum sl_key *keys;
	size_t key_count;
	/* A filter on code passes the stacks that go through it. None may be on source lines. */
	const struct sl_filter *filter;
	/* As in struct sl_report_options. */
	const char *time;
	bool inlined;
	/* Measuring each call takes longer; in SL_MEASURE_TIME, many times as long. */
	enum sl_measure durations;
	/*
	 * Memory then does not grow with the number of distinct stacks. The result lists no frames,
	 * and only the functions that the filter passes. A slowest frame and its callers are there
	 * for their names alone.
	 */
	bool functions_only;
	/* As in struct sl_report_options. Only the costs are left out, not the frames above them.
	 */
	bool irqs_off;
	/* Each entry to the kernel starts a stack of its own. Not with @functions_only. */
	bool from_entry;
	const char *contexts;
};

struct sl_costs {
	uint64_t calls;
	/* In the function itself. */
	uint64_t instructions, cycles;
	/* With all that it called. Recursion counts once. */
	uint64_t total_instructions, total_cycles;
};

/* Of the calls that were seen from start to end, which is when the caller has control again. */
struct sl_durations {
	uint64_t count;
	/* The percentiles are exact below 128, and otherwise at most 1/64 too low. */
	uint64_t min, median, p90, p99, max;
	/* The first of the slowest: who made it, when (0 if unknown), and its stack, or NULL. */
	int32_t slowest_tid;
	uint64_t slowest_time;
	const struct sl_frame *slowest_frame;
};

/* A key that is unknown, or was not asked for, is NULL or SL_UNKNOWN. */
struct sl_stack_function {
	/* Its place in the list. */
	uint32_t index;
	enum sl_frame_kind kind;
	const char *comm, *dso, *symbol;
	int32_t pid, tid;
	/* False if the filter on code does not pass it, so it only shares a stack with one. */
	bool chosen;
	const struct sl_costs *costs;
	/* NULL unless they were asked for and it has any. */
	const struct sl_durations *durations;
};

/* One distinct stack: a function, and the frames that led to it. */
struct sl_frame {
	const struct sl_stack_function *function;
	/* NULL at depth 0. */
	const struct sl_frame *caller;
	uint32_t depth;
	const struct sl_costs *costs;
};

struct sl_stacks {
	/* By total cycles, then total instructions, largest first. */
	const struct sl_stack_function *const *functions;
	size_t function_count;
	/* Each is followed by all that it called, in the same order. */
	const struct sl_frame *const *frames;
	size_t frame_count;
	/* That of the durations; never SL_MEASURE_AUTO. */
	enum sl_measure measure;
	/* How often a thread's stack was lost, so that it starts again from a "[gap]". */
	uint64_t lost_stacks;
	/* How often a longjmp or a throw could have gone to several frames: the innermost won. */
	uint64_t guessed_unwinds;
	/* Of the whole recording, whatever the filter. */
	const struct sl_ledger *ledger;
};

/* Fails with SL_ERROR_INPUT, and the reason, if the recording has no trace. */
SL_API struct sl_error *sl_stacks_create(struct sl_recording *recording,
					 const struct sl_stacks_options *options,
					 struct sl_stacks **ret);
SL_API void sl_stacks_destroy(struct sl_stacks *stacks);

/* ---- Calls, in order ---- */

enum sl_call_type {
	/* These open a frame. */
	SL_CALL_ENTER,
	/* Its start was not seen: the trace began in it, or came back to it. */
	SL_CALL_FOUND,
	/* These close the innermost one. */
	SL_CALL_RETURN,
	/* It jumped to another function, which takes its place. */
	SL_CALL_TAIL,
	/* A longjmp, a throw or the end of an exception took it away. */
	SL_CALL_UNWOUND,
	/* Its end was not seen: trace was lost, or the thread's trace ended. */
	SL_CALL_CUT,
};

struct sl_call {
	enum sl_call_type type;
	enum sl_frame_kind kind;
	const char *comm, *dso, *symbol;
	int32_t pid, tid, cpu;
	/* Tells stacks apart, even those of unknown threads. Dense from 0. */
	uint32_t stack;
	/* How many frames are open below it. */
	uint32_t depth;
	/* On the recording's clock, or 0 if unknown. */
	uint64_t time;
	/* When it closes: all that the thread ran in it, and how long it was open. */
	uint64_t instructions, cycles, duration;
};

struct sl_calls_options {
	size_t size;
	/* A filter on code passes the calls of that code, and all within them. */
	const struct sl_filter *filter;
	const char *time;
	/* Returns false to stop. @call lasts until it returns, and its names until the last has. */
	bool (*visit)(void *context, const struct sl_call *call);
	void *context;
};

/*
 * Visits the opening and the closing of every frame, in each thread's order. The
 * result, for sl_stacks_destroy(), has no functions and no frames, and no ledger
 * if the visitor stopped.
 */
SL_API struct sl_error *sl_visit_calls(struct sl_recording *recording,
				       const struct sl_calls_options *options,
				       struct sl_stacks **ret);

#ifdef __cplusplus
}
#endif

#endif
