/* The bytes of the kernel image, of modules and of generated kernel code. */
#include "code/load.h"

#include <limits.h>
#include <stdio.h>

#include "code/image.h"
#include "code/server.h"
#include "os/module_name.h"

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
	    elf_file_fetch(&store->kcore, store->recording->vfs, store->kcore_path) &&
	    elf_file_text(&store->kcore, &store->kcore_text) == TEXT_NO_MEMORY)
		load_fail_no_memory(code);
	if (!extents_copy(&live, &store->kcore_text)) {
		vec_deinit(&live);
		load_fail_no_memory(code);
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
	if (file->sites)
		sites_take_live_text(code);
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
	       search_by_id(&search, id) || search_by_name(&search, "vmlinux") ||
	       search_server(&search, id, SERVED_EXECUTABLE);
}

/* The map's name ends with the symbol's, and its address is the map's offset or else its start. */
struct kernel_anchor kernel_anchor_of(const struct code *image)
{
	uint64_t address = image->file->map_offset ? image->file->map_offset : image->address;
	const char *bracket = strchr(image->name, ']');

	return (struct kernel_anchor){ address && bracket && bracket[1] ? bracket + 1 : NULL,
				       address };
}

/* How far the kernel ran from where its open vmlinux was linked. */
static bool find_slide(const struct code *code, uint64_t *ret)
{
	struct kernel_anchor anchor = kernel_anchor_of(code);
	uint64_t linked;

	if (!anchor.symbol || !elf_file_find_symbol(&code->file->elf, anchor.symbol, &linked))
		return false;
	*ret = anchor.address - linked;
	return true;
}

static void place_image(struct code *code, uint64_t slide)
{
	if (!code->file->is_captured && code->file->store->recording->sources.count)
		image_read_sites(code, slide);
	place(&code->file->linked, code, slide);
	place(&code->file->text, code, slide);
}

static void load_image(struct code *code)
{
	struct attempt attempt = { .code = code, .remedy = "--vmlinux FILE" };
	struct code_file *file = code->file;
	uint64_t slide;

	if (file->store->vmlinux && image_attempt(code, file->store->vmlinux)) {
		if (!file->gap)
			place_image(code, 0);
	} else if (!find_vmlinux(&attempt)) {
		attempt_give_up(&attempt, "the kernel image was not found");
	} else if (!file->gap && find_slide(code, &slide)) {
		place_image(code, slide);
	} else if (!file->gap) {
		load_fail(
			code, GAP_MISSING_CODE,
			"cannot tell where %s was loaded; it needs its symbols, and the recording the kernel's address (record as root, with kernel.kptr_restrict=0)",
			file->found_path);
		file->linked.count = 0;
	}
}

/* Under --code, as @stem with any of the endings that a module's file has. */
static bool search_module_names(const struct search *search, const char *stem)
{
	static const char *const endings[] = { "", ".xz", ".zst", ".gz" };
	char name[NAME_MAX + sizeof(".ko.zst")];

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		(void)snprintf(name, sizeof(name), "%s.ko%s", stem, endings[i]);
		if (search_by_name(search, name))
			return true;
	}
	return false;
}

/* The recorded name is a path, or the kernel's name for the module, in brackets. */
static bool search_module(const struct search *search, const char *recorded)
{
	bool is_path = recorded[0] != '[';
	struct text name = module_name_of(recorded);
	char stem[NAME_MAX];

	if (!name.length ||
	    snprintf(stem, sizeof(stem), "%.*s", (int)name.length, name.start) >= NAME_MAX)
		return false;
	if (search_module_names(search, stem))
		return true;
	if (is_path)
		return search_root(search, recorded);
	/* The kernel writes '_' for a file name's '-'. */
	for (char *at = stem; (at = strchr(at, '_'));) {
		*at = '-';
		if (search_module_names(search, stem))
			return true;
	}
	return false;
}

static void load_module(struct code *code)
{
	struct attempt attempt = { .code = code, .remedy = "--code PATH" };
	struct code_file *file = code->file;
	struct search search = { file->store, attempt_file, &attempt };
	const char *found_path;

	if (!search_caches(&search, &file->build_id, "elf") &&
	    !search_by_id(&search, &file->build_id) && !search_module(&search, code->name) &&
	    !search_server(&search, &file->build_id, SERVED_EXECUTABLE))
		attempt_give_up(&attempt, "the module was not found");
	if (file->gap)
		return;
	/* There are bytes, but not all of them. */
	found_path = file->found_path;
	load_fail(
		code, GAP_NONE, "%s " USE_KCORE,
		file->has_unresolved_calls ?
			"its file does not say where its calls into the kernel lead; pass --kallsyms FILE or --vmlinux FILE, or" :
			"its file does not say where the kernel put every part of it;");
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
	if (code->file->gap == GAP_WRONG_CODE)
		code->file->refusal = code->file->problem;
	prefer_kcore(code);
	/* It is then as it would be if it had been loaded before the survey. */
	if (code->file->sites && code->file->store->surveyor.is_settled && !sites_close(code))
		load_fail_no_memory(code);
}

struct sl_error *code_store_check_kernel(struct code_store *store, struct recording *recording)
{
	struct sl_error *error = NULL;

	for (size_t i = 0; !error && i < store->codes.count; i++) {
		struct code *code = store->codes.items[i];
		bool is_given = code->kind == MAP_KIND_KERNEL ?
					store->vmlinux != NULL :
					code->kind == MAP_KIND_MODULE &&
						code->file->symbols.count &&
						store->catalogue.roots.count;
		const struct code_file *file = is_given ? code_load(code) : NULL;

		/* Where the file was the only source of code, the trace itself reports it. */
		if (file && file->refusal && (!file->gap || file->symbols.count))
			error = recording_add_gap(
				recording, GAP_WRONG_CODE, 1, 0,
				"%s. The recording's live text is decoded, and has no source lines",
				file->refusal);
	}
	return error;
}
