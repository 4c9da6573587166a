#include "emulate/system/linux.h"

#include "os/btf.h"
#include "os/kallsyms.h"

static const struct {
	const char *structure, *member;
} members[LINUX_MEMBER_COUNT] = {
	[TASK_PID] = { "task_struct", "pid" },
	[TASK_TGID] = { "task_struct", "tgid" },
	[TASK_COMM] = { "task_struct", "comm" },
	[AREA_START] = { "vm_area_struct", "vm_start" },
	[AREA_END] = { "vm_area_struct", "vm_end" },
	[AREA_FLAGS] = { "vm_area_struct", "vm_flags" },
	[AREA_PAGE_OFFSET] = { "vm_area_struct", "vm_pgoff" },
	[AREA_FILE] = { "vm_area_struct", "vm_file" },
	[AREA_PRIVATE] = { "vm_area_struct", "vm_private_data" },
	[FILE_PATH] = { "file", "f_path" },
	[PATH_ENTRY] = { "path", "dentry" },
	[ENTRY_PARENT] = { "dentry", "d_parent" },
	[ENTRY_NAME] = { "dentry", "d_name" },
	[NAME_TEXT] = { "qstr", "name" },
	[MODULE_NAME] = { "module", "name" },
	[BPF_START] = { "bpf_ksym", "start" },
	[BPF_END] = { "bpf_ksym", "end" },
	[BPF_NAME] = { "bpf_ksym", "name" },
};

static const struct {
	const char *function;
	linux_watch_fn *handle;
	/* Without it there can be no recording. */
	const char *needs;
} watches[] = {
	{ "cpu_switch_to", linux_switched, "KALLSYMS" },
	{ "perf_event_fork", linux_forked, "PERF_EVENTS" },
	{ "perf_event_comm", linux_renamed, "PERF_EVENTS" },
	{ "perf_event_exit_task", linux_exited, "PERF_EVENTS" },
	{ "perf_event_mmap", linux_mapped, "PERF_EVENTS" },
	{ "perf_event_ksymbol", linux_generated_code, NULL },
	{ "module_finalize", linux_loaded_module, NULL },
	{ "bpf_ksym_add", linux_loaded_bpf, NULL },
	/* Linux 6.10 renamed it. */
	{ "module_memfree", linux_freed_code, NULL },
	{ "execmem_free", linux_freed_code, NULL },
};

_Static_assert(ARRAY_SIZE(watches) <= LINK_WATCHES_MAX, "the plugin has room for every watch");

static struct sl_error *lacks(const char *image_path, const char *what, const char *option)
{
	return error_create(
		SL_ERROR_UNSUPPORTED,
		"the kernel %s shows no %s, so its tasks cannot be followed; build it with CONFIG_%s=y",
		image_path, what, option);
}

static struct sl_error *find_members(struct linux_kernel *kernel, const char *image_path)
{
	const byte_vec *file = &kernel->files[LINUX_BTF];
	struct btf btf;
	struct sl_error *error =
		btf_init(&btf, file->items, file->count) ? NULL : error_no_memory();

	for (unsigned i = 0; !error && i < LINUX_MEMBER_COUNT; i++) {
		if (!btf_member_offset(&btf, members[i].structure, members[i].member,
				       &kernel->offsets[i]) &&
		    i < MODULE_NAME)
			error = lacks(image_path, members[i].structure, "DEBUG_INFO_BTF");
	}
	btf_deinit(&btf);
	return error;
}

static uint64_t address_of(const struct linux_kernel *kernel, const char *name)
{
	return kallsyms_address((const char *)kernel->files[LINUX_KALLSYMS].items, name);
}

struct sl_error *linux_attach(struct linux_kernel *kernel, const char *image_path)
{
	if (!vec_push(&kernel->files[LINUX_KALLSYMS], '\0'))
		return error_no_memory();
	uint64_t start = address_of(kernel, "_stext"), end = address_of(kernel, "_etext");

	if (!start || end <= start)
		return lacks(image_path, "_stext", "KALLSYMS");
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++) {
		kernel->watched[i] = address_of(kernel, watches[i].function);
		if (kernel->watched[i])
			remote_request(kernel->remote, REQUEST_WATCH, kernel->watched[i]);
		else if (watches[i].needs)
			return lacks(image_path, watches[i].function, watches[i].needs);
	}
	struct sl_error *error = linux_describe_image(kernel, start, end) ?
					 find_members(kernel, image_path) :
					 error_no_memory();

	return error || !kernel->filter ? error : linux_set_filters(kernel);
}

bool linux_stopped(struct linux_kernel *kernel, uint64_t address, const uint64_t *arguments)
{
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++) {
		if (kernel->watched[i] == address)
			return watches[i].handle(kernel, arguments);
	}
	return true;
}

void linux_deinit(struct linux_kernel *kernel)
{
	for (unsigned i = 0; i < LINUX_FILE_COUNT; i++)
		vec_deinit(&kernel->files[i]);
	sl_error_destroy(kernel->filter_problem);
	map_deinit(&kernel->known_tasks);
	names_deinit(&kernel->names);
}
