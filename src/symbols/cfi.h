/* Call frame information: where an A64 function keeps its caller's registers. */
#ifndef SYMBOLS_CFI_H
#define SYMBOLS_CFI_H

#include "code/store.h"
#include "isa/operation.h"

enum saving {
	/* The register still has the caller's value. */
	SAVED_NOWHERE,
	SAVED_AT_OFFSET,
	SAVED_IN_REGISTER,
	SAVED_ELSEWHERE,
};

/* One row of the table. The CFA is the caller's stack pointer. */
struct cfi_rule {
	uint8_t cfa_register, return_register;
	int32_t cfa_offset;
	/* An enum saving; and the offset from the CFA, or the other register. */
	uint8_t savings[A64_SP];
	int32_t places[A64_SP];
};

struct cfi;

/* Both files outlive it, and @debug_file may be closed. NULL when memory runs out. */
struct cfi *cfi_create(struct code_store *store, const struct elf_file *file,
		       const struct elf_file *debug_file);
void cfi_destroy(struct cfi *cfi);
/* By link-time address. False if neither .eh_frame nor .debug_frame covers it. */
bool cfi_find(struct cfi *cfi, uint64_t address, struct cfi_rule *ret);

#endif
