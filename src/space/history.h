/* The changes to one address space, and what they leave at an address. */
#ifndef SPACE_HISTORY_H
#define SPACE_HISTORY_H

#include "space/cover.h"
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
	/* It has happened once this many of the recording's events have. */
	uint32_t events_done;
	/* The event that announced it. */
	const struct event *event;
	struct extent extent;
	union {
		struct {
			struct code *code;
			uint64_t bias;
		};
		/* For CHANGE_FORK: what the child starts with. */
		struct {
			uint32_t history, epoch;
		} parent;
	};
};

/* A pid keeps its history when it is used again, since a fragment may span both lives. */
struct history {
	/* Change N begins epoch N + 1. */
	VEC(struct change) changes;
	/* The epochs that an exec or a fork begins, and those that a fork begins. */
	VEC(uint32_t) resets, forks;
	/* Files and writes; anonymous memory; data and unmapped memory. */
	struct cover code, anonymous, holes;
	bool has_unmaps;
};

static inline const struct change *history_change(const struct history *history, uint32_t epoch)
{
	return &history->changes.items[epoch - 1];
}

/* Call it once all changes are there. False when memory runs out. */
bool history_index(struct history *history);
void history_deinit(struct history *history);

/* The epoch after the first @events events. */
uint32_t history_epoch_after(const struct history *history, uint32_t events);

/* What has been found at an address. */
struct finding {
	/* A file or a write, and anonymous memory; either may be NULL. */
	const struct change *code, *anonymous;
	/* Two files or writes differ. */
	bool conflict;
	/* The same would have been found at all of these addresses. */
	struct extent extent;
};

/* Adds what stood at @address in @epochs of @histories[@index] to @finding. */
void history_find(const struct history *histories, uint32_t index, struct epochs epochs,
		  uint64_t address, struct finding *finding);

#endif
