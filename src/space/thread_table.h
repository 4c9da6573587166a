/* Which thread had a tid, and under which name, as the recording's events went by. */
#ifndef SPACE_THREAD_TABLE_H
#define SPACE_THREAD_TABLE_H

#include "space/space.h"

/* The history of the unknown thread, in which nothing is ever mapped. */
#define HISTORY_UNKNOWN 1

/* A stretch of events during which a tid is one thread. */
struct tenure {
	struct thread *thread;
	/* It begins once this many events have happened. */
	uint32_t events_done;
	/* Likewise for the exit; UINT32_MAX if there is none. */
	uint32_t exited;
	/* Shared by all tenures from one fork to the next. */
	uint32_t life;
};

struct tid_tenures {
	VEC(struct tenure) tenures;
};

/* All zeros is an empty one. */
struct lives {
	struct map by_tid;
	VEC(struct tid_tenures) tids;
	/* From a life and the hash of a name to an index into @threads. */
	struct map by_name;
	VEC(struct thread *) threads;
	uint32_t life_count;
	struct arena arena;
};

/* Those that return bool give false when memory runs out. */
bool lives_init(struct lives *lives);
void lives_deinit(struct lives *lives);

/* Notes that @tid exists, in the process @pid that has @history. */
bool lives_meet(struct lives *lives, int32_t pid, int32_t tid, uint32_t history,
		uint32_t events_done);
bool lives_apply(struct lives *lives, const struct event *event, uint32_t history,
		 uint32_t events_done);

bool lives_know(const struct lives *lives, int32_t tid);
const struct thread *lives_find(const struct lives *lives, const struct fragment *fragment,
				int32_t tid);

#endif
