/* Where the traced kernel had its functions: from a copy of /proc/kallsyms, or from vmlinux. */
#ifndef CODE_EXPORTS_H
#define CODE_EXPORTS_H

#include "code/search.h"
#include "os/kallsyms.h"

/* Offers each place where kallsyms may be. */
bool kallsyms_search(const struct search *search);

struct kernel_listing {
	struct mapped_file file;
	VEC(struct kallsyms_line) lines;
};

/* The functions that hold for the recorded boot, with their addresses then. Needs the store's lock.
 */
const struct kernel_listing *kallsyms_functions(struct code_store *store);
void kernel_listing_destroy(struct kernel_listing *listing);

/* The address of a function that a module can call; 0 if not known. Needs the store's lock. */
uint64_t exports_find(struct code_store *store, const char *name);

#endif
