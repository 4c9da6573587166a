/*
 * Code is immutable bytes with an identity. A position in it is an offset: the
 * file offset for a file, and the distance from the start for anything else.
 */
#ifndef CODE_CODE_H
#define CODE_CODE_H

#include "recording/recording.h"

struct code;
struct code_store;

/* Where to look. The store copies these. */
struct code_options {
	const char *symfs;
	const char *vmlinux;
	const char *kallsyms;
	/* perf's cache of files by build-id; NULL for the usual place. */
	const char *perf_cache;
	/* Files and folders, searched by build-id and then by file name. */
	const char *const *paths;
	size_t path_count;
};

struct sl_error *code_store_create(const struct recording *recording,
				   const struct code_options *options, struct code_store **ret);
void code_store_destroy(struct code_store *store);

/*
 * The code that @map maps in process @pid, and the offset in it of the map's
 * first byte. Equal identities give the same object. It reads no file, and is
 * not thread-safe.
 */
struct sl_error *code_store_get(struct code_store *store, const struct map_event *map, int32_t pid,
				uint64_t *offset_ret, struct code **ret);

/* Gives the kernel code that was last mapped there a function. @symbol must last. */
struct sl_error *code_store_name(struct code_store *store, const struct map_event *symbol);

/*
 * Once all is mapped: adds a gap for each kernel file that the user gave and that is of
 * another build, where live text would hide that.
 */
struct sl_error *code_store_check_kernel(struct code_store *store, struct recording *recording);

/* Dense, from 0, in the order of creation. */
uint32_t code_index(const struct code *code);
/* The path or name as recorded: what reports show as the dso. */
const char *code_name(const struct code *code);

/* Whether a JIT wrote it, as far as the recording tells. */
bool code_is_generated(const struct code *code);
/* Whether `perf inject --jit` would give a file this path. */
bool code_path_is_injected(const char *path);

/* Whether its identity includes an address, and @bias puts it there. */
bool code_is_at_home(const struct code *code, uint64_t bias);

/* Contiguous executable bytes: @bytes[0] is at offset @start. */
struct code_span {
	const uint8_t *bytes;
	uint64_t start, end;
};

/*
 * The span that holds @offset, or why there is none. The first call finds and
 * maps the file. Thread-safe; the bytes last as long as the store.
 */
enum gap_reason code_span_at(struct code *code, uint64_t offset, struct code_span *ret);

/* Whether code_span_at() fails alike at every offset. */
bool code_is_absent(struct code *code);

/*
 * Looks for the file if that has not been done. NULL if the bytes are there;
 * otherwise what is wrong and how to supply them. A kernel module may have both
 * a problem and some spans. Thread-safe.
 */
const char *code_problem(struct code *code);
/* The file that the bytes came from, or NULL. Looks for it like code_problem(). */
const char *code_found_path(struct code *code);
/* The link-time address at which its ELF file starts a process, or 0. */
uint64_t code_entry_point(struct code *code);
/* The recorded build-id, which may be empty. */
const struct build_id *code_build_id(const struct code *code);
/* The same, or if that is empty the one of the file that was found. */
const struct build_id *code_best_build_id(struct code *code);
/* The address that its ELF file gives to @offset. False, with @ret unchanged, if there is none. */
bool code_link_address(struct code *code, uint64_t offset, uint64_t *ret);
/* The kernel code that @code is a patch of, with @offset moved to be in that; or else @code. */
struct code *code_unpatched(struct code *code, uint64_t *offset);

#endif
