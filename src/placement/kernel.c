/* Where the kernel's image was: as the console log or kallsyms says, if the trace agrees. */
#include <inttypes.h>

#include "code/image.h"
#include "formats/memory_dumps.h"
#include "os/kallsyms.h"
#include "placement/placer.h"

/* KASLR moves it by multiples of 2 MiB, but a boot loader may add any multiple of this. */
#define SEGMENT_BYTES 0x10000
/* Of the kernel's addresses, at least one in so many is in the image and not in a module. */
#define SHARE_DIVISOR 8

struct image_file {
	const char *path;
	/* One of these is open. An Image counts as linked at 0. */
	struct elf_file elf;
	struct mapped_file raw;
	extent_list text;
	struct movable code;
	/* Where _stext was linked, and where kallsyms has it; 0 if it has not. */
	uint64_t stext, listed_stext;
};

static uint64_t end_of_text(const struct image_file *image)
{
	const struct extent *last = vec_last(&image->text);

	return last->address + (last->end - last->start);
}

static struct sl_error *read_kallsyms(struct placer *placer, struct image_file *image)
{
	const char *path = placer->store->kallsyms;
	struct kallsyms_line line;
	struct sl_error *error;
	uint64_t text = 0;
	struct lines lines;

	if (!path)
		return NULL;
	if ((error = vfs_map(placer->recording->vfs, path, &placer->kallsyms)) ||
	    (error = lines_init(&placer->own_kallsyms, path, placer->kallsyms.bytes,
				placer->kallsyms.size_bytes)))
		return error;
	for (lines = placer->own_kallsyms; !image->listed_stext && kallsyms_next(&lines, &line);) {
		if (text_equals(line.name, "_text"))
			text = line.address;
		if (text_equals(line.name, "_stext"))
			image->listed_stext = line.address;
	}
	if (!image->listed_stext)
		return error_create(
			SL_ERROR_INPUT,
			"%s: gives no address for _stext; copy /proc/kallsyms as root, with kernel.kptr_restrict=0, or pass the System.map",
			path);
	if (text && !image->elf.elf)
		image->stext = image->listed_stext - text;
	return NULL;
}

static struct sl_error *read_vmlinux(struct image_file *image)
{
	enum text_status status = elf_file_text(&image->elf, &image->text);

	if (status == TEXT_NO_MEMORY)
		return error_no_memory();
	if (status == TEXT_PRESENT && image->elf.header.e_machine == EM_AARCH64 &&
	    elf_file_find_symbol(&image->elf, "_stext", &image->stext))
		return NULL;
	return error_create(
		SL_ERROR_INPUT,
		"%s: is not a whole arm64 vmlinux with its symbols; pass that, or the Image with --kallsyms, or give other code with --elf",
		image->path);
}

static struct sl_error *open_image(struct placer *placer, struct image_file *image)
{
	struct sl_error *error = placer_read(placer, image->path, &image->raw);

	if (error)
		return error;
	vfs_use(placer->recording->vfs, image->path, true);
	if (elf_file_init(&image->elf, image->raw, 0, image->raw.size_bytes)) {
		image->raw = (struct mapped_file){ 0 };
		return image->elf.header.e_machine == EM_ARM ? NULL : read_vmlinux(image);
	}
	if (!image_has_magic(&image->raw))
		return error_create(SL_ERROR_INPUT, "%s: is neither a vmlinux nor an arm64 Image",
				    image->path);
	if (!placer->store->kallsyms)
		return error_create(
			SL_ERROR_USAGE,
			"%s has no symbols; pass --kallsyms FILE with a copy of that kernel's /proc/kallsyms or its System.map",
			image->path);
	image->stext = IMAGE_HEAD_BYTES;
	return vec_push(&image->text, (struct extent){ .bytes = image->raw.bytes,
						       .end = image->raw.size_bytes }) ?
		       NULL :
		       error_no_memory();
}

/* False if the message does not tell. A kernel that was not moved does not print where it is. */
static bool slide_of_clue(const struct image_file *image, const struct clue *clue, uint64_t *ret)
{
	*ret = clue->value + (image->elf.elf ? 0 : clue->address);
	return clue->kind == CLUE_OFFSET && (image->elf.elf || clue->address);
}

/* Of the log's offsets, the last that fits best; NULL if it has none. */
static const struct clue *choose_offset(const struct placer *placer, const struct image_file *image,
					struct fit *ret)
{
	const struct clue *best = NULL;
	uint64_t slide;

	vec_for_each(clue, &placer->log.clues) {
		if (!slide_of_clue(image, clue, &slide))
			continue;
		int bits = fit_weigh(&image->code, &placer->sightings, slide);

		if (!best || bits >= ret->bits) {
			best = clue;
			*ret = (struct fit){ .slide = slide, .bits = bits };
		}
	}
	return best;
}

/* With no offset to go by, it is the last boot that names a task. */
static uint32_t last_crashed_boot(const struct console_log *log)
{
	uint32_t boot = 0;

	vec_for_each(clue, &log->clues)
		boot = clue->kind == CLUE_TASK ? clue->boot : boot;
	return boot;
}

/* Another build has the same assembly routines, and so fits a few addresses well. */
static bool holds_its_share(const struct image_file *image, const struct sightings *sightings,
			    uint64_t slide)
{
	size_t all = sightings->all.count - sightings_from(sightings, KERNEL_SPACE_START);

	return sightings_from(sightings, end_of_text(image) + slide) -
		       sightings_from(sightings, image->stext + slide) >=
	       all / SHARE_DIVISOR;
}

/* @how_ret is NULL if the trace has no address in the kernel, and nothing else tells. */
static struct sl_error *find_slide(struct placer *placer, const struct image_file *image,
				   uint64_t *ret, const char **how_ret)
{
	const struct sightings *sightings = &placer->sightings;
	struct fit logged = { 0 }, found = { 0 };
	const struct clue *clue = choose_offset(placer, image, &logged);

	placer->boot = clue ? clue->boot : last_crashed_boot(&placer->log);
	if (!fit_is_sure(logged, 1))
		found = fit_search(&image->code, sightings, KERNEL_SPACE_START, UINT64_MAX);
	bool is_found =
		fit_is_sure(found, found.tries) && holds_its_share(image, sightings, found.slide);

	*ret = logged.slide;
	*how_ret = "as the console log says";
	if (clue && is_found && found.slide != logged.slide)
		return error_create(SL_ERROR_INPUT,
				    "%s: is of another boot: it has _stext at 0x%" PRIx64
				    ", and the trace at 0x%" PRIx64
				    "; pass the log of the traced boot, or leave out --console-log",
				    placer->options->console_log, image->stext + logged.slide,
				    image->stext + found.slide);
	if (clue && logged.bits >= 0)
		return NULL;
	*ret = found.slide;
	*how_ret = "found from the trace";
	if (is_found)
		return NULL;
	/* A few addresses can confirm a place that they could not have found. */
	*ret = image->listed_stext ? image->listed_stext - image->stext : 0;
	*how_ret = image->listed_stext ? "as kallsyms says" : "as it was linked";
	if (fit_weigh(&image->code, sightings, *ret) > 0)
		return NULL;
	*how_ret = NULL;
	if (sightings_from(sightings, KERNEL_SPACE_START) == sightings->all.count)
		return NULL;
	return error_create(
		SL_ERROR_INPUT,
		"%s: fits the trace at no address; pass the build that was traced, and for a short trace also --console-log FILE with the line \"Kernel Offset\"",
		image->path);
}

static struct sl_error *map_image(struct placer *placer, struct image_file *image)
{
	const char *how;
	uint64_t slide;
	struct sl_error *error;

	image->code = (struct movable){ image->text.items, image->text.count,
					.alignment_bytes = SEGMENT_BYTES };
	if ((error = read_kallsyms(placer, image)) ||
	    (error = find_slide(placer, image, &slide, &how)))
		return error;
	if (!how)
		return recording_add_fact(placer->recording, "kernel",
					  "not used: the trace has no address in it");
	placer->image_start = image->stext + slide;
	placer->image_end = end_of_text(image) + slide;
	if (placer->image_start < KERNEL_SPACE_START || placer->image_end <= placer->image_start)
		return error_create(SL_ERROR_INPUT,
				    "%s: would start at 0x%" PRIx64
				    ", where no kernel can be; check it and the console log",
				    image->path, placer->image_start);
	if (image->listed_stext != placer->image_start)
		placer->own_kallsyms = (struct lines){ 0 };
	error = placer_add_kernel_map(
		placer, (struct map_event){ .kind = MAP_KIND_KERNEL,
					    .name = "[kernel.kallsyms]_stext",
					    .build_id = image->elf.build_id,
					    .start = placer->image_start,
					    .size_bytes = placer->image_end - placer->image_start,
					    .offset = placer->image_start });
	return error ? error :
		       recording_add_fact(placer->recording, "kernel",
					  "_stext at 0x%" PRIx64 ", %s", placer->image_start, how);
}

/* A 32-bit kernel is never moved. */
static struct sl_error *map_as_linked(struct placer *placer, const char *path)
{
	struct sl_error *error = memory_add_to_all(path, placer->recording);

	return error ? error :
		       recording_add_fact(placer->recording, "kernel",
					  "32-bit, as it was linked, and without its patches");
}

struct sl_error *place_kernel(struct placer *placer)
{
	struct image_file image = { .path = placer->store->vmlinux };
	struct sl_error *error = open_image(placer, &image);

	if (!error)
		error = image.text.count ? map_image(placer, &image) :
					   map_as_linked(placer, image.path);
	elf_file_deinit(&image.elf);
	file_unmap(&image.raw);
	vec_deinit(&image.text);
	return error;
}
