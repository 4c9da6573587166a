#include "code/load.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "code/lent.h"
#include "code/module.h"
#include "code/server.h"
#include "code/this_kernel.h"
#include "code/unpack.h"
#include "code/zip.h"

/* Linux allows a process 65,530 mappings by default, and `perf inject --jit` makes more files. */
#define MAPPED_FILES_MAX 16384
#define COPIED_MAX_BYTES ((size_t)32 << 10)

static bool ends_with(const char *text, const char *end)
{
	size_t length = strlen(text), end_length = strlen(end);

	return length >= end_length && strcmp(text + length - end_length, end) == 0;
}

bool is_archive_name(const char *name)
{
	return ends_with(name, ".apk");
}

size_t length_without_deleted(const char *name)
{
	return strlen(name) - (ends_with(name, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0);
}

bool load_fail_no_memory(struct code *code)
{
	vfs_note_no_memory(code->file->store->recording->vfs);
	code->file->gap = GAP_MISSING_CODE;
	code->file->found_path = NULL;
	code->file->problem = "out of memory while looking for code";
	return false;
}

void load_fail(struct code *code, enum gap_reason gap, const char *format, ...)
{
	struct code_file *file = code->file;
	va_list args;
	char *text;

	file->gap = gap;
	file->found_path = NULL;
	file->problem = NULL;
	va_start(args, format);
	if (vasprintf(&text, format, args) >= 0) {
		file->problem = arena_format(&file->store->arena, "%s: %s", code->name, text);
		free(text);
	}
	va_end(args);
	if (!file->problem)
		load_fail_no_memory(code);
}

static const char *machine_name(unsigned machine)
{
	switch (machine) {
	case EM_AARCH64:
		return "arm64";
	case EM_ARM:
		return "32-bit Arm";
	case EM_X86_64:
		return "x86-64";
	case EM_386:
		return "32-bit x86";
	default:
		return "another architecture";
	}
}

/* Either width is allowed: a 64-bit kernel runs both, and a 32-bit recorder may run on it. */
bool machine_fits(const struct recording *recording, unsigned machine)
{
	const char *arch = recording->arch ? recording->arch : "";

	if (strncmp(arch, "arm", 3) == 0 || strncmp(arch, "aarch64", 7) == 0 ||
	    recording->sources.count)
		return machine == EM_AARCH64 || machine == EM_ARM;
	if (strncmp(arch, "x86", 3) == 0 || ends_with(arch, "86"))
		return machine == EM_X86_64 || machine == EM_386;
	return true;
}

/* A wrong file explains more than an unusable one, and the first more than a later one. */
static bool explains_more(const struct code *code, enum gap_reason gap)
{
	return !code->file->gap || (gap == GAP_WRONG_CODE && code->file->gap != GAP_WRONG_CODE);
}

static bool refuse(const struct attempt *attempt, enum gap_reason gap, const char *path,
		   const char *why)
{
	if (explains_more(attempt->code, gap))
		load_fail(attempt->code, gap, "%s %s; pass %s with the recorded build", path, why,
			  attempt->remedy);
	return false;
}

static bool check_identity(const struct attempt *attempt, const char *path)
{
	const struct code_file *file = attempt->code->file;
	const struct recording *recording = file->store->recording;
	char recorded[BUILD_ID_TEXT_BYTES], found[BUILD_ID_TEXT_BYTES];
	unsigned machine = file->elf.header.e_machine;
	bool fits = machine_fits(recording, machine);

	if (fits &&
	    (!file->build_id.size_bytes || build_id_equal(&file->build_id, &file->elf.build_id)))
		return true;
	if (!explains_more(attempt->code, GAP_WRONG_CODE))
		return false;
	if (!fits)
		load_fail(attempt->code, GAP_WRONG_CODE,
			  "it ran on %s, but %s is for %s; pass %s with the recorded build",
			  recording->arch ? recording->arch : "Arm", path, machine_name(machine),
			  attempt->remedy);
	else
		load_fail(attempt->code, GAP_WRONG_CODE,
			  "build-id %s was recorded, but %s %s%s; pass %s with the recorded build",
			  build_id_text(&file->build_id, recorded), path,
			  file->elf.build_id.size_bytes ? "is " : "has none",
			  build_id_text(&file->elf.build_id, found), attempt->remedy);
	return false;
}

static bool link_module(const struct attempt *attempt, const char *path)
{
	bool is_object = attempt->code->file->elf.header.e_type == ET_REL;
	enum text_status status = is_object ? module_link(attempt->code) : TEXT_ABSENT;

	if (status == TEXT_PRESENT)
		return true;
	if (status == TEXT_NO_MEMORY)
		return load_fail_no_memory(attempt->code);
	if (explains_more(attempt->code, GAP_MISSING_CODE))
		load_fail(attempt->code, GAP_MISSING_CODE,
			  "%s does not tell where the kernel put its code; " USE_KCORE, path);
	return false;
}

static bool read_text(const struct attempt *attempt, const char *path)
{
	static const char *const reasons[] = {
		[TEXT_ABSENT] = "holds no instructions (it may be a separate debug file)",
		[TEXT_TRUNCATED] = "is truncated",
	};
	struct code_file *file = attempt->code->file;
	enum text_status status;

	if (attempt->code->kind == MAP_KIND_MODULE)
		return link_module(attempt, path);
	if (file->elf.header.e_type == ET_REL)
		return refuse(attempt, GAP_MISSING_CODE, path, "is an object file, not yet linked");
	status = elf_file_text(&file->elf, &file->linked);
	if (status == TEXT_NO_MEMORY)
		return load_fail_no_memory(attempt->code);
	return status == TEXT_PRESENT || refuse(attempt, GAP_MISSING_CODE, path, reasons[status]);
}

/* The bytes are those of @text, unless the code already has some. */
static bool succeed(struct code *code, const char *path, const extent_list *text)
{
	struct code_file *file = code->file;

	file->gap = GAP_NONE;
	file->problem = NULL;
	file->found_path = arena_copy(&file->store->arena, path, strlen(path));
	if (!file->found_path || (!file->text.count && !extents_copy(&file->text, text)))
		load_fail_no_memory(code);
	return true;
}

/* Neighbouring mappings of anonymous memory count as one. */
static void spare_mapping(struct mapped_file *file)
{
	struct mapped_file copy;
	uint8_t *bytes = file->size_bytes && file->size_bytes <= COPIED_MAX_BYTES ?
				 file_allocate(file->size_bytes, &copy) :
				 NULL;

	if (!bytes)
		return;
	memcpy(bytes, file->bytes, file->size_bytes);
	file_unmap(file);
	*file = copy;
}

static bool map_candidate(const struct attempt *attempt, const char *path, struct mapped_file *ret)
{
	const struct vfs *vfs = attempt->code->file->store->recording->vfs;
	struct sl_error *error;

	if (!vfs_has_file(vfs, path))
		return false;
	error = vfs_peek(vfs, path, ret);
	if (error) {
		refuse(attempt, GAP_MISSING_CODE, "cannot read", sl_error_message(error));
		sl_error_destroy(error);
		return false;
	}
	if (attempt->code->index >= MAPPED_FILES_MAX)
		spare_mapping(ret);
	const char *damage = attempt->code->kind == MAP_KIND_MODULE ? unpack(ret) : NULL;

	if (!damage)
		return true;
	file_unmap(ret);
	if (damage == unpack_no_memory)
		return load_fail_no_memory(attempt->code);
	return refuse(attempt, GAP_MISSING_CODE, path, damage);
}

bool attempt_file(void *context, const char *path)
{
	const struct attempt *attempt = context;
	struct code_file *file = attempt->code->file;
	bool offsets_in_archive = is_archive_name(attempt->code->name);
	struct mapped_file mapping;
	struct zip_member part;

	if (!map_candidate(attempt, path, &mapping))
		return false;
	if (!((attempt->member || offsets_in_archive) &&
	      zip_find_stored(&mapping, attempt->member, file->map_offset, &part)))
		part = (struct zip_member){ 0, mapping.size_bytes };
	if ((offsets_in_archive && !part.offset) ||
	    !elf_file_init(&file->elf, mapping, part.offset, part.size_bytes)) {
		file_unmap(&mapping);
		vfs_use(file->store->recording->vfs, path, false);
		return refuse(attempt, GAP_WRONG_CODE, path,
			      attempt->member || offsets_in_archive ?
				      "is not an archive that holds this library uncompressed" :
				      "is not an ELF file");
	}
	vfs_use(file->store->recording->vfs, path, true);
	if (!check_identity(attempt, path) || !read_text(attempt, path)) {
		elf_file_deinit(&file->elf);
		return false;
	}
	vec_for_each(extent, &file->linked) {
		extent->start += offsets_in_archive ? part.offset : 0;
		extent->end += offsets_in_archive ? part.offset : 0;
	}
	return succeed(attempt->code, path, &file->linked);
}

void attempt_give_up(const struct attempt *attempt, const char *what_happened)
{
	const struct code_file *file = attempt->code->file;
	char id[BUILD_ID_TEXT_BYTES];

	if (!file->gap)
		load_fail(attempt->code, GAP_MISSING_CODE, "%s%s; pass %s with %s%s", what_happened,
			  server_remark(file->store, &file->build_id), attempt->remedy,
			  file->build_id.size_bytes ? "build-id " :
						      "a copy from the traced machine",
			  build_id_text(&file->build_id, id));
}

/* Whether @path holds other code that could equally be what @file was loaded from. */
static bool is_rival(const struct code_file *file, const char *path)
{
	extent_list text = { 0 };
	enum text_status status;
	struct elf_file other;
	bool rival;

	if (!elf_file_fetch(&other, file->store->recording->vfs, path))
		return false;
	status = elf_file_text(&other, &text);
	if (status == TEXT_NO_MEMORY)
		vfs_note_no_memory(file->store->recording->vfs);
	rival = machine_fits(file->store->recording, other.header.e_machine) &&
		status == TEXT_PRESENT;
	if (rival && text.count == file->linked.count) {
		rival = false;
		for (size_t i = 0; i < text.count; i++) {
			const struct extent *a = &text.items[i], *b = &file->linked.items[i];

			rival |= a->start != b->start || a->end != b->end ||
				 memcmp(a->bytes, b->bytes, a->end - a->start) != 0;
		}
	}
	vec_deinit(&text);
	elf_file_deinit(&other);
	return rival;
}

/* With no build-id to go by, the file whose path is most like @path wins, and a tie is no answer.
 */
static bool attempt_namesakes(struct attempt *attempt, const char *path)
{
	struct code_file *file = attempt->code->file;
	struct catalogue *catalogue = &file->store->catalogue;
	const char *name = path_file_name(path);
	const struct catalogue_entry *entry = NULL;
	size_t best = 0;

	while ((entry = catalogue_by_name(catalogue, name, entry)))
		best = MAX(best, path_shared_components(entry->path, path));
	for (; best && !file->found_path; best--) {
		while ((entry = catalogue_by_name(catalogue, name, entry))) {
			if (path_shared_components(entry->path, path) != best)
				continue;
			if (!file->found_path) {
				attempt_file(attempt, entry->path);
			} else if (is_rival(file, entry->path)) {
				load_fail(
					attempt->code, GAP_MISSING_CODE,
					"no build-id was recorded, and %s and %s differ; pass only the one that ran with --code",
					file->found_path, entry->path);
				file->linked.count = 0;
				return true;
			}
		}
	}
	return file->found_path != NULL;
}

static void load_program(struct code *code)
{
	struct attempt attempt = { .code = code, .remedy = "--symfs DIR or --code PATH" };
	struct code_store *store = code->file->store;
	struct search search = { store, attempt_file, &attempt };
	const struct build_id *id = &code->file->build_id;
	size_t length = length_without_deleted(code->name);
	bool deleted = code->name[length] != '\0';
	char path[PATH_MAX], *separator;

	(void)snprintf(path, sizeof(path), "%.*s", (int)MIN(length, sizeof(path)), code->name);
	separator = strstr(path, ".apk!/");
	if (separator) {
		separator[strlen(".apk")] = '\0';
		attempt.member = separator + strlen(".apk!/");
	}
	if (search_caches(&search, id, "elf") || (store->symfs && search_root(&search, path)) ||
	    search_by_id(&search, id) ||
	    (id->size_bytes ? search_by_name(&search, path_file_name(path)) :
			      attempt_namesakes(&attempt, path)))
		return;
	/* What stands in a deleted file's place is another file, unless a build-id says otherwise.
	 */
	if (deleted && !id->size_bytes)
		attempt_give_up(&attempt, "it was deleted while in use");
	else if ((store->symfs || !search_root(&search, path)) &&
		 !search_server(&search, id, SERVED_EXECUTABLE))
		attempt_give_up(&attempt, store->symfs ? "not found under --symfs" : "not found");
}

static bool attempt_copy(const struct attempt *attempt)
{
	const char *path = attempt->code->file->store->recording->path;
	struct code_file *file = attempt->code->file;
	struct mapped_file mapping;
	uint8_t *bytes;

	if (!file->copy.bytes)
		return false;
	bytes = file_allocate(file->copy.size_bytes, &mapping);
	if (!bytes)
		return load_fail_no_memory(attempt->code);
	memcpy(bytes, file->copy.bytes, mapping.size_bytes);
	if (!elf_file_init(&file->elf, mapping, 0, mapping.size_bytes))
		file_unmap(&mapping);
	else if (read_text(attempt, path))
		return succeed(attempt->code, path, &file->linked);
	elf_file_deinit(&file->elf);
	return false;
}

static void load_vdso(struct code *code)
{
	static const char *const names[] = { "vdso.so", "vdso", "linux-vdso.so.1" };
	struct attempt attempt = { .code = code, .remedy = "--code PATH (a file named vdso.so)" };
	struct code_store *store = code->file->store;
	struct search search = { store, attempt_file, &attempt };
	const struct build_id *id = &code->file->build_id;

	if (attempt_copy(&attempt) || search_caches(&search, id, "vdso") ||
	    (store->symfs && search_root(&search, code->name)) || search_by_id(&search, id) ||
	    attempt_namesakes(&attempt, code->name))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if ((store->symfs && search_root(&search, names[i])) ||
		    attempt_namesakes(&attempt, names[i]))
			return;
	/* An archive has it only if it was the right one where the archive was made. */
	if ((vfs_is_sealed(store->recording->vfs) || had_our_vdso(store->recording)) &&
	    attempt_file(&attempt, VFS_OWN_VDSO))
		return;
	if (!search_server(&search, id, SERVED_EXECUTABLE))
		attempt_give_up(&attempt, "the traced kernel's vDSO was not found");
}

static void load_dump(struct code *code)
{
	struct code_file *file = code->file;
	struct sl_error *error = vfs_map(file->store->recording->vfs, file->path, &file->raw);
	struct extent all = { .bytes = file->raw.bytes, .end = file->raw.size_bytes };
	extent_list whole = { .items = &all, .count = 1 };

	if (error || !all.end) {
		load_fail(code, GAP_MISSING_CODE, "%s%s; put the memory dump there",
			  error ? sl_error_message(error) : file->path, error ? "" : " is empty");
		sl_error_destroy(error);
		return;
	}
	if (elf_file_init(&file->elf, file->raw, 0, file->raw.size_bytes)) {
		struct attempt attempt = { .code = code, .remedy = "an ELF file" };

		file->raw = (struct mapped_file){ 0 };
		if (check_identity(&attempt, file->path) && read_text(&attempt, file->path))
			succeed(code, file->path, &file->linked);
		return;
	}
	succeed(code, file->path, &whole);
}

void load_code(struct code *code)
{
	switch (code->kind) {
	case MAP_KIND_FILE:
		if (code->file->was_replaced)
			load_fail(
				code, GAP_WRONG_CODE,
				"an earlier file of this name ran too, and the recording does not identify it; link with --build-id, and record with `sightline record` or `perf record --buildid-mmap`");
		else
			load_program(code);
		break;
	case MAP_KIND_VDSO:
		load_vdso(code);
		break;
	case MAP_KIND_DUMP:
		(code->file->lent ? load_lent_code : load_dump)(code);
		break;
	case MAP_KIND_ANONYMOUS:
		load_fail(
			code, GAP_ANONYMOUS_CODE,
			"the recording has no copy of this generated code; have the JIT write a jitdump, or record with `sightline record`");
		break;
	default:
		load_kernel_code(code);
		break;
	}
}
