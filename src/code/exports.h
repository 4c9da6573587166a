/* Where the traced kernel had its functions: from a copy of /proc/kallsyms, or from vmlinux. */
#ifndef CODE_EXPORTS_H
#define CODE_EXPORTS_H

#include "base/lines.h"
#include "code/search.h"

struct kallsyms_line {
	uint64_t address;
	/* As nm gives it. */
	char kind;
	struct text name;
	/* Empty for the image. */
	struct text module;
};

/* Offers each place where kallsyms may be. */
bool kallsyms_search(const struct search *search);
/* The next line that gives a symbol's address. False at the end. */
bool kallsyms_next(struct lines *lines, struct kallsyms_line *ret);

/* The address of a function that a module can call; 0 if not known. Needs the store's lock. */
uint64_t exports_find(struct code_store *store, const char *name);

#endif
