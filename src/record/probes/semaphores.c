#include "record/probes/semaphores.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "code/elf.h"
#include "os/sysfs.h"

/* In a semaphore's high byte, so that other tracers may go on counting in the low one. */
#define RAISED_BIT 0x40

bool semaphore_is_shadowed(const struct elf_file *elf, const struct probe_site *site)
{
	uint64_t page_bytes = (uint64_t)getpagesize(), page = site->semaphore_offset / page_bytes;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) && segment.p_filesz &&
		    page >= segment.p_offset / page_bytes &&
		    page <= (segment.p_offset + segment.p_filesz - 1) / page_bytes &&
		    segment.p_vaddr - segment.p_offset != site->semaphore - site->semaphore_offset)
			return true;
	return false;
}

/* Not while the loader is half way through the file. */
static bool is_in_place(const struct process_maps *maps, const struct maps_line *text,
			const struct probe_site *site, uint64_t address)
{
	vec_for_each(mapping, &maps->list)
		if (address >= mapping->start && address < mapping->end)
			return mapping->writable && !mapping->shared &&
			       mapping->inode == text->inode &&
			       address - mapping->start + mapping->offset == site->semaphore_offset;
	return false;
}

static void set_in_mapping(const struct process_maps *maps, const struct maps_line *text,
			   const struct probe_file *file, int memory_fd, bool raised)
{
	vec_for_each(item, &file->sites) {
		const struct probe_site *site = *item;
		uint64_t into = site->offset - text->offset;
		uint64_t address = text->start + into - site->address + site->semaphore;
		uint8_t high;

		if (!site->is_shadowed || into >= text->end - text->start ||
		    !is_in_place(maps, text, site, address) ||
		    pread(memory_fd, &high, 1, (off_t)address + 1) != 1 ||
		    (bool)(high & RAISED_BIT) == raised)
			continue;
		high ^= RAISED_BIT;
		(void)!pwrite(memory_fd, &high, 1, (off_t)address + 1);
	}
}

static const struct probe_file *file_at(const struct selection *selection, const char *path)
{
	struct stat mapped, known;

	if (stat(path, &mapped))
		return NULL;
	vec_for_each(file, &selection->files)
		if (!fstat((*file)->fd, &known) && known.st_ino == mapped.st_ino &&
		    known.st_dev == mapped.st_dev)
			return *file;
	return NULL;
}

struct sl_error *semaphores_set(const struct selection *selection, pid_t pid, bool raised)
{
	CLEANUP(process_maps_deinit) struct process_maps maps = { 0 };
	int errnum = selection->has_shadowed_site ? process_maps_read(pid, &maps) : ENOENT;
	char memory[32];
	int fd;

	(void)snprintf(memory, sizeof(memory), "/proc/%d/mem", pid);
	fd = errnum ? -1 : open(memory, O_RDWR | O_CLOEXEC);
	for (size_t i = 0; fd >= 0 && !errnum && i < maps.list.count; i++) {
		const struct maps_line *text = &maps.list.items[i];
		const struct probe_file *file;
		const char *path;

		if (!text->executable)
			continue;
		path = process_maps_reach(&maps, text);
		if (!path)
			errnum = ENOMEM;
		else if ((file = file_at(selection, path)))
			set_in_mapping(&maps, text, file, fd, raised);
	}
	if (fd >= 0)
		close(fd);
	return errnum == ENOMEM ? error_no_memory() : NULL;
}

struct sl_error *semaphores_set_everywhere(const struct selection *selection, bool raised)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct sl_error *error = NULL;
	name_list names = { 0 };

	if (selection->has_shadowed_site && !sysfs_list(&arena, &names, "/proc"))
		error = error_no_memory();
	for (size_t i = 0; !error && i < names.count; i++) {
		pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);

		error = pid > 0 ? semaphores_set(selection, pid, raised) : NULL;
	}
	vec_deinit(&names);
	return error;
}
