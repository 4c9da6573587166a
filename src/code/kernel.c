/* The bytes of the kernel image, of modules and of generated kernel code. */
#include "code/load.h"

/* Turns file offsets into distances from the start of @code, for a file moved by @slide. */
static void place(extent_list *extents, const struct code *code, uint64_t slide)
{
	size_t kept = 0;

	vec_for_each(extent, extents) {
		uint64_t first = extent->address + slide, size_bytes = extent->end - extent->start;
		uint64_t skipped = first < code->address ? code->address - first : 0;
		uint64_t start = first + skipped - code->address;

		if (skipped >= size_bytes || start >= code->size_bytes)
			continue;
		extents->items[kept++] = (struct extent){
			.bytes = extent->bytes + skipped,
			.start = start,
			.end = start + MIN(size_bytes - skipped, code->size_bytes - start),
			.address = extent->address + skipped,
		};
	}
	extents->count = kept;
	extents_normalise(extents);
}

/* The kernel patches itself, so a copy of live text is better than any other file. */
static void prefer_kcore(struct code *code)
{
	struct code_file *file = code->file;
	struct code_store *store = file->store;
	extent_list live = { 0 };

	if (!store->kcore.elf && store->kcore_path &&
	    elf_file_fetch(&store->kcore, store->recording->shelf, store->kcore_path))
		elf_file_text(&store->kcore, &store->kcore_text);
	if (!extents_copy(&live, &store->kcore_text)) {
		vec_deinit(&live);
		load_fail(code, GAP_MISSING_CODE, "out of memory");
	}
	place(&live, code, 0);
	if (!live.count) {
		vec_deinit(&live);
		return;
	}
	vec_deinit(&file->text);
	file->text = live;
	file->gap = GAP_NONE;
	file->problem = NULL;
	file->found_path = store->kcore_path;
}

static bool find_vmlinux(struct attempt *attempt)
{
	struct code_store *store = attempt->code->file->store;
	const struct build_id *id = &attempt->code->file->build_id;
	struct search search = { store, attempt_file, attempt };

	if (store->vmlinux)
		return search_at(&search, "%s", store->vmlinux);
	return search_caches(&search, id, "elf") ||
	       (store->symfs &&
		(search_root(&search, "/vmlinux") || search_root(&search, "/boot/vmlinux"))) ||
	       search_by_id(&search, id) || search_by_name(&search, "vmlinux");
}

/* The map's name ends with the symbol's, and its address is the map's offset or else its start. */
struct kernel_anchor kernel_anchor_of(const struct code *image)
{
	uint64_t address = image->file->map_offset ? image->file->map_offset : image->address;
	const char *bracket = strchr(image->name, ']');

	return (struct kernel_anchor){ address && bracket && bracket[1] ? bracket + 1 : NULL,
				       address };
}

/* How far the kernel ran from where it was linked. */
static bool find_slide(const struct code *code, uint64_t *ret)
{
	struct kernel_anchor anchor = kernel_anchor_of(code);
	uint64_t linked;

	if (!anchor.symbol || !elf_file_find_symbol(&code->file->elf, anchor.symbol, &linked))
		return false;
	*ret = anchor.address - linked;
	return true;
}

static void load_image(struct code *code)
{
	struct attempt attempt = { .code = code, .remedy = "--vmlinux FILE" };
	struct code_file *file = code->file;
	uint64_t slide;

	if (!find_vmlinux(&attempt)) {
		attempt_give_up(&attempt, "the kernel image was not found");
	} else if (!file->gap && find_slide(code, &slide)) {
		place(&file->linked, code, slide);
		place(&file->text, code, slide);
	} else if (!file->gap) {
		load_fail(
			code, GAP_MISSING_CODE,
			"cannot tell where %s was loaded; it needs its symbols, and the recording the kernel's address (record as root, with kernel.kptr_restrict=0)",
			file->found_path);
		file->linked.count = 0;
	}
}

static void load_module(struct code *code)
{
	struct attempt attempt = { .code = code, .remedy = "--code PATH (an uncompressed .ko)" };
	struct code_file *file = code->file;
	struct search search = { file->store, attempt_file, &attempt };
	const char *name = path_file_name(code->name), *extension = strrchr(name, '.');
	const char *found_path;

	if (!search_caches(&search, &file->build_id, "elf") &&
	    !search_by_id(&search, &file->build_id) &&
	    !(extension && strcmp(extension, ".ko") == 0 &&
	      (search_by_name(&search, name) || search_root(&search, code->name))))
		attempt_give_up(&attempt, "the module was not found");
	if (file->gap)
		return;
	/* There are bytes, but not all of them. */
	found_path = file->found_path;
	load_fail(
		code, GAP_NONE,
		"its file gives neither the targets of its calls into the kernel nor the place of every section; " USE_KCORE);
	file->found_path = found_path;
}

void load_kernel_code(struct code *code)
{
	if (code->kind == MAP_KIND_KERNEL)
		load_image(code);
	else if (code->kind == MAP_KIND_MODULE)
		load_module(code);
	else
		load_fail(code, GAP_MISSING_CODE,
			  "the kernel generated this code, and it was not saved; " USE_KCORE);
	prefer_kcore(code);
}
