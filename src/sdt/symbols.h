/* Turning the symbols in operands into numbers. */
#ifndef SDT_SYMBOLS_H
#define SDT_SYMBOLS_H

#include "sdt/notes.h"

/* An operand whose symbol is absent or ambiguous gets a problem. False when memory runs out. */
bool sdt_resolve_symbols(const struct elf_file *file, struct sdt_notes *notes);

#endif
