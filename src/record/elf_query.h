/* What a recorder asks of an ELF file before it records. */
#ifndef RECORD_ELF_QUERY_H
#define RECORD_ELF_QUERY_H

#include "code/elf.h"

struct elf_function {
	/* In the file, not in memory. */
	uint64_t offset, size_bytes;
	bool is_global;
};

typedef VEC(struct elf_function) elf_functions;

/* The dynamic loader that it asks for, valid until it is closed, or NULL. */
const char *elf_file_interpreter(const struct elf_file *file);
/* By offset, each once. */
void elf_functions_sort(elf_functions *functions);
/* Appends the functions called @name, by offset, each once. False when memory runs out. */
bool elf_file_find_functions(const struct elf_file *file, const char *name, elf_functions *ret);

#endif
