/* Where a stripped file's functions start and end, from its tables for unwinding. */
#ifndef SYMBOLS_EH_FRAME_H
#define SYMBOLS_EH_FRAME_H

#include "code/elf.h"
#include "symbols/table.h"

/*
 * Fills and finishes @table with the functions in .eh_frame that start where @symbols has no name.
 * Each is named by its address as linked: "0x1a2b0". False when memory runs out.
 */
bool eh_frame_load(struct name_table *table, const struct elf_file *file,
		   const struct name_table *symbols, struct arena *arena);

#endif
