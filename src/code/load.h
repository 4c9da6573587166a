/* Finds the bytes of one code object, or says why there are none. */
#ifndef CODE_LOAD_H
#define CODE_LOAD_H

#include "code/search.h"

/* Fills in the rest of @code->file. The caller holds the store's lock. */
void load_code(struct code *code);
/* The same, for the kernel image, a module or a kernel symbol. */
void load_kernel_code(struct code *code);

/* A symbol whose run-time address the recording gives; @symbol is NULL if there is none. */
struct kernel_anchor {
	const char *symbol;
	uint64_t address;
};

struct kernel_anchor kernel_anchor_of(const struct code *image);

#define USE_KCORE "save the live text: record with `sightline record` or `perf record --kcore`"

/* What the kernel appends to the name of a file that has been unlinked. */
#define DELETED_SUFFIX " (deleted)"

size_t length_without_deleted(const char *name);
/* Whether code for the ELF @machine can have run on the recorded one. */
bool machine_fits(const struct recording *recording, unsigned machine);
/* Whether the name is that of an APK, whose maps are each of another library. */
bool is_archive_name(const char *name);

/* Records why there are no bytes. The message is given the code's name as a prefix. */
PRINTF_LIKE(3, 4) void load_fail(struct code *code, enum gap_reason gap, const char *format, ...);
/* The same, and makes the recording's results fail. Returns false. */
bool load_fail_no_memory(struct code *code);

/* One search for an ELF file. The most telling refusal is kept as the code's problem. */
struct attempt {
	struct code *code;
	/* What to tell the user to pass, such as "--vmlinux FILE". */
	const char *remedy;
	/* The library inside an archive, if the recording names it. */
	const char *member;
};

/* For struct search, with a struct attempt: takes @path as the code's file if it is the right one.
 */
bool attempt_file(void *context, const char *path);
/* Says that nothing was found, unless a file was found and refused. */
void attempt_give_up(const struct attempt *attempt, const char *what_happened);

#endif
