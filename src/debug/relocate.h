/*
 * Links a kernel module at made-up addresses, so that its DWARF and its instructions agree
 * on where each variable is. Where its data really lay, no recording says.
 */
#ifndef DEBUG_RELOCATE_H
#define DEBUG_RELOCATE_H

#include "code/elf.h"
#include "debug/pool.h"

/* The address of the code at offset 0. */
#define MODULE_START 0x40000000ULL

/* All zeros is an empty one. */
struct module_layout {
	/* Addresses, by name: a separate debug file may number its sections otherwise. */
	struct map sections;
	uint64_t end;
};

/* @file is as module_link() left it. */
void module_lay_out(struct pool *pool, const struct elf_file *file, struct module_layout *ret);
/* 0 for a section that is not loaded. @file is the module or its debug file. */
uint64_t module_section_address(const struct module_layout *layout, const struct elf_file *file,
				size_t section);
/* Adds relocated copies of the sections whose offsets are known to @text. */
void module_relocate_text(struct pool *pool, const struct module_layout *layout,
			  const struct elf_file *file, extent_list *text);
/* In place. */
void module_relocate_dwarf(const struct module_layout *layout, const struct elf_file *file);

#endif
