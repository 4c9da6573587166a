#include "replay/images.h"

#include <limits.h>

#include "base/bisect.h"
#include "replay/symbol_file.h"
#include "symbols/companion.h"

/* Of those that are kept for use again. */
#define MAX_RULES 16384

void images_deinit(struct images *images)
{
	vec_for_each(image, &images->list) {
		cfi_destroy(image->cfi);
		elf_file_deinit(&image->debug_file);
	}
	vec_deinit(&images->list);
	vec_deinit(&images->of_placed);
	vec_deinit(&images->listed);
	vec_deinit(&images->rules);
	map_deinit(&images->rule_index);
	arena_deinit(&images->arena);
}

/* ---- What there is ---- */

static struct image image_of(const struct placed_code *placed)
{
	struct code *code = placed->code;
	const struct code_file *file = code->file ? code_load(code) : NULL;
	const struct extent *extent =
		file && file->elf.elf ? extents_find(&file->linked, placed->start) : NULL;
	struct image image = { .code = code,
			       .start = placed->bias + placed->start,
			       .end = placed->bias + placed->end,
			       .bias = placed->bias,
			       .slide = placed->bias,
			       .first_row = placed->first_row,
			       .last_row = placed->last_row,
			       .is_kernel = placed->is_kernel,
			       .is_library = code->kind == MAP_KIND_KERNEL ||
					     code->kind == MAP_KIND_MODULE };

	if (!extent)
		return image;
	image.elf = &file->elf;
	image.is_library = true;
	image.slide = placed->bias + extent->start - extent->address;
	if (code->kind == MAP_KIND_MODULE) {
		image.start = placed->bias;
		image.end = placed->bias + code->size_bytes;
		return image;
	}
	image.start = UINT64_MAX;
	image.end = 0;
	vec_for_each(each, &file->linked) {
		image.start = MIN(image.start, each->address + image.slide);
		image.end = MAX(image.end, each->address + image.slide + (each->end - each->start));
	}
	return image;
}

static int compare_images(const void *left, const void *right)
{
	const struct image *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->code != b->code ? COMPARE(a->code->index, b->code->index) :
				    COMPARE(a->slide, b->slide);
}

static bool is_shown(const struct timeline *timeline, const struct placed_code *placed)
{
	return placed->is_kernel || timeline_shows_process(timeline, placed->pid);
}

/* A file's segments may be placed one by one, and are one image. */
static bool gather(struct images *images)
{
	const struct playback *playback = &images->timeline->playback;
	struct image *list;
	size_t count = 0;

	vec_for_each(placed, &playback->placed)
		if (is_shown(images->timeline, placed) &&
		    !vec_push(&images->list, image_of(placed)))
			return false;
	vec_sort(&images->list, compare_images);
	list = images->list.items;
	vec_for_each(image, &images->list) {
		if (!count || compare_images(&list[count - 1], image) != 0)
			list[count++] = *image;
		list[count - 1].first_row = MIN(list[count - 1].first_row, image->first_row);
		list[count - 1].last_row = MAX(list[count - 1].last_row, image->last_row);
	}
	images->list.count = count;
	vec_for_each(placed, &playback->placed) {
		struct image image = image_of(placed);

		if (!vec_push(&images->of_placed,
			      is_shown(images->timeline, placed) ?
				      bisect(at, count, compare_images(&list[at], &image) < 0) :
				      MAP_NONE))
			return false;
	}
	return vec_reserve(&images->listed, count) &&
	       vec_extend(&images->timeline->is_displaced, playback->placed.count);
}

static void find_rivals(struct images *images)
{
	struct image *farthest = NULL;

	vec_for_each(image, &images->list) {
		if (!image->is_library)
			continue;
		if (farthest && image->start < farthest->end)
			image->has_rivals = farthest->has_rivals = true;
		if (!farthest || image->end > farthest->end)
			farthest = image;
	}
}

static bool are_rivals(const struct image *a, const struct image *b)
{
	return a != b && b->is_library && a->start < b->end && b->start < a->end;
}

/* Whether @a is likelier than @b to be there at @row. */
static bool is_likelier(const struct image *a, const struct image *b, uint64_t row)
{
	if (a->first_row > row || b->first_row > row)
		return a->first_row < b->first_row;
	return a->last_row > b->last_row;
}

static void update_listed(struct images *images)
{
	images->listed.count = images->rules.count = 0;
	map_deinit(&images->rule_index);
	vec_for_each(image, &images->list)
		if (image->is_listed)
			images->listed.items[images->listed.count++] = image;
	for (size_t i = 0; i < images->of_placed.count; i++) {
		uint32_t index = images->of_placed.items[i];

		images->timeline->is_displaced.items[i] = index != MAP_NONE &&
							  images->list.items[index].is_library &&
							  !images->list.items[index].is_listed;
	}
}

void images_list(struct images *images, uint32_t placed)
{
	struct image *wanted = &images->list.items[images->of_placed.items[placed]];

	vec_for_each(image, &images->list)
		image->is_listed &= !are_rivals(wanted, image);
	wanted->is_listed = true;
	update_listed(images);
}

bool image_segment(const struct image *image, uint32_t type, GElf_Phdr *ret)
{
	for (int i = 0; image->elf && gelf_getphdr(image->elf->elf, i, ret); i++)
		if (ret->p_type == type)
			return true;
	return false;
}

/* NULL unless all of the segment is in the file. */
static const uint8_t *segment_bytes(const struct elf_file *file, const GElf_Phdr *segment)
{
	return segment->p_offset <= file->size_bytes &&
			       segment->p_filesz <= file->size_bytes - segment->p_offset ?
		       file->bytes + segment->p_offset :
		       NULL;
}

const char *image_interpreter_name(const struct image *image)
{
	GElf_Phdr segment;
	const char *path = image_segment(image, PT_INTERP, &segment) ?
				   (const char *)segment_bytes(image->elf, &segment) :
				   NULL;

	return path && memchr(path, 0, segment.p_filesz) ? basename(path) : NULL;
}

static bool has_soname(const struct image *image)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section_of_type(image->elf, SHT_DYNAMIC, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_SONAME)
			return true;
	return false;
}

/* The C library and the dynamic linker can be run too, but have a soname. */
static bool is_program(const struct image *image)
{
	return image->elf && image->code->kind != MAP_KIND_MODULE && !image->has_rivals &&
	       (image->is_kernel || image->elf->header.e_type == ET_EXEC ||
		(image->elf->header.e_entry && !has_soname(image) &&
		 (image_interpreter_name(image) ||
		  elf_file_find_symbol(image->elf, "_start", &(uint64_t){ 0 }))));
}

static void choose_program(struct images *images, uint64_t row)
{
	const char *name;

	vec_for_each(image, &images->list) {
		const struct image *best = images->program;

		if (is_program(image) && (!best || best->is_kernel ||
					  (!image->is_kernel && is_likelier(image, best, row))))
			images->program = image;
	}
	name = images->program ? image_interpreter_name(images->program) : NULL;
	vec_for_each(image, &images->list)
		if (name && image->elf && strcmp(basename(image->code->name), name) == 0 &&
		    (!images->interpreter || is_likelier(image, images->interpreter, row)))
			images->interpreter = image;
}

/* That of a module would need the places of all its sections, so gdb is not given it. */
static bool open_cfi(struct images *images, struct image *image)
{
	char path[PATH_MAX];

	if (!image->elf)
		return true;
	if (!elf_file_has_lines(image->elf))
		companion_find_debug_file(image->code, &image->debug_file, path);
	if (image->debug_file.elf &&
	    !(image->debug_path = arena_copy(&images->arena, path, strlen(path))))
		return false;
	if (image->code->kind == MAP_KIND_MODULE)
		return true;
	image->cfi = cfi_create(image->code->file->store, image->elf, &image->debug_file);
	return image->cfi;
}

struct sl_error *images_init(struct images *images, struct timeline *timeline, uint64_t row)
{
	images->timeline = timeline;
	if (!gather(images))
		return error_no_memory();
	find_rivals(images);
	vec_for_each(image, &images->list) {
		image->is_listed = image->is_library;
		for (size_t i = 0; image->has_rivals && i < images->list.count; i++)
			image->is_listed &= !are_rivals(image, &images->list.items[i]) ||
					    is_likelier(image, &images->list.items[i], row);
		if (!open_cfi(images, image))
			return error_no_memory();
	}
	choose_program(images, row);
	update_listed(images);
	return NULL;
}

/* ---- What gdb reads ---- */

/* The last that is listed and starts at @address or before; or NULL. */
static const struct image *listed_before(const struct images *images, uint64_t address)
{
	size_t count = bisect(at, images->listed.count, images->listed.items[at]->start <= address);

	return count ? images->listed.items[count - 1] : NULL;
}

static size_t copy_some(uint8_t *bytes, size_t size_bytes, const uint8_t *from, uint64_t available)
{
	size_bytes = MIN(size_bytes, available);
	memcpy(bytes, from, size_bytes);
	return size_bytes;
}

/* What a program can write is not in its file. The kernel can write anything. */
static size_t read_constants(const struct image *image, uint64_t address, uint8_t *bytes,
			     size_t size_bytes)
{
	GElf_Phdr segment;

	for (int i = 0;
	     image->elf && !image->is_kernel && gelf_getphdr(image->elf->elf, i, &segment); i++) {
		uint64_t offset = address - image->slide - segment.p_vaddr;
		const uint8_t *contents = segment_bytes(image->elf, &segment);

		if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W) && contents &&
		    offset < segment.p_filesz)
			return copy_some(bytes, size_bytes, contents + offset,
					 segment.p_filesz - offset);
	}
	return 0;
}

static size_t read_code(struct code *code, uint64_t offset, uint8_t *bytes, size_t size_bytes)
{
	struct code_span span;

	return code_span_at(code, offset, &span) ?
		       0 :
		       copy_some(bytes, size_bytes, span.bytes + (offset - span.start),
				 span.end - offset);
}

static size_t read_markers(uint64_t address, uint8_t *bytes, size_t size_bytes)
{
	/* NOP; and MOV x8, #__NR_rt_sigreturn and SVC #0, as in Linux's vDSO. */
	static const uint32_t marker[] = { 0xd503201f, 0xd503201f, 0xd503201f, 0xd503201f };
	static const uint32_t signal_return[] = { 0xd2801168, 0xd4000001, 0xd503201f, 0xd503201f };
	const uint32_t *words = address >= SIGNAL_RETURN_ADDRESS ? signal_return : marker;

	return copy_some(bytes, size_bytes, (const uint8_t *)words + address % MARKER_BYTES,
			 MARKER_BYTES - address % MARKER_BYTES);
}

/*
 * Captured kernel text comes in pieces, and a later one may cover an earlier one. Within a fragment
 * that does so, an address is ambiguous; but the byte is not, if no more than one piece is known to
 * have it, or the first and the last agree.
 */
static size_t read_recaptured(const struct space *space, struct epochs events,
			      const struct image *image, uint64_t address, uint8_t *bytes,
			      size_t size_bytes)
{
	const uint32_t moments[] = { events.first, events.last };
	uint8_t found[2][INSTRUCTION_BYTES];
	size_t count = 0;

	size_bytes = MIN(size_bytes, INSTRUCTION_BYTES - address % INSTRUCTION_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(moments); i++) {
		struct view view = space_view(space, HISTORY_KERNEL,
					      (struct epochs){ moments[i], moments[i] });
		struct placement place;

		if (!space_find(space, &view, address, &place) &&
		    code_unpatched(place.code, &(uint64_t){ 0 }) == image->code)
			count += read_code(place.code, address - place.bias, found[count],
					   size_bytes) == size_bytes;
	}
	return count && memcmp(found[0], found[count - 1], size_bytes) == 0 ?
		       copy_some(bytes, size_bytes, found[0], size_bytes) :
		       0;
}

size_t images_read(const struct images *images, const struct row *row, uint64_t address,
		   uint8_t *bytes, size_t size_bytes)
{
	const struct playback *playback = &images->timeline->playback;
	const struct sl_recording *handle = playback->handle;
	const struct life *life = &playback->lives.items[row->life];
	const struct placed_code *own = &playback->placed.items[row->placed];
	const struct image *image = listed_before(images, address);
	struct epochs events = fragment_events(&handle->recording.fragments.items[row->fragment]);
	struct view view = space_view(handle->space, life->thread->history, events);
	uint64_t into_row = address - row->address;
	uint64_t row_bytes = (uint64_t)row->instructions * INSTRUCTION_BYTES;
	struct placement place;
	size_t count = 0;

	if (address >= MARKERS_START && address < MARKERS_END)
		return read_markers(address, bytes, size_bytes);
	vec_for_each(each, &images->listed)
		if ((count = read_constants(*each, address, bytes, size_bytes)))
			return count;
	if (timeline_shows(images->timeline, life, address) &&
	    !space_find(handle->space, &view, address, &place))
		return read_code(place.code, address - place.bias, bytes,
				 MIN(size_bytes, place.end - address));
	/* Of several versions of code, the decoder has chosen one only where it ran. */
	if (into_row < row_bytes)
		return read_code(own->code, address - own->bias, bytes,
				 MIN(size_bytes, row_bytes - into_row));
	if (!image || !image->is_kernel || address >= image->end)
		return 0;
	count = read_recaptured(handle->space, events, image, address, bytes, size_bytes);
	/* A module that is not loaded just now can still be given breakpoints. */
	return count || space_find(handle->space, &view, address, &place) == GAP_AMBIGUOUS ?
		       count :
		       read_code(image->code, address - image->bias, bytes, size_bytes);
}

static bool is_in_plt(const struct image *image, uint64_t address)
{
	GElf_Shdr header;

	return elf_file_section(image->elf, ".plt", &header) &&
	       address - image->slide - header.sh_addr < header.sh_size;
}

bool images_have_instruction(const struct images *images, const struct row *row, uint64_t address)
{
	uint8_t bytes[INSTRUCTION_BYTES];

	return images_read(images, row, address, bytes, sizeof(bytes)) == sizeof(bytes);
}

static struct cfi_rule find_rule(struct images *images, const struct row *row, uint64_t address)
{
	const struct image *image = listed_before(images, address);
	struct cfi_rule rule = { .cfa_register = A64_SP, .return_register = A64_LINK };
	bool has_cfi = image && address < image->end && image->cfi;
	uint64_t pc = address + -address % INSTRUCTION_BYTES;

	/* gdb takes these two for stubs that have no frame, whatever their files say. */
	if ((has_cfi && is_in_plt(image, address)) || !images_have_instruction(images, row, pc))
		return rule;
	if (has_cfi && cfi_find(image->cfi, address - image->slide, &rule))
		return rule;
	rule.cfa_offset = PLAIN_FRAME_BYTES;
	rule.savings[A64_LINK] = SAVED_AT_OFFSET;
	rule.places[A64_LINK] = PLAIN_LINK_OFFSET;
	return rule;
}

const struct cfi_rule *images_rule(struct images *images, const struct row *row, uint64_t address)
{
	uint32_t index = map_get(&images->rule_index, address, row->fragment);

	if (index != MAP_NONE)
		return &images->rules.items[index];
	if (images->rules.count == MAX_RULES) {
		images->rules.count = 0;
		map_deinit(&images->rule_index);
	}
	return vec_push(&images->rules, find_rule(images, row, address)) &&
			       map_put(&images->rule_index, address, row->fragment,
				       (uint32_t)images->rules.count - 1) ?
		       vec_last(&images->rules) :
		       NULL;
}
