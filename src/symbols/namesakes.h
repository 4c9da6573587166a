/*
 * Tells apart the functions of one ELF file that have one name. Overloads get their parameters,
 * "f(int)", and static functions their source file, "f (a.c)". That depends on the file alone, not
 * on what ran, so a function has the same name in every result.
 */
#ifndef SYMBOLS_NAMESAKES_H
#define SYMBOLS_NAMESAKES_H

#include "symbols/demangle.h"
#include "symbols/symtab.h"

struct namesake;

/* All zeros is empty. */
struct namesakes {
	VEC(struct namesake) functions;
	/* From a hash of how names begin, to the last such function. */
	struct map by_beginning;
	/* From a name's place and a function's address, to a function that has been renamed. */
	struct map renamed;
	struct arena arena;
};

/* These return false, or NULL, when memory runs out. Add all tables before asking. */
bool namesakes_add(struct namesakes *namesakes, const struct elf_file *file, uint32_t type);
/* What to show for the function at @address, whose @name is from one of those tables. */
const char *namesakes_show(struct namesakes *namesakes, struct demangler *demangler,
			   const char *name, uint64_t address);
void namesakes_deinit(struct namesakes *namesakes);

#endif
