/* The DWARF of an ELF file, with the file in which dwz put what it shares with others. */
#ifndef SYMBOLS_DWARF_FILE_H
#define SYMBOLS_DWARF_FILE_H

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "code/store.h"

/* All zeros is a closed one. */
struct dwarf_file {
	Dwarf *dwarf, *shared_dwarf;
	/* The last two are copies of files that were compressed with zstd. */
	struct elf_file shared_file, unpacked, shared_unpacked;
	bool is_packed, lacks_shared_file;
	const struct vfs *vfs;
};

/* Leaves @ret closed if @file, which outlives it, has no DWARF. */
void dwarf_file_open(struct code_store *store, const struct elf_file *file, struct dwarf_file *ret);
void dwarf_file_deinit(struct dwarf_file *file);
/*
 * What keeps part of the DWARF from being read, and what to do about it; or else NULL. It opens the
 * .dwo files. False when memory runs out.
 */
bool dwarf_file_obstacle(const struct dwarf_file *file, struct arena *arena, const char **ret);
/* The path of the .dwo file that holds the rest of @unit, as it is written there; or NULL. */
const char *dwarf_split_name(Dwarf_Die *unit);
/* Replaces a skeleton @unit by the full one in its .dwo file, if that is at hand. */
bool dwarf_file_follow_split(const struct dwarf_file *file, Dwarf_Die *unit);

#endif
