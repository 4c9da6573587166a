/* What the parts of the resolution share. See resolution.h for the plan. */
#ifndef VERSIONS_SPANS_H
#define VERSIONS_SPANS_H

#include "base/threads.h"
#include "engine/worker.h"
#include "space/internal.h"
#include "versions/resolution.h"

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
struct resolution_stream {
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
	/* If @has_doubt: where the resolution first failed to follow it. */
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
struct trial_result {
	uint64_t position;
	uint32_t span, history;
	struct epochs epochs;
};

/* What the records say, in the forms that every resolution of a recording looks up. */
struct record_index {
	/* For each event, the latest time so far; NULL unless all have times that convert. */
	uint64_t *event_times_ns;
	/* Likewise for the loads of each jitdump that counts as the trace does, by history. */
	VEC(uint64_t *) load_timestamps;
	/* From a tid and EVENT_FORK or EVENT_EXIT to the events done by then; 0 if it has several.
	 */
	struct map lifetimes;
	/* NULL until a pairing needs them. */
	struct loads *loads;
	uint64_t trace_bytes;
};

/* The evidence from some fragments. */
struct version_resolution {
	const struct recording *recording;
	const struct space *space;
	struct record_index *index;
	/* By fragment, then source. */
	VEC(struct resolution_stream) streams;
	VEC(struct span) spans;
	VEC(struct trial_result) results;
	/* The indexes of the spans, by rank. */
	uint32_t *ranked;
};

static inline const struct history *resolution_history(const struct version_resolution *resolution,
						       uint32_t history)
{
	return &resolution->space->histories.items[history];
}

static inline struct span *resolution_ranked(const struct version_resolution *resolution,
					     size_t rank)
{
	return &resolution->spans.items[resolution->ranked[rank]];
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

/* scout.c */

struct scout {
	struct run_options options;
	struct worker worker;
	struct work_counts work;
	/* What collect.c knows of each path in the worker's graph. */
	VEC(uint8_t) path_kinds;
};

struct sl_error *scout_create(const struct run_options *options, struct scout **ret);
/* As worker_begin() and worker_advance(), for all sources of a fragment. */
void scout_begin(struct scout *scout, uint32_t fragment, const struct version_map *version_map);
struct sl_error *scout_advance(struct scout *scout);

/* A scout for each thread. The first is lent, and is given the work counts of all. */
struct crew {
	struct scout *scouts[THREADS_MAX];
	unsigned count;
};

typedef struct sl_error *(*crew_task)(void *context, struct scout *scout, size_t index);

/* Sizes the crew for so much trace. crew_deinit() is due even on failure. */
struct sl_error *crew_init(struct crew *crew, struct scout *leader, uint64_t trace_bytes,
			   size_t fragment_count);
void crew_deinit(struct crew *crew);
/* Calls @task for each index below @count, in no particular order. */
struct sl_error *crew_run(const struct crew *crew, size_t count, crew_task task, void *context);

/* code.c: reading A64 code. */

#define TRAIL_BLOCKS 8

/* The blocks that ran last, without a break. */
struct trail {
	struct block blocks[TRAIL_BLOCKS];
	unsigned count;
};

/* What the system call that returns to @address did. @trail led to it, if it is not empty. */
enum act resolution_call_at(const struct space *space, const struct view *view, uint64_t address,
			    const struct trail *trail, bool *in_loader_ret);
bool resolution_is_flush(const struct block *block);
/* Whether @address is where a program or a new thread begins. */
bool resolution_is_birth(const struct space *space, const struct view *view, uint64_t address);
/* Whether the name is that of a dynamic linker. */
bool resolution_is_loader(const char *name);

/* collect.c */

/* Fills the times of @resolution's index. False when memory runs out. */
bool resolution_index_times(const struct version_resolution *resolution);
/* Adds a fragment's streams and spans, with what timestamps and record order say. */
struct sl_error *resolution_collect(struct version_resolution *resolution, struct scout *scout,
				    uint32_t fragment);
/* Adds the streams and spans of @other. False when memory runs out. */
bool resolution_append(struct version_resolution *resolution,
		       const struct version_resolution *other);

/* order.c. Each gives false when memory runs out. */

/* Fills the lifetimes of @resolution's index. */
bool resolution_index_lifetimes(const struct version_resolution *resolution);
/* Puts the spans into chains. */
bool resolution_chain(struct version_resolution *resolution);
/* Passes what is known of each span on to those that ran before and after it. */
bool resolution_spread(struct version_resolution *resolution);

/* pair.c: narrows spans by pairing their acts with changes. False when memory runs out. */
bool resolution_pair(struct version_resolution *resolution);
void resolution_destroy_loads(struct loads *loads);

/* trial.c */

/* A fragment's streams in a resolution, and its version map. */
struct contest {
	uint32_t fragment, first_stream, end_stream;
	struct version_map *version_map;
};

/* Fills the trial results of @contests, which are in the order of their streams. */
struct sl_error *resolution_try(struct version_resolution *resolution, const struct crew *crew,
				const struct contest *contests, size_t count);

/* rounds.c */

/* Makes a fragment's version map, unless it is made. */
struct sl_error *resolution_settle(struct scout *scout, uint32_t fragment,
				   const struct version_map **ret);

/* resolution.c */

struct view resolution_view(const struct version_resolution *resolution, const struct span *span);
/*
 * Writes the contest's version map afresh, from spans and trial results. False when memory runs
 * out.
 */
bool resolution_fill_version_map(const struct version_resolution *resolution,
				 const struct contest *contest);
/* Frees the evidence, and leaves @resolution empty. */
void resolution_clear(struct version_resolution *resolution);

#endif
