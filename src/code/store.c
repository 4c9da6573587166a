/* Gives each identity one code object, and answers questions about it. */
#include "code/store.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bisect.h"
#include "code/exports.h"
#include "code/load.h"

/* Adding one may move all the others. */
#define KERNEL_PARTS_MAX 65536

static struct sl_error *check_options(const struct vfs *vfs, const struct code_options *options)
{
	const char *files[] = { options->vmlinux, options->kallsyms };
	bool has_symfs = options->symfs && !vfs_is_sealed(vfs);
	struct stat status;

	if (has_symfs && stat(options->symfs, &status) < 0)
		return error_system(errno, "--symfs %s", options->symfs);
	if (has_symfs && !S_ISDIR(status.st_mode))
		return error_create(SL_ERROR_INPUT,
				    "--symfs %s: is not a folder; pass a single file with --code",
				    options->symfs);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct sl_error *error;
		int fd;

		if (!files[i] || !vfs_is_outside(vfs, files[i]))
			continue;
		error = file_open_regular(files[i], &fd);
		if (error)
			return error;
		close(fd);
	}
	return NULL;
}

/* Sets @ret to @first + @second, unless @first is NULL or empty. False when memory runs out. */
static bool set_path(struct code_store *store, const char *first, const char *second,
		     const char **ret)
{
	if (!first || !*first)
		return true;
	*ret = arena_format(&store->arena, "%s%s", first, second);
	return *ret != NULL;
}

static bool set_perf_cache(struct code_store *store, const char *given)
{
	const char *chosen = getenv("PERF_BUILDID_DIR");

	if (given)
		return set_path(store, given, "", &store->perf_cache);
	if (store->symfs)
		return set_path(store, store->symfs, "/.debug", &store->perf_cache);
	if (chosen && *chosen)
		return set_path(store, chosen, "", &store->perf_cache);
	return set_path(store, getenv("HOME"), "/.debug", &store->perf_cache);
}

static struct sl_error *copy_options(struct code_store *store, const struct code_options *options)
{
	struct sl_error *error = check_options(store->recording->vfs, options);

	for (size_t i = 0; !error && i < options->path_count; i++)
		error = catalogue_add_root(&store->catalogue, options->paths[i]);
	if (error)
		return error;
	if (!set_path(store, options->symfs, "", &store->symfs) ||
	    !set_path(store, options->vmlinux, "", &store->vmlinux) ||
	    !set_path(store, options->kallsyms, "", &store->kallsyms) ||
	    !set_perf_cache(store, options->perf_cache) ||
	    !set_path(store, store->recording->folder, "/kcore_dir/kcore", &store->kcore_path))
		return error_no_memory();
	return NULL;
}

struct sl_error *code_store_create(const struct recording *recording,
				   const struct code_options *options, struct code_store **ret)
{
	struct code_store *store = calloc(1, sizeof(*store));
	struct sl_error *error;

	if (!store)
		return error_no_memory();
	elf_version(EV_CURRENT);
	store->recording = recording;
	store->catalogue.vfs = recording->vfs;
	pthread_mutex_init(&store->lock, NULL);
	pthread_mutex_init(&store->surveyor.lock, NULL);
	error = copy_options(store, options);
	if (error) {
		code_store_destroy(store);
		return error;
	}
	*ret = store;
	return NULL;
}

void code_store_destroy(struct code_store *store)
{
	if (!store)
		return;
	vec_for_each(code, &store->codes) {
		struct code_file *file = (*code)->file;

		if (!file)
			continue;
		vec_deinit(&file->symbols);
		vec_deinit(&file->distinct_names);
		vec_deinit(&file->logged);
		vec_deinit(&file->text);
		vec_deinit(&file->linked);
		elf_file_deinit(&file->elf);
		file_unmap(&file->raw);
		sites_destroy(file->sites);
	}
	vec_for_each(file, &store->jit_files) {
		file_unmap(&(*file)->mapping);
		vec_deinit(&(*file)->dump.loads);
	}
	vec_deinit(&store->jit_files);
	map_deinit(&store->jit_by_name);
	vec_deinit(&store->codes);
	vec_deinit(&store->kernel_parts);
	map_deinit(&store->by_identity);
	arena_deinit(&store->code_arena);
	catalogue_deinit(&store->catalogue);
	arena_deinit(&store->arena);
	elf_file_deinit(&store->kcore);
	vec_deinit(&store->kcore_text);
	map_deinit(&store->export_of_name);
	vec_deinit(&store->exports);
	kernel_listing_destroy(store->listing);
	vec_deinit(&store->unload_sightings);
	pthread_mutex_destroy(&store->lock);
	pthread_mutex_destroy(&store->surveyor.lock);
	map_deinit(&store->surveyor.proved);
	free(store);
}

struct code *code_store_add(struct code_store *store, const struct code *code)
{
	struct code *copy = arena_alloc(&store->code_arena, sizeof(*copy));

	if (!copy)
		return NULL;
	*copy = *code;
	copy->index = (uint32_t)store->codes.count;
	if (code->file) {
		copy->file = arena_copy(&store->code_arena, code->file, sizeof(*code->file));
		if (!copy->file)
			return NULL;
	}
	return vec_push(&store->codes, copy) ? copy : NULL;
}

/* Fills in the identity of what @map maps, and returns the offset of its first byte. */
static uint64_t identify(const struct map_event *map, int32_t pid, struct code *code)
{
	switch (map->kind) {
	case MAP_KIND_FILE:
		if (is_archive_name(code->name))
			code->file->map_offset = map->offset;
		return map->offset;
	case MAP_KIND_DUMP:
		code->file->path = map->path;
		return map->offset;
	case MAP_KIND_VDSO:
		/* Some kernels record the address as the offset. */
		return map->offset == map->start ? 0 : map->offset;
	case MAP_KIND_ANONYMOUS:
		/* Offsets are addresses, so that a region that grows or splits stays the same code.
		 */
		code->pid = pid;
		return map->start;
	case MAP_KIND_KERNEL:
		code->file->map_offset = map->offset;
		break;
	case MAP_KIND_BYTES:
		code->file = NULL;
		code->bytes = map->bytes;
		code->pid = pid;
		if (pid != ID_UNKNOWN)
			code->name = "[jit]";
		break;
	case MAP_KIND_MODULE:
	case MAP_KIND_KSYMBOL:
		break;
	}
	code->address = map->start;
	code->size_bytes = map->size_bytes;
	return 0;
}

static uint64_t hash_identity(const struct code *code)
{
	uint64_t hash = hash_pair(code->address, (uint64_t)code->pid);
	const struct code_file *file = code->file;

	if (code->patched)
		hash = hash_pair(hash, code->patched->index);
	if (!file)
		return hash_pair(hash, hash_bytes(code->bytes, code->size_bytes));
	hash = hash_pair(hash, hash_text(code->name));
	hash = hash_pair(hash, hash_bytes(file->build_id.bytes, sizeof(file->build_id.bytes)));
	if (file->path)
		hash = hash_pair(hash, hash_text(file->path));
	return hash_pair(hash_pair(hash, code->size_bytes), file->map_offset);
}

static bool same_identity(const struct code *a, const struct code *b)
{
	if (a->kind != b->kind || a->pid != b->pid || a->address != b->address ||
	    a->size_bytes != b->size_bytes || a->patched != b->patched)
		return false;
	if (!a->file || !b->file)
		return !a->size_bytes ||
		       (a->bytes && b->bytes && memcmp(a->bytes, b->bytes, a->size_bytes) == 0);
	return strcmp(a->name, b->name) == 0 && a->file->map_offset == b->file->map_offset &&
	       build_id_equal(&a->file->build_id, &b->file->build_id) &&
	       a->file->was_replaced == b->file->was_replaced &&
	       (a->kind != MAP_KIND_DUMP || strcmp(a->file->path, b->file->path) == 0);
}

static struct code *kernel_code_at(const struct code_store *store, uint64_t address)
{
	size_t at = vec_first_above(&store->kernel_parts, end, address);
	struct code *image = store->kernel;

	if (at < store->kernel_parts.count &&
	    store->kernel_parts.items[at].code->address <= address)
		return store->kernel_parts.items[at].code;
	return image && address - image->address < image->size_bytes ? image : NULL;
}

/* It takes the place of all that it overlaps. */
static struct sl_error *add_kernel_part(struct code_store *store, struct code *code)
{
	struct kernel_part part = { code->address + code->size_bytes, code };
	size_t first = vec_first_above(&store->kernel_parts, end, code->address), after = first;

	if (!vec_reserve(&store->kernel_parts, 1))
		return error_no_memory();
	struct kernel_part *parts = store->kernel_parts.items;

	while (after < store->kernel_parts.count && parts[after].code->address < part.end)
		after++;
	memmove(parts + first + 1, parts + after,
		(store->kernel_parts.count - after) * sizeof(part));
	parts[first] = part;
	store->kernel_parts.count += first + 1 - after;
	if (store->kernel_parts.count <= KERNEL_PARTS_MAX)
		return NULL;
	return error_create(
		SL_ERROR_INPUT,
		"%s: is past the limit of %d modules and BPF programs at different addresses; record for less time",
		store->recording->path, KERNEL_PARTS_MAX);
}

/* Notes what later patches and symbols at its address refer to. */
static struct sl_error *note_mapped(struct code_store *store, struct code *code, uint64_t address)
{
	if (code->kind == MAP_KIND_KERNEL && !store->kernel)
		store->kernel = code;
	if (code->kind == MAP_KIND_VDSO) {
		store->vdso = code;
		store->vdso_address = address;
	}
	if (code->kind != MAP_KIND_MODULE && code->kind != MAP_KIND_KSYMBOL)
		return NULL;
	code->file->map_count++;
	return add_kernel_part(store, code);
}

static bool is_copy_of_vdso(const struct code_store *store, const struct map_event *map)
{
	return map->kind == MAP_KIND_BYTES && store->vdso && map->start == store->vdso_address &&
	       !store->vdso->file->copy.bytes && map->size_bytes >= SELFMAG &&
	       !memcmp(map->bytes, ELFMAG, SELFMAG);
}

struct sl_error *code_store_name(struct code_store *store, const struct map_event *symbol)
{
	struct code *code = kernel_code_at(store, symbol->start);

	return !code || vec_push(&code->file->symbols, symbol) ? NULL : error_no_memory();
}

struct sl_error *code_store_get(struct code_store *store, const struct map_event *map, int32_t pid,
				uint64_t *offset_ret, struct code **ret)
{
	struct code_file file = {
		.store = store,
		.build_id = build_id_of(map->build_id.bytes, map->build_id.size_bytes),
		.was_replaced = map->was_replaced,
	};
	struct code wanted = {
		.name = map->name ? map->name : "[unknown]",
		.file = &file,
		.pid = ID_UNKNOWN,
		.kind = map->kind,
	};
	uint64_t hash, collisions = 0;
	uint32_t index;

	*offset_ret = identify(map, pid, &wanted);
	if (is_copy_of_vdso(store, map)) {
		store->vdso->file->copy = (struct mapped_file){ map->bytes, map->size_bytes };
		*ret = store->vdso;
		return NULL;
	}
	if (map->kind == MAP_KIND_BYTES && pid == ID_UNKNOWN)
		wanted.patched = kernel_code_at(store, map->start);
	if (wanted.patched) {
		wanted.name = wanted.patched->name;
		wanted.patched->file->is_captured = true;
	}
	hash = hash_identity(&wanted);
	index = map_find(&store->by_identity, hash, collisions, at,
			 same_identity(store->codes.items[at], &wanted));
	if (index != MAP_NONE) {
		*ret = store->codes.items[index];
		return note_mapped(store, *ret, map->start);
	}
	*ret = code_store_add(store, &wanted);
	if (!*ret || !map_put(&store->by_identity, hash, collisions, (*ret)->index))
		return error_no_memory();
	return note_mapped(store, *ret, map->start);
}

const struct code_file *code_load_locked(struct code *code)
{
	if (!atomic_load_explicit(&code->file->ready, memory_order_relaxed)) {
		load_code(code);
		atomic_store_explicit(&code->file->ready, true, memory_order_release);
	}
	return code->file;
}

const struct code_file *code_load(struct code *code)
{
	struct code_file *file = code->file;

	if (atomic_load_explicit(&file->ready, memory_order_acquire))
		return file;
	pthread_mutex_lock(&file->store->lock);
	code_load_locked(code);
	pthread_mutex_unlock(&file->store->lock);
	return file;
}

uint32_t code_index(const struct code *code)
{
	return code->index;
}

const char *code_name(const struct code *code)
{
	return code->name;
}

bool code_is_at_home(const struct code *code, uint64_t bias)
{
	return code->size_bytes && code->address == bias;
}

bool code_is_absent(struct code *code)
{
	return code->file && code_load(code)->gap;
}

/* An ELF file says where there are no instructions, but the kernel's maps hold more than its files.
 */
static bool is_all_known(const struct code *code)
{
	return code->file->elf.elf && code->kind != MAP_KIND_KERNEL &&
	       code->kind != MAP_KIND_MODULE;
}

enum gap_reason code_span_at(struct code *code, uint64_t offset, struct code_span *ret)
{
	const struct code_file *file;
	const struct extent *extent;

	if (!code->file) {
		*ret = (struct code_span){ code->bytes, 0, code->size_bytes };
		return offset < code->size_bytes ? GAP_NONE : GAP_MISSING_CODE;
	}
	file = code_load(code);
	if (file->gap)
		return file->gap;
	extent = extents_find(&file->text, offset);
	if (!extent || offset < extent->start)
		return is_all_known(code) ? GAP_CODE_MISMATCH : GAP_MISSING_CODE;
	*ret = (struct code_span){ extent->bytes, extent->start, extent->end };
	return GAP_NONE;
}

const char *code_problem(struct code *code)
{
	return code->file ? code_load(code)->problem : NULL;
}

const char *code_found_path(struct code *code)
{
	return code->file ? code_load(code)->found_path : NULL;
}

bool code_path_is_injected(const char *path)
{
	return path && !fnmatch("*jitted-[0-9]*-[0-9]*.so", path, 0);
}

bool code_is_generated(const struct code *code)
{
	if (code->kind == MAP_KIND_FILE)
		return code_path_is_injected(code->name);
	return code->kind == MAP_KIND_BYTES && (code->jit || code->pid != ID_UNKNOWN);
}

uint64_t code_entry_point(struct code *code)
{
	return code_found_path(code) ? code->file->elf.header.e_entry : 0;
}

const struct build_id *code_build_id(const struct code *code)
{
	static const struct build_id none;

	return code->file ? &code->file->build_id : &none;
}

const struct build_id *code_best_build_id(struct code *code)
{
	const struct build_id *id = code_build_id(code);

	return !id->size_bytes && code_found_path(code) ? &code->file->elf.build_id : id;
}

bool code_link_address(struct code *code, uint64_t offset, uint64_t *ret)
{
	const struct extent *extent =
		code->file ? extents_find(&code_load(code)->linked, offset) : NULL;

	if (!extent || offset < extent->start || code->kind == MAP_KIND_MODULE)
		return false;
	*ret = extent->address + (offset - extent->start);
	return true;
}

struct code *code_unpatched(struct code *code, uint64_t *offset)
{
	if (!code->patched)
		return code;
	*offset += code->address - code->patched->address;
	return code->patched;
}
