#include "replay/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bisect.h"
#include "code/unpack.h"
#include "replay/symbol_file.h"
#include "symbols/relocate.h"

/* Where the sections of modules go whose places the recording does not have: at no real address. */
#define UNPLACED_START 0x0057ac0000000000ULL
#define UNPLACED_BYTES ((uint64_t)1 << 28)
#define PLAIN_NAME_BYTES 64
#define NO_FUNCTION "[nothing]"

void staging_deinit(struct staging *staging)
{
	while (staging->made.count)
		(void)remove(staging->made.items[--staging->made.count]);
	vec_deinit(&staging->made);
	arena_deinit(&staging->arena);
}

/* ---- The folder ---- */

static struct sl_error *make_folder(struct staging *staging)
{
	const char *set = getenv("TMPDIR"), *parent = set && *set ? set : "/tmp";
	char absolute[PATH_MAX], *folder = NULL;

	if (realpath(parent, absolute)) {
		folder = arena_format(&staging->arena, "%s/sightline-XXXXXX", absolute);
		if (!folder || !vec_reserve(&staging->made, 1))
			return error_no_memory();
	}
	if (!folder || !mkdtemp(folder))
		return error_system(errno, "cannot make a folder in %s (set TMPDIR)", parent);
	staging->folder = staging->made.items[staging->made.count++] = folder;
	return NULL;
}

/* The path of @name in the folder, which is to be removed with it. NULL when memory runs out. */
static const char *new_path(struct staging *staging, const char *name)
{
	const char *path = arena_format(&staging->arena, "%s/%s", staging->folder, name);

	return path && vec_push(&staging->made, path) ? path : NULL;
}

/* As that, for a name of the recording's. It starts with @number, so that it is the only one. */
static const char *new_plain_path(struct staging *staging, size_t number, const char *name,
				  const char *ending)
{
	char plain[PLAIN_NAME_BYTES];

	(void)snprintf(plain, sizeof(plain), "%zu-%.32s%s", number, basename(name), ending);
	for (char *at = plain; *at; at++)
		if (!strchr("+-.", *at) && !(*at >= '0' && *at <= '9') &&
		    !((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z'))
			*at = '_';
	return new_path(staging, plain);
}

static struct sl_error *write_file(const char *path, const void *bytes, size_t size_bytes)
{
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
	struct sl_error *error;

	if (fd < 0)
		return path ? error_system(errno, "cannot create %s", path) : error_no_memory();
	error = file_write(fd, path, bytes, size_bytes);
	close(fd);
	return error;
}

static struct sl_error *link_file(const char *path, const char *target)
{
	if (!path)
		return error_no_memory();
	return symlink(target, path) && errno != EEXIST ?
		       error_system(errno, "cannot create %s", path) :
		       NULL;
}

/* ---- The recorded files ---- */

/* Such a path is the same to XML, to gdb and to a terminal. */
static bool is_printable(const char *path)
{
	while (*path >= ' ' && *path <= '~')
		path++;
	return !*path;
}

/* Whether @path is a file of this machine that is @file, and nothing more. */
static bool is_at_hand(const struct vfs *vfs, const struct elf_file *file, const char *path,
		       char absolute[PATH_MAX])
{
	return path && vfs_is_outside(vfs, path) && vfs_file_bytes(vfs, path) == file->size_bytes &&
	       realpath(path, absolute);
}

/* The file as it was found, since reading DWARF changes the copy in memory. Closed if it is gone.
 */
static struct elf_file read_again(const struct vfs *vfs, const struct elf_file *file,
				  const char *path)
{
	struct mapped_file mapping = { 0 };
	struct elf_file fresh = { 0 };

	if (path)
		sl_error_destroy(vfs_peek(vfs, path, &mapping));
	if (!mapping.bytes || unpack(&mapping) || mapping.size_bytes != file->size_bytes ||
	    !elf_file_init(&fresh, mapping, 0, mapping.size_bytes))
		file_unmap(&mapping);
	return fresh;
}

static struct sl_error *copy_file(const struct vfs *vfs, const struct elf_file *file,
				  const char *from, const char *to)
{
	CLEANUP(elf_file_deinit) struct elf_file fresh = read_again(vfs, file, from);

	return write_file(to, fresh.elf ? fresh.bytes : file->bytes, file->size_bytes);
}

/* Gives the sections their addresses, and other names to those with call frame information. */
static void place_sections(const struct image *image, size_t number,
			   const struct module_layout *layout, const struct elf_file *file,
			   uint8_t *bytes)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		size_t index = elf_ndxscn(at);
		uint64_t offset = file->header.e_shoff + index * sizeof(header);
		uint64_t address = module_section_address(layout, file, index);
		const char *name;

		if (!gelf_getshdr(at, &header) || offset > file->size_bytes - sizeof(header))
			continue;
		name = elf_file_section_name(file, &header);
		header.sh_name +=
			strcmp(name, ".eh_frame") == 0 || strcmp(name, ".debug_frame") == 0;
		if (address && (!(header.sh_flags & SHF_EXECINSTR) || address >= image->end))
			address += UNPLACED_START + number * UNPLACED_BYTES - layout->start;
		header.sh_addr = address;
		memcpy(bytes + offset, &header, sizeof(header));
	}
}

static struct sl_error *stage_module(struct staging *staging, const struct vfs *vfs,
				     struct image *image, size_t number)
{
	const struct elf_file *file = image->debug_path ? &image->debug_file : image->elf;
	CLEANUP(elf_file_deinit)
	struct elf_file fresh = read_again(
		vfs, file, image->debug_path ? image->debug_path : code_found_path(image->code));
	uint8_t *bytes = malloc(file->size_bytes);
	struct module_layout layout = { 0 };
	struct sl_error *error;

	file = fresh.elf ? &fresh : file;
	if (bytes && module_lay_out(image->code, &layout)) {
		memcpy(bytes, file->bytes, file->size_bytes);
		place_sections(image, number, &layout, file, bytes);
		image->path = new_plain_path(staging, number, image->code->name, "");
		error = write_file(image->path, bytes, file->size_bytes);
	} else {
		error = error_no_memory();
	}
	map_deinit(&layout.sections);
	free(bytes);
	return error;
}

/* Where gdb looks for it by build-id. */
static struct sl_error *stage_debug_file(struct staging *staging, const struct vfs *vfs,
					 const struct image *image)
{
	char id[BUILD_ID_TEXT_BYTES], name[2 * BUILD_ID_TEXT_BYTES], absolute[PATH_MAX];
	const char *path = NULL;

	if (!image->debug_path || image->elf->build_id.size_bytes < 2)
		return NULL;
	build_id_text(&image->elf->build_id, id);
	for (int digits = 0; digits <= 2; digits += 2) {
		(void)snprintf(name, sizeof(name), ".build-id/%.*s", digits, id);
		path = new_path(staging, name);
		if (!path)
			return error_no_memory();
		if (mkdir(path, 0700) && errno != EEXIST)
			return error_system(errno, "cannot create %s", path);
	}
	(void)snprintf(name, sizeof(name), ".build-id/%.2s/%s.debug", id, id + 2);
	path = new_path(staging, name);
	if (path && !access(path, F_OK))
		return NULL;
	return is_at_hand(vfs, &image->debug_file, image->debug_path, absolute) ?
		       link_file(path, absolute) :
		       copy_file(vfs, &image->debug_file, image->debug_path, path);
}

static struct sl_error *stage_image(struct staging *staging, const struct vfs *vfs,
				    struct image *image, size_t number)
{
	const char *vmlinux = image->code->file->store->vmlinux;
	/* The kernel's bytes may have come from a copy of its live text. */
	const char *found = image->code->kind == MAP_KIND_KERNEL && vmlinux ?
				    vmlinux :
				    code_found_path(image->code);
	char absolute[PATH_MAX];
	struct sl_error *error;

	if (image->code->kind == MAP_KIND_MODULE)
		return stage_module(staging, vfs, image, number);
	if (!is_at_hand(vfs, image->elf, found, absolute)) {
		image->path = new_plain_path(staging, number, image->code->name, "");
		error = copy_file(vfs, image->elf, found, image->path);
	} else if (is_printable(absolute)) {
		image->path = arena_copy(&staging->arena, absolute, strlen(absolute));
		error = image->path ? NULL : error_no_memory();
	} else {
		image->path = new_plain_path(staging, number, image->code->name, "");
		error = link_file(image->path, absolute);
	}
	return error ? error : stage_debug_file(staging, vfs, image);
}

/* ---- Symbol files ---- */

static bool has_cfi(const struct image *image, uint64_t address)
{
	struct cfi_rule rule;

	return image->cfi && cfi_find(image->cfi, address - image->slide, &rule);
}

static bool add_framed(stretch_list *list, uint64_t start, uint64_t end)
{
	if (list->count) {
		struct stretch *last = vec_last(list);

		if (last->kind == STRETCH_FRAMED && start >= last->start && start <= last->end) {
			last->end = MAX(last->end, end);
			return true;
		}
	}
	return vec_push(list, (struct stretch){ start, end, .kind = STRETCH_FRAMED });
}

/*
 * A return address is looked up in the call before it, which may have run before the trace. An
 * exception may have stopped the instruction after the last.
 */
static bool add_frames(stretch_list *list, const struct image *image, uint64_t start, uint64_t end)
{
	if (!image->cfi && image->is_library)
		return add_framed(list, image->start - INSTRUCTION_BYTES,
				  image->end + INSTRUCTION_BYTES);
	if (has_cfi(image, start) && has_cfi(image, end - INSTRUCTION_BYTES))
		return true;
	for (uint64_t at = start - INSTRUCTION_BYTES; at != end + INSTRUCTION_BYTES;
	     at += INSTRUCTION_BYTES)
		if (!has_cfi(image, at) && !add_framed(list, at, at + INSTRUCTION_BYTES))
			return false;
	return true;
}

static struct sl_error *add_names(stretch_list *list, struct debug *debug, uint32_t group,
				  const struct image *image, const struct ran_code *ran)
{
	struct symbol symbol;

	for (uint64_t offset = ran->start; offset < ran->end;
	     offset = MAX(symbol.end, offset + 1)) {
		struct sl_error *error = debug_linker_symbol(debug, image->code, offset, &symbol);

		if (error)
			return error;
		/* The last name of a listing has no end. */
		if (symbol.end > UINT64_MAX - image->bias)
			symbol.end = ran->end;
		if (symbol.name &&
		    !vec_push(list, (struct stretch){ symbol.start + image->bias,
						      symbol.end + image->bias, symbol.name,
						      STRETCH_NAMED, group }))
			return error_no_memory();
	}
	return NULL;
}

static int compare_ran(const void *left, const void *right)
{
	const struct ran_code *a = left, *b = right;

	return a->code != b->code ? COMPARE(a->code->index, b->code->index) :
				    COMPARE(a->start, b->start);
}

/* What gdb lacks for the code that ran at one place. */
static struct sl_error *add_placed(stretch_list *list, const struct images *images, size_t placed)
{
	const struct playback *playback = &images->timeline->playback;
	const struct ran_code *ran = playback->ran.items;
	uint32_t index = images->of_placed.items[placed];
	const struct image *image = &images->list.items[index];
	uint64_t bias = playback->placed.items[placed].bias;
	struct sl_error *error = NULL;

	for (size_t i = bisect(at, playback->ran.count, ran[at].code->index < image->code->index);
	     !error && i < playback->ran.count && ran[i].code == image->code; i++) {
		if (!add_frames(list, image, ran[i].start + bias, ran[i].end + bias))
			return error_no_memory();
		if (!image->elf)
			error = add_names(list, playback->handle->debug,
					  image->is_library ? index + 1 : 0, image, &ran[i]);
	}
	return error;
}

static bool add_markers(stretch_list *list, const struct functions *functions)
{
	for (uint32_t marker = 0; marker < MARKER_COUNT; marker++) {
		struct stretch stretch = { MARKER_ADDRESS(marker), MARKER_ADDRESS(marker + 1),
					   marker ? functions->list.items[marker].symbol :
						    "[unknown callers]",
					   STRETCH_NAMED, 0 };

		if (!vec_push(list, stretch))
			return false;
		stretch.kind = marker ? STRETCH_FRAMED : STRETCH_OUTERMOST;
		if (!vec_push(list, stretch))
			return false;
	}
	return true;
}

/* Empties @list. gdb needs some section in each file, so each has a function at no real address. */
static struct sl_error *write_symbols(stretch_list *list, size_t number, const char *function,
				      const char *path)
{
	uint64_t start = MARKERS_START - (number + 1) * MARKER_BYTES;
	byte_list bytes = { 0 };
	struct sl_error *error =
		vec_push(list, (struct stretch){ start, start + INSTRUCTION_BYTES, function,
						 STRETCH_NAMED, UINT32_MAX }) &&
				symbol_file_make(list, start, &bytes) ?
			write_file(path, bytes.items, bytes.count) :
			error_no_memory();

	vec_deinit(&bytes);
	vec_deinit(list);
	return error;
}

/* What is said of an image that has rivals must come and go with it. */
static struct sl_error *stage_symbols(struct staging *staging, struct images *images)
{
	struct playback *playback = &images->timeline->playback;
	size_t count = images->list.count;
	/* Beside the images; the last is for all that have no rivals. */
	stretch_list *lists = calloc(count + 1, sizeof(*lists));
	struct sl_error *error = NULL;

	if (!lists)
		return error_no_memory();
	vec_sort(&playback->ran, compare_ran);
	for (size_t i = 0; !error && i < images->of_placed.count; i++) {
		uint32_t index = images->of_placed.items[i];

		if (index != MAP_NONE)
			error = add_placed(
				&lists[images->list.items[index].has_rivals ? index : count],
				images, i);
	}
	for (size_t i = 0; i < count; i++) {
		struct image *image = &images->list.items[i];

		if (!error && lists[i].count) {
			image->symbols_path =
				new_plain_path(staging, i, image->code->name, ".symbols");
			error = write_symbols(&lists[i], i, NO_FUNCTION, image->symbols_path);
		}
		vec_deinit(&lists[i]);
	}
	if (!error && !add_markers(&lists[count], &playback->stacks.functions))
		error = error_no_memory();
	if (!error) {
		staging->symbols_path = new_path(staging, "replay.symbols");
		error = write_symbols(&lists[count], count, NO_FUNCTION, staging->symbols_path);
	}
	vec_deinit(&lists[count]);
	free(lists);
	return error;
}

/*
 * gdb looks for the dynamic linker under its own name: to step through it, and for a function at
 * which to watch it. If it did not run, a file with just that function keeps gdb from warning.
 */
static struct sl_error *stage_interpreter(struct staging *staging, const struct images *images)
{
	const char *name = images->program ? image_interpreter_name(images->program) : NULL;

	if (!name || strncmp(name, "ld", 2) != 0)
		return NULL;
	if (images->interpreter)
		return link_file(new_path(staging, name), images->interpreter->path);
	return write_symbols(&(stretch_list){ 0 }, images->list.count + 2, "_dl_debug_state",
			     new_path(staging, name));
}

struct sl_error *staging_init(struct staging *staging, struct images *images)
{
	const struct vfs *vfs = images->timeline->playback.handle->recording.vfs;
	struct sl_error *error = make_folder(staging);

	for (size_t i = 0; !error && i < images->list.count; i++)
		if (images->list.items[i].elf)
			error = stage_image(staging, vfs, &images->list.items[i], i);
	if (!error)
		error = stage_symbols(staging, images);
	if (!error)
		error = stage_interpreter(staging, images);
	if (error)
		return error;
	/* gdb loads no library unless it has an executable. */
	staging->program_path =
		images->program ? images->program->path : new_path(staging, "no-program");
	return images->program ? NULL :
				 write_symbols(&(stretch_list){ 0 }, images->list.count + 1,
					       NO_FUNCTION, staging->program_path);
}
