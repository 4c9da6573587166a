/* The other ELF files that describe a stripped one. Each function leaves @ret closed if there is
 * none. */
#ifndef SYMBOLS_COMPANION_H
#define SYMBOLS_COMPANION_H

#include "code/store.h"

/* The separate debug file of loaded code, by build-id or by .gnu_debuglink. */
void companion_debug_file(const struct code *code, struct elf_file *ret);
/* The same, and its path. @path_ret has PATH_MAX bytes, or is NULL. */
void companion_find_debug_file(const struct code *code, struct elf_file *ret, char *path_ret);
/* The file in which dwz put what several debug files share, named by .gnu_debugaltlink. */
void companion_shared_dwarf(struct code_store *store, const char *path, const struct build_id *id,
			    struct elf_file *ret);
/* MiniDebugInfo: the symbols that are compressed in .gnu_debugdata. False when memory runs out. */
bool companion_mini_debug_info(const struct elf_file *file, struct elf_file *ret);

#endif
