/* Source lines from DWARF, by link-time address. */
#ifndef SYMBOLS_DWARF_LINES_H
#define SYMBOLS_DWARF_LINES_H

#include "code/store.h"
#include "symbols/debug.h"
#include "symbols/dwarf_file.h"

struct dwarf_lines;

/* @file describes the code in @text, and outlives the result. NULL when memory runs out. */
struct dwarf_lines *dwarf_lines_create(struct code_store *store, const struct elf_file *file,
				       const extent_list *text);
void dwarf_lines_destroy(struct dwarf_lines *lines);
const struct dwarf_file *dwarf_lines_file(const struct dwarf_lines *lines);
bool dwarf_lines_are_split(const struct dwarf_lines *lines);
/* Like debug_line(), but in addresses. File names go in @names. False when memory runs out. */
bool dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, struct names *names,
		      struct source_line *ret);
/* The same for debug_inlines(). Names are not demangled. */
bool dwarf_lines_find_inlines(struct dwarf_lines *lines, uint64_t address,
			      struct inline_chain *ret);

#endif
