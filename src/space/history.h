/* The changes to one address space, and what they leave at an address. */
#ifndef SPACE_HISTORY_H
#define SPACE_HISTORY_H

#include "code/jit.h"
#include "space/interval_index.h"
#include "space/space.h"

enum change_kind {
	/* Executable code from a file, or the kernel's. */
	CHANGE_FILE,
	/* Code written into memory. An anonymous or data mapping over it leaves it there. */
	CHANGE_WRITE,
	/* Executable memory whose content is not recorded. */
	CHANGE_ANONYMOUS,
	/* Memory that cannot be executed. */
	CHANGE_DATA,
	CHANGE_UNMAP,
	/* These two replace the whole address space. */
	CHANGE_EXEC,
	CHANGE_FORK,
};

struct change {
	enum change_kind kind;
	/* It has happened once this many of the recording's events have, and may have once so many.
	 */
	uint32_t events_done, events_maybe;
	/* The event that announced it. */
	const struct event *event;
	struct address_range extent;
	union {
		struct {
			struct code *code;
			uint64_t bias;
		};
		/* For CHANGE_FORK: what the child starts with. */
		struct {
			uint32_t history;
			/* More than one only in the history of a JIT. */
			struct epochs epochs;
		} parent;
	};
};

/* A pid keeps its history when it is used again, since a fragment may span both lives. */
struct history {
	/* Change N begins epoch N + 1. */
	VEC(struct change) changes;
	/* The epochs that an exec or a fork begins, and those that a fork begins. */
	VEC(uint32_t) resets, forks;
	/* Of the forks, those that start with something else than the one before. */
	VEC(uint32_t) novel_forks;
	/* Files and writes; anonymous memory; data and unmapped memory. */
	struct interval_index code, anonymous, holes;
	bool has_unmaps;
	/* Behind how many forks a search may have to look, after the last change. */
	uint32_t fork_depth;
	/* In the history of a JIT: the newest dump, and the epoch before its first load. */
	const struct jit_dump *dump;
	uint32_t dump_epoch;
};

static inline const struct change *history_change(const struct history *history, uint32_t epoch)
{
	return &history->changes.items[epoch - 1];
}

/* Call it once all changes are there. False when memory runs out. */
bool history_index(struct history *history);
void history_deinit(struct history *history);

/* The epochs that are possible when so many @events have happened. */
struct epochs history_epochs(const struct history *history, struct epochs events);

/* The epochs around @epoch in which nothing new comes to @address. */
struct epochs history_version(const struct history *history, uint64_t address, uint32_t epoch);

/* What has been found at an address. */
struct finding {
	/* A file or a write, and anonymous memory; either may be NULL. */
	const struct change *code, *anonymous;
	/* Two files or writes differ. */
	bool conflict;
	/* Bytes beyond @extent had a say. */
	bool is_fleeting;
	/* How many lives of a pid were looked at, beyond the first. */
	uint32_t life_count;
	/* The same would have been found at all of these addresses. */
	struct address_range extent;
};

/* Adds what stood at @address in @epochs of @histories[@index] to @finding. */
void history_find(const struct history *histories, uint32_t index, struct epochs epochs,
		  uint64_t address, struct finding *finding);

#endif
