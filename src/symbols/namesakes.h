/*
 * Distinct names for the functions of one file that have one name. Overloads get their parameters,
 * "f(int)", and static functions their source file, "f (a.c)", or else a number, "f (2)". That
 * depends on the file alone, not on what ran, so a function has the same one in every recording.
 */
#ifndef SYMBOLS_NAMESAKES_H
#define SYMBOLS_NAMESAKES_H

#include "symbols/demangle.h"
#include "symbols/forms.h"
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
/* Gives a name in a finished table the @distinct name, which is not copied. */
bool namesakes_give(struct namesakes *namesakes, struct table_answer function,
		    const char *distinct);
/* Numbers the rest of those in [@start, @end) of that table, which knows no source files. */
bool namesakes_number(struct namesakes *namesakes, struct demangler *demangler,
		      const struct name_table *table, uint64_t start, uint64_t end);
/* For the function at @address, whose @name is from one of those tables. */
const char *namesakes_distinct(struct namesakes *namesakes, struct demangler *demangler,
			       const char *name, uint64_t address);
/* Of that function, which has no distinct name of its own, to another build's. */
enum likeness namesakes_liken(const struct namesakes *namesakes, const char *name, uint64_t address,
			      const char *distinct);
void namesakes_deinit(struct namesakes *namesakes);

#endif
