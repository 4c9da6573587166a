/* What the file of an arm64 kernel module can tell about the code that ran. */
#ifndef CODE_MODULE_H
#define CODE_MODULE_H

#include "code/site_reader.h"

/*
 * Does what the kernel's loader does to the open file of @code, as far as that is known: gives
 * the executable sections their addresses, resolves branches, and makes the PLT. The file's
 * @linked gets those sections, and its @text the same with the PLT and without the branches
 * whose targets are not known. Both start empty. The caller holds the store's lock.
 */
enum text_status module_link(struct code *code);

/*
 * For module_link(): where a relocation in a table leads. What has no known place gets a number
 * that is no kernel address, but has the low bits of its own.
 */
struct module_tables {
	uint64_t (*resolve)(void *context, const GElf_Rela *relocation);
	void *context;
};

/* Gives the linked module its sites. False when memory runs out. */
bool module_read_sites(const struct site_reader *reader, const struct module_tables *tables);

#endif
