/* The bytes of the kernel image, of modules and of generated kernel code. */
#include "code/load.h"

#define USE_KCORE "record with `perf record --kcore`"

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

static bool load_from_kcore(struct code *code)
{
	struct code_file *file = code->file;
	struct code_store *store = file->store;

	if (!store->kcore.elf) {
		if (!store->kcore_path || !elf_file_open(&store->kcore, store->kcore_path))
			return false;
		elf_file_text(&store->kcore, &store->kcore_text);
	}
	file->text.count = 0;
	vec_for_each(extent, &store->kcore_text) {
		if (!vec_push(&file->text, *extent)) {
			load_fail(code, GAP_MISSING_CODE, "out of memory");
			return true;
		}
	}
	place(&file->text, code, 0);
	if (!file->text.count)
		return false;
	file->gap = GAP_NONE;
	file->problem = NULL;
	file->found_path = store->kcore_path;
	return true;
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

void load_kernel_code(struct code *code)
{
	struct code_file *file = code->file;
	extent_list from_image;

	if (code->kind == MAP_KIND_KERNEL)
		load_image(code);
	else if (code->kind == MAP_KIND_MODULE)
		load_fail(code, GAP_MISSING_CODE,
			  "a module's file is not relocated, so it is not what ran; " USE_KCORE);
	else
		load_fail(code, GAP_MISSING_CODE,
			  "the kernel generated this code, and it was not saved; " USE_KCORE);

	/* The kernel patches itself, so a copy of live text is better than any file. */
	from_image = file->text;
	file->text = (extent_list){ 0 };
	if (load_from_kcore(code)) {
		vec_deinit(&from_image);
	} else {
		vec_deinit(&file->text);
		file->text = from_image;
	}
}
