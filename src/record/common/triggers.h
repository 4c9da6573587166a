/*
 * What makes a flight recorder take a snapshot, and where that is in each file:
 *
 *	FUNCTION[@FILE]  sdt_PROVIDER:NAME[@FILE]  0xOFFSET@FILE
 *
 * FILE is a path, or the name of a file wherever it lies.
 */
#ifndef RECORD_COMMON_TRIGGERS_H
#define RECORD_COMMON_TRIGGERS_H

#include <sys/types.h>

#include "sightline_record.h"
#include "symbols/demangle.h"
#include "symbols/table.h"

struct trigger {
	/* As it was given, and without its file. */
	const char *text, *name;
	/* For a probe, which then has only what follows the colon as its @name. */
	const char *provider;
	/* NULL for any. */
	const char *file;
	/* For one that is given as an offset; otherwise 0. */
	uint64_t offset;
	bool is_found;
	/* A function of this name is only a resolver, which chooses the code that is to run. */
	bool is_indirect;
};

struct trigger_site {
	/* In the file. */
	uint64_t offset;
	const struct trigger *trigger;
	/* How far from it a probe's semaphore is in memory; 0 if there is none. */
	uint64_t semaphore_distance;
};

struct trigger_file {
	/* By offset, each once. */
	VEC(struct trigger_site) sites;
	/* In a dynamic loader: the function that it calls when libraries have changed; or 0. */
	uint64_t hook_offset;
};

/* All zeros is none. */
struct triggers {
	VEC(struct trigger) list;
	VEC(struct trigger_file *) files;
	struct map file_of_identity;
	/* Some site has a semaphore. */
	bool has_semaphore;
	struct arena arena;
};

/* Deinitialise @ret even after a failure. */
struct sl_error *triggers_parse(const struct sl_record_options *options, struct triggers *ret);
void triggers_deinit(struct triggers *triggers);

/*
 * These two give NULL when memory runs out. The first is for the file that opens as @path and is
 * mapped as @name, which is read only once. One that cannot be read has no sites.
 */
const struct trigger_file *triggers_in_file(struct triggers *triggers, const char *path,
					    const char *name);
/* For the kernel or a module, whose offset N stands at the address N + @bias. */
const struct trigger_file *triggers_in_symbols(struct triggers *triggers,
					       const struct name_table *symbols, const char *name,
					       uint64_t bias);
/* The first site from @offset up to @end, or NULL. @file may be NULL. */
const struct trigger_site *trigger_file_find(const struct trigger_file *file, uint64_t offset,
					     uint64_t end);
/* An error for the first trigger that no file has had so far. */
struct sl_error *triggers_check(const struct triggers *triggers);

/* Adds @change to a probe's semaphore, but not below 0. Returns what it was before, or 0. */
uint16_t semaphore_add(pid_t tid, uint64_t address, int change);

#endif
