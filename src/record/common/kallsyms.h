/* What a recorder asks of the text of /proc/kallsyms. */
#ifndef RECORD_COMMON_KALLSYMS_H
#define RECORD_COMMON_KALLSYMS_H

#include "os/kallsyms.h"
#include "record/common/elf_query.h"

#define KALLSYMS_FUNCTIONS "tTwW"
#define KALLSYMS_ANY KALLSYMS_FUNCTIONS "bBdDrRvV"

/*
 * Appends the symbols called @name whose type is one of the letters in @types, by address, with
 * addresses for offsets. Each runs to the next symbol. @name may be NULL for all, and so may
 * @module. False when memory runs out.
 */
bool kallsyms_find(const char *text, const char *name, const char *module, const char *types,
		   elf_functions *ret);

#endif
