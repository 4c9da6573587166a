/* perf's build-id cache, $PERF_BUILDID_DIR or ~/.debug, where readers look first for code. */
#ifndef RECORD_HARDWARE_CACHE_H
#define RECORD_HARDWARE_CACHE_H

#include "recording/recording.h"

struct cache_entry {
	/* As the recording names it. */
	const char *name;
	struct build_id id;
	/* The file in the entry's folder: "elf", "vdso" or "kallsyms". */
	const char *kind;
	const void *bytes;
	size_t size_bytes;
	/* The contents vary from boot to boot, so an earlier copy is replaced. */
	bool replaces;
};

struct sl_error *cache_add(const struct cache_entry *entry);

#endif
