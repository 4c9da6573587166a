#include "symbols/dwarf_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>

#include "symbols/companion.h"
#include "symbols/zstd_sections.h"

static Dwarf *open_dwarf(const struct elf_file *file, struct elf_file *unpacked_ret)
{
	/* A module's DWARF is wrong unless it has been relocated, which unpacks it if libelf can.
	 */
	if (file->elf && zstd_sections_exist(file) && file->header.e_type != ET_REL) {
		zstd_sections_unpack(file, unpacked_ret);
		file = unpacked_ret;
	}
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

	*ret = (struct dwarf_file){ .vfs = store->recording->vfs };
	ret->dwarf = open_dwarf(file, &ret->unpacked);
	ret->is_packed = file->elf && !ret->unpacked.elf && zstd_sections_exist(file);
	size_bytes = ret->dwarf ? dwelf_dwarf_gnu_debugaltlink(ret->dwarf, &path, &id_bytes) : 0;
	if (size_bytes <= 0)
		return;
	id = build_id_of(id_bytes, (size_t)size_bytes);
	companion_shared_dwarf(store, path, &id, &ret->shared_file);
	ret->shared_dwarf = open_dwarf(&ret->shared_file, &ret->shared_unpacked);
	ret->lacks_shared_file = !ret->shared_dwarf;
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

static const char *find_missing_split(const struct dwarf_file *file)
{
	Dwarf_CU *at = NULL;
	Dwarf_Die unit;

	while (file->dwarf && !dwarf_get_units(file->dwarf, at, &at, NULL, NULL, &unit, NULL))
		if (dwarf_split_name(&unit) && !dwarf_file_follow_split(file, &unit))
			return dwarf_split_name(&unit);
	return NULL;
}

bool dwarf_file_obstacle(const struct dwarf_file *file, struct arena *arena, const char **ret)
{
	const char *split = find_missing_split(file);

	if (file->is_packed)
		*ret = "its DWARF is compressed with zstd, and cannot be unpacked here; try objcopy --decompress-debug-sections";
	else if (file->lacks_shared_file)
		*ret = "dwz moved part of its DWARF to a file that was not found; install its debug package, or pass that file with --code";
	else if (split)
		*ret = arena_format(
			arena,
			"it was built with -gsplit-dwarf, and part of its DWARF is missing because %s is not where it was built, or is of another build; a .dwp package is not read, nor an object file of -gsplit-dwarf=single",
			split);
	else
		*ret = NULL;
	return *ret || !split;
}

void dwarf_file_deinit(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	dwarf_end(file->shared_dwarf);
	elf_file_deinit(&file->shared_file);
	elf_file_deinit(&file->unpacked);
	elf_file_deinit(&file->shared_unpacked);
}
