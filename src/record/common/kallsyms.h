/* What a recorder asks of the text of /proc/kallsyms: lines of ADDRESS TYPE NAME [MODULE]. */
#ifndef RECORD_COMMON_KALLSYMS_H
#define RECORD_COMMON_KALLSYMS_H

#include "record/common/elf_query.h"

/* 0 if it is absent or hidden. */
uint64_t kallsyms_address(const char *text, const char *name);
/*
 * Appends the functions called @name, by address, with addresses for offsets. Each
 * runs to the next symbol. False when memory runs out.
 */
bool kallsyms_find_functions(const char *text, const char *name, elf_functions *ret);

#endif
