/* libsightline: the crashes in a recording, and what led to each. */
#ifndef SIGHTLINE_CRASH_H
#define SIGHTLINE_CRASH_H

#include "sightline_stacks.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_crashes_options {
	size_t size;
	/* How many crashes to describe, from the first; 0 for all. */
	size_t limit;
	/* How many of the last calls, and of the last lines, to give for each. */
	size_t history_length;
	/* Also say what the other threads or CPUs were doing; with no crash, how each thread ended.
	 */
	bool threads;
};

/* An instruction. What is unknown is NULL or 0. */
struct sl_site {
	enum sl_frame_kind kind;
	const char *dso, *symbol;
	/* "FILE:LINE". */
	const char *srcline;
	uint64_t address;
};

/* A call that was made, or a source line that ran. */
struct sl_step {
	const struct sl_site *site;
	/* For a call, if they are known: the function that it led to. For a line: its text. */
	const char *callee, *source;
	/* How often it came, one after another or in a short loop. */
	uint64_t count;
	/* For a call: whether it returned before the crash. */
	bool returned;
};

struct sl_thread_state {
	/* NULL or SL_UNKNOWN if unknown. */
	const char *comm;
	int32_t pid, tid, cpu;
	/*
	 * How its trace ends: "exited" by its own call; "signalled" just after it sent a signal;
	 * "killed" at any other point; "ended" where the trace does not show how; or "running", if
	 * no exit is recorded. "at_crash" is no end: @stack has only where it was at the time of
	 * the crash.
	 */
	const char *state;
	/* The system call that it was in, such as "futex"; NULL if none, or unknown. */
	const char *syscall;
	/* As in struct sl_crash. */
	const struct sl_site *const *stack;
	size_t depth;
};

struct sl_crash {
	/*
	 * A stable name: "data_fault", "stack_overflow", "stack_smash", "wild_call", "wild_jump",
	 * "instruction_fault", "alignment", "trap", "abort", "signal", "oops" or "panic".
	 */
	const char *kind;
	/* For an oops or a panic that a fault led to: the kind of that fault. Otherwise NULL. */
	const char *cause;
	/* For people: what happened; and why it may be no crash, or NULL. */
	const char *message, *doubt;
	/* NULL or SL_UNKNOWN if unknown. */
	const char *comm;
	int32_t pid, tid, cpu;
	/* A signal handler ran after it. */
	bool ran_handler;
	/* Where a call, a jump or a return went, if no code could run there. */
	bool has_target;
	uint64_t target;
	/* The faulting instruction, disassembled; NULL if unknown. */
	const char *instruction;
	/*
	 * A cursor's position just before the fault's exception, which follows all that the thread
	 * ran. For an abort, that is its last system call's; a panic with no fault has the range in
	 * which panic() begins. The time is on the recording's clock, or 0 if unknown.
	 */
	bool has_position;
	struct sl_position position;
	uint64_t time;
	/*
	 * Innermost first, from the faulting instruction. Of a very deep one, @omitted_frames are
	 * left out in the middle, where the marker "[deeper]" stands.
	 */
	const struct sl_site *const *stack;
	size_t depth;
	uint64_t omitted_frames;
	/* What led to it, oldest first. */
	const struct sl_step *const *calls, *const *lines;
	size_t call_count, line_count;
	/* The other threads of its process; for the kernel, the other CPUs. */
	const struct sl_thread_state *const *others;
	size_t other_count;
};

struct sl_crashes {
	/* In the order in which they happened, as far as the trace tells. */
	const struct sl_crash *const *crashes;
	size_t crash_count;
	/* How many there are, whatever the limit. */
	size_t total_crashes;
	/* Only if there is no crash. */
	const struct sl_thread_state *const *threads;
	size_t thread_count;
	const struct sl_ledger *ledger;
};

/*
 * Follows the stacks through all the trace. Fails with SL_ERROR_INPUT, and the reason, if the
 * recording has none.
 */
SL_API struct sl_error *sl_crashes_create(struct sl_recording *recording,
					  const struct sl_crashes_options *options,
					  struct sl_crashes **ret);
SL_API void sl_crashes_destroy(struct sl_crashes *crashes);

#define SL_CRASH_NOTICE_BYTES 256

/*
 * A quick look, for a heading: writes a few words on a crash to @ret, or else "". It reads about
 * the last @size_bytes of trace, or for 0 very little of it, so it may miss an earlier one. @report
 * may be NULL; its counts show a kernel's crash anywhere, and often that there can be none.
 */
SL_API struct sl_error *sl_crash_notice(struct sl_recording *recording,
					const struct sl_report *report, uint64_t size_bytes,
					char ret[SL_CRASH_NOTICE_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
