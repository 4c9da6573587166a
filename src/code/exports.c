#include "code/exports.h"

#include "code/load.h"

bool kallsyms_search(const struct search *search)
{
	const struct code_store *store = search->store;
	const char *folder = store->recording->folder;

	if (store->kallsyms)
		return search_at(search, "%s", store->kallsyms);
	return (folder && search_at(search, "%s/kcore_dir/kallsyms", folder)) ||
	       (store->kernel &&
		search_perf_cache(search, code_build_id(store->kernel), "kallsyms"));
}

static void add(struct code_store *store, struct text name, uint64_t address)
{
	if (!vec_push(&store->exports, address) ||
	    !map_put(&store->export_of_name, hash_bytes(name.start, name.length), name.length,
		     store->exports.count - 1))
		vfs_note_no_memory(store->recording->vfs);
}

/* How much higher the recorded kernel ran than the listed one. */
static uint64_t slide_of(const struct code_store *store, struct lines lines)
{
	struct kernel_anchor anchor =
		store->kernel ? kernel_anchor_of(store->kernel) : (struct kernel_anchor){ 0 };
	struct kallsyms_line line;

	while (anchor.symbol && kallsyms_next(&lines, &line)) {
		if (text_equals(line.name, anchor.symbol))
			return anchor.address - line.address;
	}
	return 0;
}

static bool read_listing(void *context, const char *path)
{
	struct code_store *store = context;
	struct kernel_listing *listing = store->listing;
	struct kallsyms_line line;
	struct lines lines;
	struct sl_error *error = vfs_map(store->recording->vfs, path, &listing->file);

	if (!error)
		error = lines_init(&lines, path, listing->file.bytes, listing->file.size_bytes);
	uint64_t slide = error ? 0 : slide_of(store, lines);

	/* In another boot the image moved as a whole, but modules went anywhere. */
	while (!error && kallsyms_next(&lines, &line)) {
		line.address += slide;
		if (strchr("tTwW", line.kind) && !(slide && line.module.length) &&
		    !vec_push(&listing->lines, line))
			vfs_note_no_memory(store->recording->vfs);
	}
	sl_error_destroy(error);
	if (!listing->lines.count)
		file_unmap(&listing->file);
	return listing->lines.count;
}

const struct kernel_listing *kallsyms_functions(struct code_store *store)
{
	static const struct kernel_listing none;

	if (store->listing)
		return store->listing;
	store->listing = calloc(1, sizeof(*store->listing));
	if (store->listing)
		kallsyms_search(&(struct search){ store, read_listing, store });
	else
		vfs_note_no_memory(store->recording->vfs);
	return store->listing ? store->listing : &none;
}

void kernel_listing_destroy(struct kernel_listing *listing)
{
	if (!listing)
		return;
	file_unmap(&listing->file);
	vec_deinit(&listing->lines);
	free(listing);
}

static bool add_listed(struct code_store *store)
{
	const struct kernel_listing *listing = kallsyms_functions(store);

	vec_for_each(line, &listing->lines) {
		if (line->kind == 'T' || line->kind == 'W')
			add(store, line->name, line->address);
	}
	return store->exports.count;
}

static void add_linked(struct code_store *store)
{
	const struct code_file *file = code_load_locked(store->kernel);
	GElf_Shdr header;
	GElf_Sym symbol;
	uint64_t slide;

	if (!file->linked.count)
		return;
	slide = store->kernel->address + file->linked.items->start - file->linked.items->address;
	Elf_Data *symbols =
		elf_getdata(elf_file_section_of_type(&file->elf, SHT_SYMTAB, &header), NULL);

	for (int i = (int)header.sh_info; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf.elf, header.sh_link, symbol.st_name);

		if (name && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
			add(store, (struct text){ name, strlen(name) }, symbol.st_value + slide);
	}
}

uint64_t exports_find(struct code_store *store, const char *name)
{
	if (!store->has_exports && !add_listed(store) && store->kernel)
		add_linked(store);
	store->has_exports = true;
	uint32_t index = map_get(&store->export_of_name, hash_text(name), strlen(name));

	return index == MAP_NONE ? 0 : store->exports.items[index];
}
