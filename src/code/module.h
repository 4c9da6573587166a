/* What the file of an arm64 kernel module can tell about the code that ran. */
#ifndef CODE_MODULE_H
#define CODE_MODULE_H

#include "base/lines.h"
#include "code/site_reader.h"

/*
 * Does what the kernel's loader does to the open file of @code, as far as that is known: gives
 * the executable sections their addresses, resolves branches, and makes the PLT. The file's
 * @linked gets those sections, and its @text the same with the PLT and without the branches
 * whose targets are not known. Both start empty. The caller holds the store's lock.
 */
enum text_status module_link(struct code *code);

/*
 * For a module whose address is not known: puts its sections in the empty @text as if that were 0,
 * and resolves nothing. Its code can take @most_bytes_ret, with all that the loader adds.
 */
enum text_status module_place_at_zero(const struct elf_file *file, extent_list *text,
				      uint64_t *most_bytes_ret);
/* After that: the offset of a function. False if it has none of that name in those sections. */
bool module_find_function(const struct elf_file *file, struct text name, uint64_t *ret);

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
