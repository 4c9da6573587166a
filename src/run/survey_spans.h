/* What the parts of the survey share. See survey.h for the plan. */
#ifndef RUN_SURVEY_SPANS_H
#define RUN_SURVEY_SPANS_H

#include "run/run.h"
#include "space/internal.h"

/* What a thread did at the end of a span, where that bears on which code it has. */
enum act {
	ACT_NONE,
	ACT_OPEN,
	ACT_READ,
	ACT_WRITE,
	ACT_CLOSE,
	ACT_CLONE,
	ACT_EXECVE,
	ACT_EXIT,
	/* An mmap or an mprotect with PROT_EXEC, or with a protection that the code does not show.
	 */
	ACT_MAP_CODE,
	ACT_MAP,
	ACT_PROTECT_CODE,
	ACT_PROTECT,
	/* A system call whose number the code does not show. */
	ACT_UNKNOWN,
	/* The instruction cache was made to see new code. */
	ACT_FLUSH,
};

/* The trace of one source in one fragment. */
struct survey_stream {
	const struct fragment *fragment;
	const struct trace_source *source;
	uint32_t first_span, end_span;
	bool has_loss, ends_in_loss, is_contested;
};

#define TIMESTAMP_NEVER UINT64_MAX

/* A stretch of one thread's execution, without a gap, a system call or a change of level. */
struct span {
	/* It ran after the one timestamp and before the other: 0 and TIMESTAMP_NEVER if unknown. */
	uint64_t after_timestamp, before_timestamp;
	/* A timestamp between the last start of tracing and the next, or 0. */
	uint64_t run_timestamp;
	/* Of its first instruction, or 0; and where its system call would return to. */
	uint64_t address, return_address;
	/* If @has_doubt: where the survey first failed to follow it. */
	uint64_t position;
	/* How many events may have happened while it ran, and how many loads of its JIT. */
	struct epochs events, jit;
	uint32_t stream, history;
	int32_t tid;
	/* Spans of one chain are of one thread, and ran in the order of their ranks. */
	uint32_t chain, rank;
	uint8_t act;
	/* Tracing started or the thread came onto the CPU; trace was lost just before. */
	bool begins_run : 1, follows_loss : 1;
	/* The thread may have run untraced since the span before it in its chain. */
	bool follows_hole : 1;
	bool in_kernel : 1, ends_in_exception : 1, acts_in_loader : 1;
	/* It has atoms that could not be followed; and some because of rival code. */
	bool has_doubt : 1, is_contested : 1;
};

/* An entry into contested code, with the epochs of its owner that trial decoding leaves. */
struct verdict {
	uint64_t position;
	uint32_t span, history;
	struct epochs epochs;
};

struct survey {
	const struct recording *recording;
	const struct space *space;
	/* In the order of playback. */
	VEC(struct survey_stream) streams;
	VEC(struct span) spans;
	VEC(struct verdict) verdicts;
	/* The indexes of the spans, by rank. */
	uint32_t *ranked;
};

static inline const struct history *survey_history(const struct survey *survey, uint32_t history)
{
	return &survey->space->histories.items[history];
}

static inline struct span *survey_ranked(const struct survey *survey, size_t rank)
{
	return &survey->spans.items[survey->ranked[rank]];
}

static inline struct epochs epochs_meet(struct epochs a, struct epochs b)
{
	return (struct epochs){ MAX(a.first, b.first), MIN(a.last, b.last) };
}

static inline bool epochs_empty(struct epochs epochs)
{
	return epochs.first > epochs.last;
}

/* The epochs that @view has for one of its three histories. */
static inline struct epochs *view_epochs(struct view *view, uint32_t history)
{
	if (history == HISTORY_KERNEL)
		return &view->kernel;
	return history == view->history ? &view->user : &view->jit;
}

/* survey_code.c: reading A64 code. */

#define TRAIL_BLOCKS 8

/* The blocks that ran last, without a break. */
struct trail {
	struct block blocks[TRAIL_BLOCKS];
	unsigned count;
};

/* What the system call that returns to @address did. @trail led to it, if it is not empty. */
enum act survey_call_at(const struct space *space, const struct view *view, uint64_t address,
			const struct trail *trail, bool *in_loader_ret);
bool survey_is_flush(const struct block *block);
/* Whether @address is where a program or a new thread begins. */
bool survey_is_birth(const struct space *space, const struct view *view, uint64_t address);
/* Whether the name is that of a dynamic linker. */
bool survey_is_loader(const char *name);

/* survey_collect.c: fills the streams and the spans, with what timestamps and record order say. */
struct sl_error *survey_collect(struct survey *survey, const struct run_options *options);

/* survey_order.c. Each gives false when memory runs out. */

/* Puts the spans into chains. */
bool survey_chain(struct survey *survey);
/* Passes what is known of each span on to those that ran before and after it. */
bool survey_spread(struct survey *survey);

/* survey_pair.c: narrows spans by pairing their acts with changes. False when memory runs out. */
bool survey_pair(struct survey *survey);

/* survey_trial.c: fills the verdicts, in the order of playback. */
struct sl_error *survey_try(struct survey *survey, const struct run_options *options);

/* survey.c */
struct view survey_view(const struct survey *survey, const struct span *span);

#endif
