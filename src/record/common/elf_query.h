/* What a recorder asks of an ELF file before it records. */
#ifndef RECORD_COMMON_ELF_QUERY_H
#define RECORD_COMMON_ELF_QUERY_H

#include <sys/stat.h>

#include "code/elf.h"

struct elf_function {
	/* In the file, not in memory. */
	uint64_t offset, size_bytes;
	bool is_global;
};

typedef VEC(struct elf_function) elf_functions;
typedef bool symbol_test(void *context, const char *name, unsigned type);

/* From ELF notes outside a file, such as /sys/kernel/notes. Empty if they have none. */
struct build_id notes_build_id(const void *notes, size_t notes_bytes);
/* The dynamic loader that it asks for, valid until it is closed, or NULL. */
const char *elf_file_interpreter(const struct elf_file *file);
/* By offset, each once. */
void elf_functions_sort(elf_functions *functions);
/* The next library that it needs, or NULL. @entry starts at 0. */
const char *elf_file_next_needed(const struct elf_file *file, int *entry);
/* Appends the functions called @name, by offset, each once. False when memory runs out. */
bool elf_file_find_functions(const struct elf_file *file, const char *name, elf_functions *ret);
/* The same for those that @accepts, which gets each name with its STT_ type. */
bool elf_file_select_functions(const struct elf_file *file, symbol_test *accepts, void *context,
			       elf_functions *ret);
/*
 * The offset of the empty function that a dynamic loader calls when libraries have changed; 0 in
 * any other file. False when memory runs out.
 */
bool elf_file_find_loader_hook(const struct elf_file *file, uint64_t *ret);
/* With the inode's number, which a rebuilt program may get again, this tells files apart. */
uint64_t elf_file_version(const struct stat *status);

#endif
