/*
 * The ELF files that recorded processes map. Each is held open from when it is
 * first seen, so that it can be kept even if it is deleted or in a container.
 */
#ifndef RECORD_HARDWARE_BINARIES_H
#define RECORD_HARDWARE_BINARIES_H

#include "record/hardware/cache.h"
#include "record/hardware/code_watch.h"
#include "record/hardware/plan.h"

/* All zeros is none. */
struct binaries {
	VEC(struct binary) list;
	struct map by_identity, by_path;
	struct names paths;
	/* The code that is in no file. */
	struct code_watch watch;
	bool has_vdso, has_foreign_vdso;
	bool out_of_memory, cache_failed;
};

/* Returns the file's build-id, or an empty one. @inode identifies it if @mapping has no id. */
struct build_id binaries_note(struct binaries *binaries, pid_t pid,
			      const struct writer_mapping *mapping, uint64_t inode,
			      uint64_t time_ns);
/* Notes the file that an MMAP2 record names. */
void binaries_note_record(struct binaries *binaries, const struct perf_event_header *record,
			  uint64_t time_ns);
/* Copies to the cache, unless the options forbid it. A failure is a notice, given once. */
void binaries_keep(struct binaries *binaries, const struct plan *plan,
		   const struct cache_entry *entry);
/* Lists the build-ids in the file, and keeps the binaries and the vDSO. */
struct sl_error *binaries_finish(struct binaries *binaries, const struct plan *plan,
				 struct perf_writer *writer);
void binaries_deinit(struct binaries *binaries);

#endif
