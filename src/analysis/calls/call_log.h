/*
 * Every call of one function, and what it takes to find each in the trace again.
 *
 * A call is a range of the instructions that its thread has run. A thread's turns on CPUs say where
 * those lie in the streams, and the syncs where a decoder can start near them.
 */
#ifndef ANALYSIS_CALLS_CALL_LOG_H
#define ANALYSIS_CALLS_CALL_LOG_H

#include "analysis/stacks/stacks.h"
#include "engine/narrowing.h"
#include "engine/stream_clock.h"

/* At 56 bytes each. */
#define CALL_LOG_MAX_CALLS ((size_t)1 << 27)

/* How far a thread has come. */
struct thread_progress {
	uint64_t instructions, cycles, time;
};

struct logged_call {
	struct thread_progress start, length;
	/* An index into the threads. */
	uint32_t thread;
	/* Its end was seen; the question is about it. */
	bool is_whole, passes;
};

/* What a thread ran in one stream with no other between. It lasts until the thread's next. */
struct turn {
	struct thread_progress start;
	struct stream_point point;
	uint64_t end_time;
};

struct unended_call {
	uint32_t call, depth;
};

struct logged_thread {
	const struct thread *thread;
	uint32_t index;
	struct thread_progress now;
	VEC(struct turn) turns;
	VEC(struct unended_call) unended;
};

/* All zeros is empty. Once it has failed, it takes no more calls. */
struct call_log {
	/* Those of each thread are in the order of their starts. */
	VEC(struct logged_call) calls;
	/* Beside the threads of the stacks. */
	VEC(struct logged_thread) threads;
	VEC(struct known_sync) syncs;
	/* Calls whose start was not seen. */
	uint64_t unseen_count;
	bool failed;
};

void call_log_deinit(struct call_log *log);
/* Cuts the calls that have not ended, and says whether anything has failed. */
struct sl_error *call_log_finish(struct call_log *log);

/* It lasts until the next call for another thread. NULL when memory runs out. */
struct logged_thread *call_log_thread(struct call_log *log, const struct thread_stack *stack);
/* The thread is about to run at @point; it has run so much, up to @length.time. */
bool logged_thread_arrive(struct logged_thread *thread, struct stream_point point, uint64_t time);
void logged_thread_advance(struct logged_thread *thread, struct thread_progress length);

/* It lasts until the next call of this. NULL on failure. */
struct logged_call *call_log_add(struct call_log *log, const struct logged_thread *thread,
				 struct thread_progress start, bool passes);
/* As call_log_add(), for a call that stays among the thread's unended ones. */
void call_log_open(struct call_log *log, struct logged_thread *thread, struct thread_progress start,
		   bool passes, uint32_t depth);
void logged_call_end(struct logged_call *call, struct thread_progress end);
/* Ends the innermost unended call. */
void call_log_close(struct call_log *log, struct logged_thread *thread, struct thread_progress end);
/* The ends of the thread's calls from @depth on will not be seen. */
void call_log_cut(struct call_log *log, struct logged_thread *thread, uint32_t depth);

static inline struct stream_point stream_point_of(const struct recording *recording,
						  const struct fragment *fragment,
						  const struct trace_source *source,
						  uint64_t instructions)
{
	return (struct stream_point){ (uint32_t)(fragment - recording->fragments.items),
				      (uint32_t)(source - recording->sources.items), instructions };
}

static inline uint64_t logged_call_value(const struct logged_call *call, enum sl_measure measure)
{
	if (measure == SL_MEASURE_TIME)
		return call->length.time;
	return measure == SL_MEASURE_CYCLES ? call->length.cycles : call->length.instructions;
}

/* Whether the first instruction of @call is in one of the stretches. */
bool call_log_starts_within(const struct call_log *log, const struct logged_call *call,
			    const struct narrowing *narrowing);
/*
 * Fills the empty @ret with the stretches of some calls, of which none overlaps another. A
 * stretch's owner is an index into @calls. The caller deinitialises @ret even on failure.
 */
struct sl_error *call_log_narrow(const struct call_log *log, const struct run_options *run,
				 const size_t *calls, size_t count, struct narrowing *ret);

#endif
