#include "debug/dwarf_file.h"

#include <elfutils/libdwelf.h>

#include "debug/companion.h"

static Dwarf *open_dwarf(const struct elf_file *file)
{
	/* libelf rewrites a section's header when it unpacks the section. */
	if (!file->elf || !elf_file_make_writable(file))
		return NULL;
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

void dwarf_file_open(struct code_store *store, const struct elf_file *file, struct dwarf_file *ret)
{
	const void *id_bytes;
	ssize_t size_bytes;
	struct build_id id;
	const char *path;

	*ret = (struct dwarf_file){ .dwarf = open_dwarf(file) };
	size_bytes = ret->dwarf ? dwelf_dwarf_gnu_debugaltlink(ret->dwarf, &path, &id_bytes) : 0;
	if (size_bytes <= 0)
		return;
	id = build_id_of(id_bytes, (size_t)size_bytes);
	companion_shared_dwarf(store, path, &id, &ret->shared_file);
	ret->shared_dwarf = open_dwarf(&ret->shared_file);
	if (ret->shared_dwarf)
		dwarf_setalt(ret->dwarf, ret->shared_dwarf);
}

void dwarf_file_deinit(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	dwarf_end(file->shared_dwarf);
	elf_file_deinit(&file->shared_file);
}
