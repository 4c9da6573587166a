/* Function names from ELF files, by link-time address. False means that memory ran out. */
#ifndef SYMBOLS_SYMTAB_H
#define SYMBOLS_SYMTAB_H

#include "code/elf.h"
#include "symbols/table.h"

/* A symbol table and its strings. */
struct symtab {
	Elf_Data *symbols;
	const char *strings;
	size_t strings_bytes;
};

/* False if @section, which may be NULL, is not a readable symbol table. */
bool symtab_init(struct symtab *symtab, const struct elf_file *file, Elf_Scn *section);
/* NULL if it has none. */
const char *symtab_name(const struct symtab *symtab, const GElf_Sym *symbol);

/*
 * Adds the symbols in executable sections from the table of that section @type. One without a size
 * runs up to the next, so it counts only if the finished table will be @complete.
 */
bool symtab_load(struct name_table *table, const struct elf_file *file, uint32_t type,
		 bool complete);

/*
 * Fills and finishes @table with the PLT: each entry as "target@plt", and the rest
 * under the section's name. @symbols names the targets of IRELATIVE entries.
 */
bool plt_load(struct name_table *table, const struct elf_file *file,
	      const struct name_table *symbols, struct arena *arena);

#endif
