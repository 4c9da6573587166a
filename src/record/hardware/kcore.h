/* Reading the running kernel's memory, and saving parts of it as perf's kcore_dir. */
#ifndef RECORD_HARDWARE_KCORE_H
#define RECORD_HARDWARE_KCORE_H

#include <elf.h>

#include "formats/perf/writer.h"
#include "os/sysfs.h"

/* All zeros is closed. */
struct kcore {
	bool is_open;
	int fd;
	Elf64_Ehdr header;
	VEC(Elf64_Phdr) segments;
};

struct kcore_text {
	uint64_t address;
	byte_vec bytes;
};

struct kcore_dir {
	const struct kcore_text *texts;
	size_t text_count;
	const char_vec *kallsyms, *modules;
};

/* Returns 0 or an errno. */
int kcore_open(struct kcore *kcore);
/* Replaces @text's bytes with those now at its address; with none, if they cannot be read. */
void kcore_read(const struct kcore *kcore, struct kcore_text *text, uint64_t size_bytes);
/* In place of perf_writer_finish(): the recording becomes a folder, whole or not at all. */
struct sl_error *kcore_finish_recording(const struct kcore *kcore, const struct kcore_dir *contents,
					struct perf_writer *writer);
void kcore_deinit(struct kcore *kcore);

#endif
