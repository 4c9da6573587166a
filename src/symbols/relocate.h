/*
 * Finishes linking a kernel module, so that its DWARF and its instructions agree on where each
 * variable is. Its code stays where it ran. Where its data lay no recording says, so those
 * addresses are made up.
 */
#ifndef SYMBOLS_RELOCATE_H
#define SYMBOLS_RELOCATE_H

#include "code/store.h"
#include "symbols/pool.h"

/* All zeros is an empty one. */
struct module_layout {
	/* Distances from @start, by name: a debug file may number its sections otherwise. */
	struct map sections;
	uint64_t start, end;
};

/* For a module that module_link() has linked. False when memory runs out. */
bool module_lay_out(const struct code *code, struct module_layout *ret);
/* 0 for a section that is not loaded. @file is the module or its debug file. */
uint64_t module_section_address(const struct module_layout *layout, const struct elf_file *file,
				size_t section);
/* Replaces the extents of @text, which are the module's @linked, with relocated copies. */
void module_relocate_text(struct pool *pool, const struct module_layout *layout,
			  const struct elf_file *file, extent_list *text);
/* In place. */
void module_relocate_dwarf(const struct module_layout *layout, const struct elf_file *file);

#endif
