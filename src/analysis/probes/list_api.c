/* Listing the probes of a file or a process. */
#include <errno.h>
#include <limits.h>

#include "os/proc_maps.h"
#include "sdt/definition.h"
#include "sightline_probes.h"
#include "symbols/debug.h"

struct listing {
	/* First, so that the caller's pointer is ours. */
	struct sl_probes probes;
	struct sl_ledger ledger;
	VEC(const struct sl_probe_site *) sites;
	VEC(const struct sl_gap *) gaps;
	struct names names;
	/* How many sites each provider and name has so far, by their interned addresses. */
	struct map site_counts;
	struct arena arena;
};

/* The file being listed, and what names its code. */
struct source {
	const char *dso;
	struct elf_file file;
	struct sdt_notes notes;
	struct recording no_recording;
	struct code_store *store;
	struct debug *debug;
	struct code *code;
};

/* @message is NULL if memory ran out. */
static struct sl_error *add_gap(struct listing *listing, const char *reason, const char *dso,
				uint64_t count, const char *message)
{
	struct sl_gap gap = { .reason = reason, .message = message, .dso = dso, .count = count };
	const struct sl_gap *copy = arena_copy(&listing->arena, &gap, sizeof(gap));

	return message && copy && vec_push(&listing->gaps, copy) ? NULL : error_no_memory();
}

static bool describe_arguments(struct listing *listing, const struct sdt_site *site,
			       struct sl_probe_site *ret)
{
	size_t count = site->operand_count;
	struct sl_probe_argument *items =
		arena_alloc(&listing->arena, (count + 1) * sizeof(*items));
	const struct sl_probe_argument **list =
		arena_alloc(&listing->arena, (count + 1) * sizeof(void *));

	for (size_t i = 0; items && list && i < count; i++) {
		const struct sdt_operand *operand = &site->operands[i];

		items[i] = (struct sl_probe_argument){
			names_intern(&listing->names, operand->spec.start, operand->spec.length),
			operand->problem, operand->size_bytes, operand->is_signed, operand->is_float
		};
		list[i] = &items[i];
		if (!items[i].spec)
			return false;
	}
	ret->arguments = list;
	ret->argument_count = count;
	return items && list;
}

static struct sl_error *describe_place(struct listing *listing, struct source *source,
				       uint64_t offset, struct sl_probe_site *ret)
{
	struct symbol symbol = { 0 };
	struct source_line line = { 0 };
	struct sl_error *error = debug_symbol(source->debug, source->code, offset, &symbol);

	if (!error)
		error = debug_line(source->debug, source->code, offset, &line);
	if (symbol.name)
		ret->symbol = names_intern(&listing->names, symbol.name, SIZE_MAX);
	if (line.file)
		ret->srcline = arena_format(&listing->arena, "%s:%u", line.file, line.line);
	if (!error && ((symbol.name && !ret->symbol) || (line.file && !ret->srcline)))
		return error_no_memory();
	return error;
}

static struct sl_error *note_bad_arguments(struct listing *listing, const struct sdt_site *site,
					   const struct sl_probe_site *shown)
{
	const char *text = site->unread;

	for (unsigned i = site->operand_count; i--;)
		if (site->operands[i].malformed)
			text = shown->arguments[i]->spec;
	if (!text)
		return NULL;
	return add_gap(
		listing, "bad_argument", shown->dso, 1,
		arena_format(
			&listing->arena,
			"%s: the note of %s:%s is damaged: '%.60s' is not an argument; the others can still be recorded",
			shown->dso, site->provider, site->name, text));
}

static struct sl_error *add_site(struct listing *listing, struct source *source,
				 const struct sdt_site *site)
{
	struct sl_probe_site *shown = arena_alloc(&listing->arena, sizeof(*shown));
	const char *provider = names_intern(&listing->names, site->provider, SIZE_MAX);
	const char *name = names_intern(&listing->names, site->name, SIZE_MAX);
	uint32_t earlier = map_get(&listing->site_counts, (uintptr_t)provider, (uintptr_t)name);

	if (!shown || !provider || !name)
		return error_no_memory();
	earlier = earlier == MAP_NONE ? 0 : earlier;
	*shown = (struct sl_probe_site){
		.dso = source->dso,
		.provider = provider,
		.name = name,
		.address = site->address,
		.semaphore = site->semaphore,
		.definition = sdt_definition(source->notes.arch, site, source->dso, earlier,
					     &listing->arena),
	};
	if (!shown->definition || !describe_arguments(listing, site, shown) ||
	    !map_put(&listing->site_counts, (uintptr_t)provider, (uintptr_t)name, earlier + 1) ||
	    !vec_push(&listing->sites, shown))
		return error_no_memory();
	struct sl_error *error = describe_place(listing, source, site->offset, shown);

	return error ? error : note_bad_arguments(listing, site, shown);
}

static struct sl_error *open_code(struct source *source, const char *path)
{
	struct map_event map = { .kind = MAP_KIND_FILE,
				 .executable = true,
				 .build_id = source->file.build_id,
				 .name = path };
	uint64_t offset;
	struct sl_error *error;

	source->no_recording.vfs = vfs_create();
	if (!source->no_recording.vfs)
		return error_no_memory();
	error = code_store_create(&source->no_recording, &(struct code_options){ 0 },
				  &source->store);
	if (!error)
		error = debug_create(source->store, &source->debug);
	return error ? error : code_store_get(source->store, &map, 0, &offset, &source->code);
}

static struct sl_error *add_source(struct listing *listing, struct source *source, const char *path)
{
	struct sdt_notes *notes = &source->notes;
	struct sl_error *error = NULL;

	if (!sdt_notes_read(&source->file, notes))
		return error_no_memory();
	if (notes->sites.count)
		error = open_code(source, path);
	for (size_t i = 0; !error && i < notes->sites.count; i++)
		error = add_site(listing, source, &notes->sites.items[i]);
	error = vfs_check(source->no_recording.vfs, error);
	if (error || !notes->damaged)
		return error;
	return add_gap(listing, "damaged_note", source->dso, notes->damaged,
		       arena_format(&listing->arena, "%s: is damaged: %s; copy or build it again",
				    source->dso, notes->damage));
}

static void source_deinit(struct source *source)
{
	debug_destroy(source->debug);
	code_store_destroy(source->store);
	vfs_destroy(source->no_recording.vfs);
	sdt_notes_deinit(&source->notes);
	elf_file_deinit(&source->file);
}

static const char *why_unusable(const struct elf_file *file)
{
	const GElf_Ehdr *header = &file->header;

	if (header->e_ident[EI_DATA] != ELFDATA2LSB)
		return "is big-endian, and only little-endian files can be read";
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return "is not linked, so its probes have no addresses; name the program or library";
	if (header->e_shoff > file->size_bytes ||
	    (uint64_t)header->e_shnum * header->e_shentsize > file->size_bytes - header->e_shoff)
		return "is truncated: its table of sections is missing; copy it again";
	return NULL;
}

static struct sl_error *add_named_file(struct listing *listing, const char *path)
{
	CLEANUP(source_deinit) struct source source = { 0 };
	struct mapped_file mapping;
	char absolute[PATH_MAX];
	struct sl_error *error = file_map(path, &mapping);

	if (error)
		return error;
	if (!elf_file_init(&source.file, mapping, 0, mapping.size_bytes)) {
		file_unmap(&mapping);
		return error_create(SL_ERROR_INPUT,
				    "%s: is not an ELF file; name a program or a shared library",
				    path);
	}
	if (why_unusable(&source.file))
		return error_create(SL_ERROR_INPUT, "%s: %s", path, why_unusable(&source.file));
	source.dso =
		names_intern(&listing->names, realpath(path, absolute) ? absolute : path, SIZE_MAX);
	return source.dso ? add_source(listing, &source, source.dso) : error_no_memory();
}

static struct sl_error *add_mapped_file(struct listing *listing, struct process_maps *maps,
					const struct maps_line *mapping)
{
	CLEANUP(source_deinit) struct source source = { 0 };
	const char *path = process_maps_reach(maps, mapping);
	struct mapped_file bytes;

	source.dso = names_intern(&listing->names, mapping->path, SIZE_MAX);
	if (!path || !source.dso)
		return error_no_memory();
	struct sl_error *error = file_map(path, &bytes);

	if (error) {
		sl_error_destroy(error);
		return add_gap(listing, "missing_code", source.dso, 1,
			       arena_format(&listing->arena, "%s: cannot be read; run as root",
					    source.dso));
	}
	if (elf_file_init(&source.file, bytes, 0, bytes.size_bytes))
		return add_source(listing, &source, path);
	file_unmap(&bytes);
	return NULL;
}

static struct sl_error *add_process(struct listing *listing, int32_t pid)
{
	CLEANUP(process_maps_deinit) struct process_maps maps = { 0 };
	CLEANUP(map_deinit) struct map seen = { 0 };
	int errnum = process_maps_read(pid, &maps);
	struct sl_error *error = NULL;

	if (errnum == ENOENT)
		return error_create(SL_ERROR_INPUT, "there is no process %d", pid);
	if (errnum)
		return error_system(errnum, "cannot read the mappings of process %d", pid);
	vec_for_each(mapping, &maps.list) {
		if (error || !mapping->executable ||
		    map_get(&seen, mapping->device, mapping->inode) != MAP_NONE)
			continue;
		error = map_put(&seen, mapping->device, mapping->inode, 0) ?
				add_mapped_file(listing, &maps, mapping) :
				error_no_memory();
	}
	return error;
}

static int compare_sites(const void *left, const void *right)
{
	const struct sl_probe_site *a = *(const struct sl_probe_site *const *)left;
	const struct sl_probe_site *b = *(const struct sl_probe_site *const *)right;
	int order = strcmp(a->dso, b->dso);

	order = order ? order : strcmp(a->provider, b->provider);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : COMPARE(a->address, b->address);
}

/* Lists the file at @path, or if that is NULL the process. */
static struct sl_error *list(const char *path, int32_t pid, struct sl_probes **ret)
{
	struct listing *listing = calloc(1, sizeof(*listing));

	if (!listing)
		return error_no_memory();
	elf_version(EV_CURRENT);
	struct sl_error *error = path ? add_named_file(listing, path) : add_process(listing, pid);

	if (error) {
		sl_probes_destroy(&listing->probes);
		return error;
	}
	vec_sort(&listing->sites, compare_sites);
	listing->ledger.sampled = true;
	listing->ledger.gaps = listing->gaps.items;
	listing->ledger.gap_count = listing->gaps.count;
	listing->probes =
		(struct sl_probes){ listing->sites.items, listing->sites.count, &listing->ledger };
	*ret = &listing->probes;
	return NULL;
}

struct sl_error *sl_probes_of_file(const char *path, struct sl_probes **ret)
{
	return list(path, SL_UNKNOWN, ret);
}

struct sl_error *sl_probes_of_process(int32_t pid, struct sl_probes **ret)
{
	return list(NULL, pid, ret);
}

void sl_probes_destroy(struct sl_probes *probes)
{
	struct listing *listing = (struct listing *)probes;

	if (!listing)
		return;
	vec_deinit(&listing->sites);
	vec_deinit(&listing->gaps);
	names_deinit(&listing->names);
	map_deinit(&listing->site_counts);
	arena_deinit(&listing->arena);
	free(listing);
}
