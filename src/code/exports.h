/* Where the traced kernel had its functions: from a copy of /proc/kallsyms, or from vmlinux. */
#ifndef CODE_EXPORTS_H
#define CODE_EXPORTS_H

#include "code/search.h"
#include "os/kallsyms.h"

/* Offers each place where kallsyms may be. */
bool kallsyms_search(const struct search *search);

/* The address of a function that a module can call; 0 if not known. Needs the store's lock. */
uint64_t exports_find(struct code_store *store, const char *name);

#endif
