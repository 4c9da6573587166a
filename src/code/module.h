/* What the file of an arm64 kernel module can tell about the code that ran. */
#ifndef CODE_MODULE_H
#define CODE_MODULE_H

#include "code/elf.h"

/*
 * Does what the kernel's loader does to the executable sections of @file, as far as the file
 * settles it, and sets their addresses. Offsets and addresses count from the module's start.
 * @placed gets those sections, and @text the same without the branches that lead elsewhere.
 * Both start empty.
 */
enum text_status module_link(struct elf_file *file, extent_list *placed, extent_list *text);

#endif
