#include "symbols/dwarf_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>

#include "symbols/companion.h"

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

	*ret = (struct dwarf_file){ .dwarf = open_dwarf(file), .vfs = store->recording->vfs };
	size_bytes = ret->dwarf ? dwelf_dwarf_gnu_debugaltlink(ret->dwarf, &path, &id_bytes) : 0;
	if (size_bytes <= 0)
		return;
	id = build_id_of(id_bytes, (size_t)size_bytes);
	companion_shared_dwarf(store, path, &id, &ret->shared_file);
	ret->shared_dwarf = open_dwarf(&ret->shared_file);
	if (ret->shared_dwarf)
		dwarf_setalt(ret->dwarf, ret->shared_dwarf);
	else
		/* libdw would open the path itself, even a FIFO. This is our private copy. */
		*(char *)path = '\0';
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

const char *dwarf_split_name(Dwarf_Die *unit)
{
	const char *name = text_of(unit, DW_AT_dwo_name);

	return name ? name : text_of(unit, DW_AT_GNU_dwo_name);
}

/* libdw opens the file itself, so what it would open is checked first. */
bool dwarf_file_follow_split(const struct dwarf_file *file, Dwarf_Die *unit)
{
	const char *name = dwarf_split_name(unit), *folder = text_of(unit, DW_AT_comp_dir);
	char path[PATH_MAX];
	Dwarf_Die split;

	if (!name || (name[0] != '/' && !folder))
		return false;
	if ((name[0] == '/' ? snprintf(path, sizeof(path), "%s", name) :
			      snprintf(path, sizeof(path), "%s/%s", folder, name)) >= PATH_MAX ||
	    !vfs_is_outside(file->vfs, path) || !vfs_has_file(file->vfs, path) ||
	    dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) || !split.addr)
		return false;
	*unit = split;
	return true;
}

void dwarf_file_deinit(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	dwarf_end(file->shared_dwarf);
	elf_file_deinit(&file->shared_file);
}
