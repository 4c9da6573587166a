/* Fills a site table from the kernel's own lists of what it patches. Addresses are as it ran. */
#ifndef CODE_SITE_READER_H
#define CODE_SITE_READER_H

#include "code/store.h"

/* struct alt_instr: two relative addresses, a capability, and two lengths. */
#define ALTERNATIVE_BYTES 12
#define ALTERNATIVE_REPLACEMENT 4
#define ALTERNATIVE_CAPABILITY 8
#define ALTERNATIVE_LENGTH 10
#define ALTERNATIVE_NEW_LENGTH 11
/* struct jump_entry: the relative addresses of the site, of its target and of the key. */
#define JUMP_ENTRY_BYTES 16
#define JUMP_ENTRY_TARGET 4
#define JUMP_ENTRY_KEY 8

/*
 * ftrace_caller, and in older kernels ftrace_regs_caller. They have the same branches, so the
 * second is a version only where a PLT entry tells them apart.
 */
#define FTRACE_ENTRIES 2

struct site_reader {
	struct code *code;
	/* All that is executable, which may be more than the code's map holds. */
	const extent_list *text;
	/* What to add to an extent's address. */
	uint64_t slide;
	/* What a function calls while ftrace traces it; 0 where there is none. */
	uint64_t ftrace_entries[FTRACE_ENTRIES];
};

/* Each returns false when memory runs out. This one gives the code an empty table. */
bool site_reader_begin(const struct site_reader *reader);
/* @entry is the table's, for the fields that are no addresses. */
bool site_reader_alternative(const struct site_reader *reader, const uint8_t *entry,
			     uint64_t address, uint64_t replacement);
/* @key has the flags in its low bits. */
bool site_reader_jump(const struct site_reader *reader, uint64_t address, uint64_t target,
		      uint64_t key);
bool site_reader_function(const struct site_reader *reader, uint64_t address);
/* The same for all the functions of the code at once. */
bool site_reader_functions(const struct site_reader *reader, const uint64_t *addresses,
			   size_t count);
/* An instruction that ftrace turns into a call of, or else a branch to, any of these. */
bool site_reader_ftrace_hook(const struct site_reader *reader, uint64_t address, bool calls,
			     const uint64_t *targets, unsigned count);

/* The word at @address will be read soon. */
void site_reader_fetch(const struct site_reader *reader, uint64_t address);

/* Whether @word is either of the two that a static key puts at @address. */
bool site_is_jump(uint32_t word, uint64_t address, uint64_t target);

#endif
