/*
 * Following the guest's kernel from outside. The machine stops at the functions where the
 * kernel would tell perf of a change, and at those where it would not, such as a module's
 * loading; the change is read from its memory. Nothing runs in the guest on our behalf.
 */
#ifndef EMULATE_SYSTEM_LINUX_H
#define EMULATE_SYSTEM_LINUX_H

#include "emulate/system/blocks.h"
#include "emulate/system/remote.h"
#include "emulate/system/root.h"

/* What the guest's start-up script sends. */
enum linux_file {
	LINUX_KALLSYMS,
	LINUX_BTF,
	LINUX_NOTES,
	LINUX_VDSO,
	LINUX_FILE_COUNT,
};

enum linux_member {
	TASK_PID,
	TASK_TGID,
	TASK_COMM,
	AREA_START,
	AREA_END,
	AREA_FLAGS,
	AREA_PAGE_OFFSET,
	AREA_FILE,
	AREA_PRIVATE,
	FILE_PATH,
	PATH_ENTRY,
	ENTRY_PARENT,
	ENTRY_NAME,
	NAME_TEXT,
	/* A kernel may lack those from here on. */
	MODULE_NAME,
	BPF_START,
	BPF_END,
	BPF_NAME,
	LINUX_MEMBER_COUNT,
};

/* The caller sets the first four, and zeros the rest. */
struct linux_kernel {
	struct remote *remote;
	struct blocks *blocks;
	const struct root *root;
	/* As the user wrote them, or NULL. */
	const char *filter;
	byte_vec files[LINUX_FILE_COUNT];
	uint32_t offsets[LINUX_MEMBER_COUNT];
	/* Where each watched function is; 0 if the kernel has none. */
	uint64_t watched[LINK_WATCHES_MAX];
	/* The tids that the recording has named. */
	struct map known_tasks;
	bool has_sent_vdso;
	/* Why a filter has matched nothing so far; NULL once all have been resolved. */
	struct sl_error *filter_problem;
	struct names names;
};

/* Once @files are there, and while stopped: describes the kernel, and sets the watches. */
struct sl_error *linux_attach(struct linux_kernel *kernel, const char *image_path);
/* For NOTE_WATCHED. False when memory runs out. */
bool linux_stopped(struct linux_kernel *kernel, uint64_t address, const uint64_t *arguments);
void linux_deinit(struct linux_kernel *kernel);

/* What the watched functions mean: linux_tasks.c, linux_code.c. False when memory runs out. */
typedef bool linux_watch_fn(struct linux_kernel *kernel, const uint64_t *arguments);
linux_watch_fn linux_switched, linux_forked, linux_renamed, linux_exited, linux_mapped;
linux_watch_fn linux_loaded_module, linux_loaded_bpf, linux_generated_code, linux_freed_code;
bool linux_describe_image(struct linux_kernel *kernel, uint64_t start, uint64_t end);

/* linux_filters.c: resolving the filters at first, and again whenever a module has been loaded. */
struct sl_error *linux_set_filters(struct linux_kernel *kernel);
/* @region is the module's lasting code. False when memory runs out. */
bool linux_filter_module(struct linux_kernel *kernel, const char *name,
			 const struct text_region *region);

static inline uint64_t linux_member(struct linux_kernel *kernel, uint64_t object,
				    enum linux_member member)
{
	return remote_u64(kernel->remote, object + kernel->offsets[member]);
}

/* Ends the open AUX records, and gives the trailer for a change to a task or the kernel. */
static inline struct record_origin linux_change(struct linux_kernel *kernel, int32_t pid,
						int32_t tid)
{
	units_cut(kernel->blocks->text->units);
	return units_origin(kernel->blocks->text->units, pid, tid);
}

static inline struct perf_writer *linux_writer(const struct linux_kernel *kernel)
{
	return kernel->blocks->text->units->writer;
}

#endif
