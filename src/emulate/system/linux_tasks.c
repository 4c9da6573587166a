/* The guest's tasks and their mappings. */
#include <limits.h>
#include <sys/mman.h>

#include "emulate/system/linux.h"

#define TASK_COMM_BYTES 16
/* The low bits of an area's flags are those of mmap()'s protection, and then this. */
#define AREA_SHARED 8

struct guest_task {
	int32_t pid, tid;
};

static struct guest_task read_task(struct linux_kernel *kernel, uint64_t task)
{
	return (struct guest_task){ remote_s32(kernel->remote, task + kernel->offsets[TASK_TGID]),
				    remote_s32(kernel->remote, task + kernel->offsets[TASK_PID]) };
}

static const struct task *current_task(const struct linux_kernel *kernel)
{
	return &kernel->blocks->cpu->unit->task;
}

static bool name_task(struct linux_kernel *kernel, const struct record_origin *origin,
		      uint64_t task, bool is_exec)
{
	char comm[TASK_COMM_BYTES] = "swapper";

	/* Every CPU's idle task has tid 0. */
	if (origin->tid)
		remote_text(kernel->remote, task + kernel->offsets[TASK_COMM], comm, sizeof(comm));
	perf_write_comm(linux_writer(kernel), origin, comm, is_exec);
	return map_put(&kernel->known_tasks, (uint32_t)origin->tid, 0, 0);
}

/* cpu_switch_to(previous, next) */
bool linux_switched(struct linux_kernel *kernel, const uint64_t *arguments)
{
	struct guest_task next = read_task(kernel, arguments[1]);
	struct record_origin origin = units_origin(kernel->blocks->text->units, next.pid, next.tid);

	blocks_switch(kernel->blocks, next.pid, next.tid);
	return map_get(&kernel->known_tasks, (uint32_t)next.tid, 0) != MAP_NONE ||
	       name_task(kernel, &origin, arguments[1], false);
}

/* perf_event_fork(child) */
bool linux_forked(struct linux_kernel *kernel, const uint64_t *arguments)
{
	struct guest_task child = read_task(kernel, arguments[0]);
	const struct task *parent = current_task(kernel);
	struct record_origin origin = linux_change(kernel, parent->pid, parent->tid);
	struct text_space *space = text_space(kernel->blocks->text, child.pid);

	perf_write_task(linux_writer(kernel), &origin, PERF_RECORD_FORK,
			(int32_t[]){ child.pid, parent->pid, child.tid, parent->tid });
	return space && map_put(&kernel->known_tasks, (uint32_t)child.tid, 0, 0) &&
	       (child.pid == parent->pid ||
		text_fork(kernel->blocks->text, space, kernel->blocks->cpu->space));
}

/* perf_event_comm(task, is_exec) */
bool linux_renamed(struct linux_kernel *kernel, const uint64_t *arguments)
{
	struct guest_task task = read_task(kernel, arguments[0]);
	struct record_origin origin = linux_change(kernel, task.pid, task.tid);
	bool is_exec = arguments[1] & 1;

	if (is_exec) {
		/* A thread that execs takes its leader's tid. */
		blocks_switch(kernel->blocks, task.pid, task.tid);
		text_unmap(kernel->blocks->text, kernel->blocks->cpu->space, 0, UINT64_MAX);
	}
	return name_task(kernel, &origin, arguments[0], is_exec);
}

/* perf_event_exit_task(task) */
bool linux_exited(struct linux_kernel *kernel, const uint64_t *arguments)
{
	struct guest_task task = read_task(kernel, arguments[0]);
	struct record_origin origin = linux_change(kernel, task.pid, task.tid);

	perf_write_task(linux_writer(kernel), &origin, PERF_RECORD_EXIT,
			(int32_t[]){ task.pid, task.pid, task.tid, task.tid });
	return true;
}

/* The path within its file system, built from the end of @buffer. One too long loses its start. */
static const char *read_path(struct linux_kernel *kernel, uint64_t file,
			     char buffer[static PATH_MAX])
{
	uint64_t entry = linux_member(kernel, file + kernel->offsets[FILE_PATH], PATH_ENTRY);
	char *start = buffer + PATH_MAX - 1;

	*start = '\0';
	for (uint64_t child = 0; entry != child;) {
		char name[NAME_MAX + 1];

		remote_text(kernel->remote,
			    linux_member(kernel, entry + kernel->offsets[ENTRY_NAME], NAME_TEXT),
			    name, sizeof(name));
		size_t length = strlen(name);

		if (!strcmp(name, "/") || length >= (size_t)(start - buffer))
			break;
		start = memcpy(start - length, name, length);
		*--start = '/';
		child = entry;
		entry = linux_member(kernel, entry, ENTRY_PARENT);
	}
	return start;
}

/* A special mapping's private data begins with its name. */
static bool is_vdso(struct linux_kernel *kernel, uint64_t area)
{
	uint64_t special = linux_member(kernel, area, AREA_PRIVATE);
	char name[sizeof("[vdso]") + 1] = "";

	if (special)
		remote_text(kernel->remote, remote_u64(kernel->remote, special), name,
			    sizeof(name));
	return !strcmp(name, "[vdso]");
}

/* Finds the region's file. One that came from the host is recorded under its path there. */
static bool identify(struct linux_kernel *kernel, uint64_t area, struct text_region *region,
		     struct build_id *id_ret)
{
	uint64_t file = linux_member(kernel, area, AREA_FILE);
	char buffer[PATH_MAX];

	if (!file) {
		const byte_vec *vdso = &kernel->files[LINUX_VDSO];

		if (is_vdso(kernel, area)) {
			region->path = "[vdso]";
			region->file = (struct mapped_file){ vdso->items, vdso->count };
		}
		return true;
	}
	const char *path = read_path(kernel, file, buffer);
	const struct root_file *source = root_find(kernel->root, path);

	region->offset = linux_member(kernel, area, AREA_PAGE_OFFSET) * LINK_PAGE_BYTES;
	if (source && source->is_elf) {
		path = source->host_path;
		region->file = source->contents;
		*id_ret = source->build_id;
	}
	region->path = names_intern(&kernel->names, path, SIZE_MAX);
	return region->path;
}

/* perf_event_mmap(area) */
bool linux_mapped(struct linux_kernel *kernel, const uint64_t *arguments)
{
	uint64_t area = arguments[0], flags = linux_member(kernel, area, AREA_FLAGS);
	const struct task *task = current_task(kernel);

	if (!(flags & PROT_EXEC))
		return true;
	struct text_region region = { .start = linux_member(kernel, area, AREA_START),
				      .end = linux_member(kernel, area, AREA_END) };
	struct writer_mapping mapping = { .start = region.start,
					  .size_bytes = region.end - region.start,
					  .prot = flags & (PROT_READ | PROT_WRITE | PROT_EXEC),
					  .flags = flags & AREA_SHARED ? MAP_SHARED : MAP_PRIVATE };
	struct record_origin origin = linux_change(kernel, task->pid, task->tid);

	if (!identify(kernel, area, &region, &mapping.build_id))
		return false;
	mapping.offset = region.offset;
	mapping.path = region.path ? region.path : "//anon";
	perf_write_mapping(linux_writer(kernel), &origin, &mapping);
	/* All processes have the same vDSO, so one copy serves. */
	if (region.file.size_bytes && region.file.bytes == kernel->files[LINUX_VDSO].items &&
	    !kernel->has_sent_vdso) {
		perf_write_poke(linux_writer(kernel), &origin, region.start, region.file.bytes,
				region.file.size_bytes);
		kernel->has_sent_vdso = true;
	}
	return text_map(kernel->blocks->text, kernel->blocks->cpu->space, region);
}
