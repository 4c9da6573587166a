#include "formats/memory_dumps.h"

#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "os/module_name.h"

/* A dump whose file is absent and whose length is not given is named as missing this far. */
#define UNKNOWN_LENGTH_BYTES 4096

struct dump {
	struct map_event map;
	/* Such as "S" or "EL2"; empty for any. */
	const char *space;
};

typedef VEC(struct dump) dump_list;

struct sl_error *memory_add_process(int32_t pid, const char *name, struct recording *recording)
{
	struct event event = { .kind = EVENT_COMM, .pid = pid, .tid = pid, .cpu = ID_UNKNOWN };

	event.comm = names_intern(&recording->names, name, SIZE_MAX);
	return event.comm && vec_push(&recording->events, event) ? NULL : error_no_memory();
}

static struct sl_error *add_map(struct map_event map, int32_t pid, struct recording *recording)
{
	struct event event = { .kind = EVENT_MAP, .pid = pid, .tid = pid, .cpu = ID_UNKNOWN };

	if (map.size_bytes > UINT64_MAX - map.start)
		return error_create(SL_ERROR_INPUT,
				    "%s: at 0x%" PRIx64
				    " it runs past the end of memory; correct its address",
				    map.path, map.start);
	map.kind = MAP_KIND_DUMP;
	map.executable = true;
	event.map = map;
	return !map.size_bytes || vec_push(&recording->events, event) ? NULL : error_no_memory();
}

static uint64_t rest_of_file_bytes(const struct recording *recording, const struct map_event *map)
{
	uint64_t size_bytes = vfs_file_bytes(recording->vfs, map->path);

	return size_bytes > map->offset ? size_bytes - map->offset : UNKNOWN_LENGTH_BYTES;
}

static struct sl_error *read_dump(const struct ini_section *section, struct recording *recording,
				  struct dump *ret)
{
	const char *space = ini_value(section, "space"), *file, *address;
	struct sl_error *error = ini_require(section, "file", &file);
	struct map_event *map = &ret->map;

	*ret = (struct dump){ .space = space ? space : "" };
	if (error || (error = ini_require(section, "address", &address)) ||
	    (error = ini_number(section, "address", &map->start)) ||
	    (error = ini_number(section, "offset", &map->offset)) ||
	    (error = ini_number(section, "length", &map->size_bytes)))
		return error;
	map->name = names_intern(&recording->names, file, SIZE_MAX);
	map->path = ini_file_path(recording->vfs, recording->folder, file, &recording->arena);
	if (!map->name || !map->path)
		return error_no_memory();
	if (!map->size_bytes)
		map->size_bytes = rest_of_file_bytes(recording, map);
	return NULL;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct dump *)a)->map.start, ((const struct dump *)b)->map.start);
}

static bool same_bytes(const struct map_event *a, const struct map_event *b)
{
	return a->name == b->name && a->start - a->offset == b->start - b->offset;
}

/*
 * A core has one address space here. That is exact until two of its real ones
 * hold different bytes at one address, and then either choice could be wrong.
 */
static struct sl_error *check_spaces(dump_list *dumps, const char *path)
{
	const struct dump *reach = NULL;

	vec_sort(dumps, compare_starts);
	vec_for_each(dump, dumps) {
		uint64_t reach_end = reach ? reach->map.start + reach->map.size_bytes : 0;

		if (dump->map.start < reach_end && strcasecmp(dump->space, reach->space) != 0 &&
		    !same_bytes(&dump->map, &reach->map))
			return error_create(
				SL_ERROR_UNSUPPORTED,
				"%s: %s and %s both hold 0x%" PRIx64
				" in different address spaces; remove the dump that the trace did not run in",
				path, reach->map.name, dump->map.name, dump->map.start);
		if (dump->map.start + dump->map.size_bytes > reach_end)
			reach = dump;
	}
	return NULL;
}

struct sl_error *memory_add_dumps(const struct ini_section *first, int32_t pid,
				  struct recording *recording)
{
	struct sl_error *error = NULL;
	dump_list dumps = { 0 };

	for (const struct ini_section *at = first; at && !error; at = at->next) {
		struct dump dump;

		if (strncasecmp(at->name, "dump", 4) != 0)
			continue;
		error = read_dump(at, recording, &dump);
		if (!error)
			error = add_map(dump.map, pid, recording);
		if (!error && !vec_push(&dumps, dump))
			error = error_no_memory();
	}
	if (!error && dumps.count)
		error = check_spaces(&dumps, first->path);
	vec_deinit(&dumps);
	return error;
}

/* @base, if not NULL, is where the file's first byte was loaded. */
static struct sl_error *add_segments(Elf *elf, struct map_event map, const uint64_t *base,
				     int32_t pid, struct recording *recording)
{
	size_t events_before = recording->events.count;
	struct sl_error *error = NULL;
	GElf_Ehdr header;
	GElf_Phdr segment;
	uint64_t bias = 0;

	if (gelf_getehdr(elf, &header) && header.e_machine != EM_AARCH64 &&
	    header.e_machine != EM_ARM)
		return error_create(SL_ERROR_INPUT,
				    "%s: is not built for Arm; give the program that was traced",
				    map.path);
	for (int i = 0; !error && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (base)
			bias = *base - (segment.p_vaddr - segment.p_offset);
		base = NULL;
		map.start = segment.p_vaddr + bias;
		map.offset = segment.p_offset;
		map.size_bytes = segment.p_filesz;
		if (segment.p_flags & PF_X)
			error = add_map(map, pid, recording);
	}
	if (error || recording->events.count > events_before)
		return error;
	return error_create(
		SL_ERROR_INPUT,
		"%s: has no executable segment; give the linked program, not an object or a debug file",
		map.path);
}

bool memory_split_address(const char *argument, size_t *length_ret, uint64_t *address_ret)
{
	const char *at = strrchr(argument, '@');
	bool is_placed = at && ini_parse_number(at + 1, address_ret);

	*length_ret = is_placed ? (size_t)(at - argument) : strlen(argument);
	return is_placed;
}

bool memory_is_module(const char *argument)
{
	char path[PATH_MAX];
	uint64_t address;
	size_t length;

	memory_split_address(argument, &length, &address);
	(void)snprintf(path, sizeof(path), "%.*s", (int)MIN(length, sizeof(path)), argument);
	return module_name_of_file(path).length;
}

struct sl_error *memory_add_program(const char *argument, int32_t pid, struct recording *recording)
{
	struct map_event map = { 0 };
	size_t length;
	bool placed = memory_split_address(argument, &length, &map.start);
	struct sl_error *error;
	struct mapped_file file;
	Elf *elf;

	if (strchr(argument, '@') && !placed && !vfs_has(recording->vfs, argument))
		return error_create(SL_ERROR_USAGE,
				    "%s: is neither a file nor FILE@ADDRESS, such as app@0x400000",
				    argument);
	map.name = map.path = names_intern(&recording->names, argument, length);
	if (!map.path)
		return error_no_memory();
	error = vfs_map(recording->vfs, map.path, &file);
	if (error)
		return error;
	elf_version(EV_CURRENT);
	elf = elf_memory((char *)file.bytes, file.size_bytes);
	if (elf_kind(elf) == ELF_K_ELF) {
		error = add_segments(elf, map, placed ? &map.start : NULL, pid, recording);
	} else if (placed) {
		map.size_bytes = rest_of_file_bytes(recording, &map);
		error = add_map(map, pid, recording);
	} else {
		error = error_create(SL_ERROR_INPUT,
				     "%s: is not an ELF file; give a raw image as FILE@ADDRESS",
				     map.path);
	}
	elf_end(elf);
	file_unmap(&file);
	return error;
}

struct sl_error *memory_add_to_all(const char *argument, struct recording *recording)
{
	struct sl_error *error = NULL;

	for (size_t i = 0; !error && i < recording->sources.count; i++) {
		const struct trace_source *sources = recording->sources.items;
		size_t first = 0;

		while (sources[first].fixed_pid != sources[i].fixed_pid)
			first++;
		if (first == i)
			error = memory_add_program(argument, sources[i].fixed_pid, recording);
	}
	return error;
}
