/* The SDT probes of an ELF file, from its .note.stapsdt. */
#ifndef SDT_NOTES_H
#define SDT_NOTES_H

#include "code/elf.h"
#include "sdt/operand.h"

/* One place where a probe fires. A probe may have many, each with its own arguments. */
struct sdt_site {
	const char *provider, *name;
	/* As linked, and in the file. The semaphore's are 0 if there is none. */
	uint64_t address, offset;
	uint64_t semaphore, semaphore_offset;
	struct sdt_operand *operands;
	unsigned operand_count;
	/* What follows the last argument and is not one, or NULL. */
	const char *unread;
};

/* All zeros is none. Its texts point into the file. */
struct sdt_notes {
	enum sdt_arch arch;
	/* By address. */
	VEC(struct sdt_site) sites;
	/* The notes that were left out, and what is wrong with the first. */
	uint64_t damaged;
	const char *damage;
	struct arena arena;
};

/* False when memory runs out. Deinitialise @ret even then. */
bool sdt_notes_read(const struct elf_file *file, struct sdt_notes *ret);
void sdt_notes_deinit(struct sdt_notes *notes);

/* The size of the nop that @bytes start with; 0 if they start with something else. */
uint8_t sdt_nop_bytes(enum sdt_arch arch, const uint8_t *bytes, size_t size_bytes);

#endif
