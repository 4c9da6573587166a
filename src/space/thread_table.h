/* Which thread had a tid, and under which name, as the recording's events went by. */
#ifndef SPACE_THREAD_TABLE_H
#define SPACE_THREAD_TABLE_H

#include "space/space.h"

/* The history of the unknown thread, in which nothing is ever mapped. */
#define HISTORY_UNKNOWN 1

/* A stretch of events during which a tid is one thread. */
struct tid_span {
	struct thread *thread;
	/* It begins once this many events have happened. */
	uint32_t events_done;
	/* Likewise for the exit; UINT32_MAX if there is none. */
	uint32_t exited;
	/* Shared by all tid spans from one fork to the next. */
	uint32_t life;
};

struct tid_history {
	VEC(struct tid_span) spans;
};

/* All zeros is an empty one. */
struct thread_table {
	struct map by_tid;
	VEC(struct tid_history) tids;
	/* From a life and the hash of a name to an index into @threads. */
	struct map by_name;
	/* From a pid to the index of the thread that stands for any of its. */
	struct map by_process;
	VEC(struct thread *) threads;
	uint32_t life_count;
	struct arena arena;
};

/* Those that return bool give false when memory runs out. */
bool thread_table_init(struct thread_table *thread_table);
void thread_table_deinit(struct thread_table *thread_table);

/* Notes that @tid exists, in the process @pid that has @history. */
bool thread_table_meet(struct thread_table *thread_table, int32_t pid, int32_t tid,
		       uint32_t history, uint32_t events_done);
bool thread_table_apply(struct thread_table *thread_table, const struct event *event,
			uint32_t history, uint32_t events_done);

/* Makes the thread that stands for any of the process's. */
bool thread_table_meet_process(struct thread_table *thread_table, int32_t pid, uint32_t history);

const struct thread *thread_table_process(const struct thread_table *thread_table, int32_t pid);
bool thread_table_know(const struct thread_table *thread_table, int32_t tid);
const struct thread *thread_table_find(const struct thread_table *thread_table,
				       const struct fragment *fragment, int32_t tid);

#endif
