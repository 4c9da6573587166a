/* What the file of an arm64 kernel module can tell about the code that ran. */
#ifndef CODE_MODULE_H
#define CODE_MODULE_H

#include "code/store.h"

/*
 * Does what the kernel's loader does to the open file of @code, as far as that is known: gives
 * the executable sections their addresses, resolves branches, and makes the PLT. The file's
 * @linked gets those sections, and its @text the same with the PLT and without the branches
 * whose targets are not known. Both start empty. The caller holds the store's lock.
 */
enum text_status module_link(const struct code *code);

#endif
