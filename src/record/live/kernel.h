/* The running kernel and its modules: where they are, and their names. */
#ifndef RECORD_LIVE_KERNEL_H
#define RECORD_LIVE_KERNEL_H

#include "record/live/binaries.h"

struct module {
	const char *name;
	uint64_t start, size_bytes;
};

typedef VEC(struct module) module_list;

/* All zeros is a kernel that is not recorded. */
struct kernel {
	struct perf_writer *writer;
	struct record_origin origin;
	struct build_id id;
	char_vec kallsyms, listing;
	module_list modules;
	struct names names;
};

/* Writes the mappings of the image and the modules. @origin is their trailer. */
struct sl_error *kernel_begin(struct kernel *kernel, const struct plan *plan,
			      struct record_origin origin, struct perf_writer *writer);
/* Keeps the kernel's symbols. */
void kernel_end(struct kernel *kernel, const struct plan *plan, struct binaries *binaries);
void kernel_deinit(struct kernel *kernel);

#endif
