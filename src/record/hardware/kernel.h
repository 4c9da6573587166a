/* The running kernel and its modules: where they are, their names and their text. */
#ifndef RECORD_HARDWARE_KERNEL_H
#define RECORD_HARDWARE_KERNEL_H

#include "record/hardware/binaries.h"
#include "record/hardware/modules.h"

/* All zeros is a kernel that is not recorded. */
struct kernel {
	struct perf_writer *writer;
	struct build_id id;
	struct kcore kcore;
	char_vec kallsyms;
	struct modules modules;
};

/* Writes the mappings of the image and the modules. @origin is their trailer. */
struct sl_error *kernel_begin(struct kernel *kernel, const struct plan *plan,
			      struct record_origin origin, struct perf_writer *writer);
/* Notes loads and unloads. @latest_ns is the time of the latest record, with all rings just read.
 */
struct sl_error *kernel_look(struct kernel *kernel, uint64_t latest_ns);
/* Notes what is left, and keeps the kernel's symbols. */
struct sl_error *kernel_end(struct kernel *kernel, const struct plan *plan,
			    struct binaries *binaries, uint64_t latest_ns);
/* For when @kcore is open: completes the recording as a folder, with the kernel's text. */
struct sl_error *kernel_finish_recording(struct kernel *kernel);
void kernel_deinit(struct kernel *kernel);

#endif
