/* The inside of the code store, for this layer and for the one that names code. */
#ifndef CODE_STORE_H
#define CODE_STORE_H

#include <pthread.h>
#include <stdatomic.h>

#include "code/catalogue.h"
#include "code/code.h"
#include "code/elf.h"
#include "code/jit.h"
#include "code/sites.h"

/* A jitdump's load, at an address where a file was mapped. */
struct logged_part {
	uint64_t offset;
	const struct code *load;
};

/* What code has when its bytes are to be looked for. */
struct code_file {
	struct code_store *store;
	struct build_id build_id;
	bool was_replaced;
	/* A dump's path. */
	const char *path;
	/* Or else where the library's caller has its bytes. */
	const struct lent_code *lent;
	/* Of the map, for the kernel image and for an archive. */
	uint64_t map_offset;
	/* What the recording itself holds: names of its functions, and a copy of a vDSO. */
	VEC(const struct map_event *) symbols;
	struct mapped_file copy;
	/* From a profile: what tells some of those functions from their namesakes. */
	VEC(const struct map_event *) distinct_names;
	VEC(struct logged_part) logged;
	/* It is kernel code, and the recording has its bytes as they changed. */
	bool is_captured;
	/* For a module, how many records map it. */
	uint32_t map_count;
	/* Under the store's lock: a module that it depends on is being looked for. */
	bool is_linking;

	/* What follows is written once, under the store's lock, before @ready is set. */
	atomic_bool ready;
	enum gap_reason gap;
	const char *problem;
	const char *found_path;
	/* For the kernel's code: why a file was taken for another build, even if live text was
	 * found. */
	const char *refusal;
	bool has_unresolved_calls;
	extent_list text;
	/* Where names come from, and how offsets become its addresses. Both may be empty. */
	struct elf_file elf;
	extent_list linked;
	/* A dump that is not ELF, or the kernel's Image. */
	struct mapped_file raw;
	/* What the kernel patches in it, or NULL. */
	struct site_table *sites;
};

/* Both point into a jitdump. */
struct jit_names {
	const char *symbol;
	/* A DEBUG_INFO record, from its count of entries on. */
	const uint8_t *lines;
	size_t lines_bytes;
	const struct jit_file *file;
};

struct jit_file {
	const char *name;
	struct mapped_file mapping;
	struct jit_dump dump;
	/* What its writer added to the addresses in line tables. */
	uint64_t line_bias;
};

struct code {
	const char *name;
	/* Exactly one of these is set. */
	struct code_file *file;
	const uint8_t *bytes;
	/* The run-time address of offset 0, and the size; 0 where they are no part of the identity.
	 */
	uint64_t address, size_bytes;
	/* What a jitdump says about this code, or NULL. */
	const struct jit_names *jit;
	/* The kernel code that these bytes were written into, or NULL. It gives them their names.
	 */
	struct code *patched;
	uint32_t index;
	/* Whose anonymous or captured code it is; otherwise ID_UNKNOWN. */
	int32_t pid;
	enum map_kind kind;
};

struct kernel_part {
	uint64_t end;
	struct code *code;
};

struct code_store {
	const struct recording *recording;
	/* Each may be NULL. */
	const char *symfs, *vmlinux, *kallsyms, *perf_cache;

	VEC(struct code *) codes;
	struct map by_identity;
	struct arena code_arena;
	VEC(struct jit_file *) jit_files;
	struct map jit_by_name;
	/* The kernel image, once it has been asked for. */
	struct code *kernel;
	/* The rest of the kernel's code, as last mapped: by address, and none overlaps another. */
	VEC(struct kernel_part) kernel_parts;
	/* The vDSO that was last mapped, and where. */
	struct code *vdso;
	uint64_t vdso_address;
	struct site_surveyor surveyor;

	/* Held while looking for a file; guards all that follows. */
	pthread_mutex_t lock;
	struct catalogue catalogue;
	/* A folder above some code, in which its debug file was found as in a root; or NULL. */
	const char *sysroot;
	/* NULL until a debuginfod server is needed. */
	struct server *server;
	struct arena arena;
	/* The copy of live kernel text that `perf record --kcore` makes. */
	const char *kcore_path;
	struct elf_file kcore;
	extent_list kcore_text;
	/* The kernel's functions, once a module has needed them: by the hash and length of a name.
	 */
	bool has_exports;
	struct map export_of_name;
	VEC(uint64_t) exports;
	/* NULL until kallsyms has been needed. */
	struct kernel_listing *listing;
	VEC(struct unload_sighting) unload_sightings;
};

/* Adds a copy of @code, equal to no other. NULL when memory runs out. */
struct code *code_store_add(struct code_store *store, const struct code *code);
/* Looks for the file of @code, which has one, if that has not been done. */
const struct code_file *code_load(struct code *code);
/* The same, for a caller that holds the store's lock. */
const struct code_file *code_load_locked(struct code *code);

#endif
