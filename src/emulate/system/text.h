/*
 * The code of the guest's kernel and processes, and what the recording has said about it.
 * Before a block is traced the two are made to agree: a page of code that is in no file on
 * the host, or differs from it, goes into the recording, as does the name of a kernel function.
 */
#ifndef EMULATE_SYSTEM_TEXT_H
#define EMULATE_SYSTEM_TEXT_H

#include "emulate/guest_memory.h"
#include "emulate/system/units.h"
#include "symbols/table.h"

struct text_region {
	uint64_t start, end, offset;
	/* For the log; NULL if anonymous. */
	const char *path;
	/* Where a reader will find its code; empty if nowhere. */
	struct mapped_file file;
	/* The kernel's names for it, by address. The region owns them. */
	struct name_table symbols;
	/* The rest is the module's own. No two regions, in any address space, share a serial. */
	uint64_t serial;
	const struct trigger_file *triggers;
	/* A reader has bytes for some part of it that are not those of @file. */
	bool is_patched;
};

struct text_space {
	/* ID_UNKNOWN for the kernel. */
	int32_t pid;
	/* Changes, to a value that no space has had, with anything that a block relies on. */
	uint64_t state;
	/* Later ones lie over earlier ones. */
	VEC(struct text_region) regions;
};

/* All zeros but @units and @snapshots is a guest with nothing mapped. */
struct guest_text {
	struct units *units;
	struct snapshots *snapshots;
	struct filters filters;
	VEC(struct text_space *) spaces;
	struct map space_of_pid;
	/* By a region's serial and an address: a page in the recording, and a symbol in it. */
	struct map captured, named;
	/* By a region's serial and a name's hash, or an index into its symbols: such an index. */
	struct map last_of_name, earlier_namesake;
	VEC(const uint8_t *) pages;
	uint64_t last_serial;
};

void text_deinit(struct guest_text *text);
/* The space of a process, or of ID_UNKNOWN, which is made if need be. NULL when memory runs out. */
struct text_space *text_space(struct guest_text *text, int32_t pid);

/* Those that return bool give false when memory runs out. The caller writes the records. */
bool text_map(struct guest_text *text, struct text_space *space, struct text_region region);
/* Forgets every region that has a part in [@start, @end). */
void text_unmap(struct guest_text *text, struct text_space *space, uint64_t start, uint64_t end);
bool text_fork(struct guest_text *text, struct text_space *child, const struct text_space *parent);

/*
 * Writes any records that a reader needs for @block, which was translated from @page, and
 * brings the block up to date. @page must last.
 */
bool text_prepare(struct guest_text *text, struct text_space *space, struct guest_block *block,
		  const uint8_t *page);

#endif
