/* The table of functions that Go's runtime keeps, and that stripping leaves: its pclntab. */
#ifndef SYMBOLS_GO_TABLE_H
#define SYMBOLS_GO_TABLE_H

#include "code/elf.h"
#include "symbols/table.h"

/* Adds its names, if @file has one. False when memory runs out. */
bool go_table_load(struct name_table *table, const struct elf_file *file);

#endif
