/* The other names of the functions that have been looked up. All zeros is empty. */
#ifndef SYMBOLS_ALIASES_H
#define SYMBOLS_ALIASES_H

#include "base/map.h"
#include "symbols/demangle.h"
#include "symbols/table.h"

struct alias {
	const char *name;
	/* The function's next one, or MAP_NONE. */
	uint32_t next;
};

struct aliases {
	VEC(struct alias) list;
	/* By the hashes of the file's name and of the name that is shown; and what is noted
	 * already. */
	struct map first_of_function, noted;
};

/*
 * Notes those of @found, a name in @table for code in @dso, that is shown as @shown: its
 * mangled form, and the others at its address. False when memory runs out.
 */
bool aliases_note(struct aliases *aliases, struct demangler *demangler, const char *dso,
		  const struct name_table *table, struct table_answer found, const char *shown);
/* The index of the first, or MAP_NONE. */
uint32_t aliases_first(const struct aliases *aliases, const char *dso, const char *shown);
void aliases_deinit(struct aliases *aliases);

#endif
