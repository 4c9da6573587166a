/*
 * Where the modules were, of those given with --elf or under --code. An address from the console
 * log or kallsyms is only a hint, as it may be of another boot or load, and the trace has the last
 * word.
 */
#include <inttypes.h>

#include "code/module.h"
#include "formats/memory_dumps.h"
#include "os/kallsyms.h"
#include "os/module_name.h"
#include "placement/placer.h"

#define PAGE_BYTES 4096
/* If there are more under --code, only those that the log or kallsyms names are tried. */
#define UNNAMED_MAX 256

struct candidate {
	const char *path;
	struct text name;
	struct build_id build_id;
	/* Of its instructions, and with the most that the loader may add. */
	uint64_t text_bytes, most_bytes;
	/* The slide is its address. */
	struct fit fit;
	/* How that is known; NULL if it is not. */
	const char *how;
	bool is_named_by_user, is_placed_by_user, is_searched;
};

struct module_placer {
	struct placer *placer;
	VEC(struct candidate) candidates;
	/* Those of the log, and a CLUE_MODULE_SYMBOL for each module in kallsyms. */
	VEC(struct clue) clues;
	/* The trace's kernel addresses that are outside the image. */
	struct sightings outside;
	uint64_t tries;
};

static bool gather_clues(struct module_placer *modules)
{
	const struct placer *placer = modules->placer;
	struct lines lines = placer->own_kallsyms;
	struct text last = { 0 };
	struct kallsyms_line line;

	while (lines.at && kallsyms_next(&lines, &line)) {
		if ((line.kind | 0x20) != 't' || !line.module.length ||
		    module_names_equal(line.module, last))
			continue;
		last = line.module;
		if (!vec_push(&modules->clues, (struct clue){ .kind = CLUE_MODULE_SYMBOL,
							      .boot = UINT32_MAX,
							      .address = line.address,
							      .name = line.name,
							      .module = line.module }))
			return false;
	}
	/* /proc/modules is likely to have been pasted in, before or after the rest. */
	vec_for_each(clue, &placer->log.clues) {
		if (clue->module.length &&
		    (clue->boot == placer->boot || clue->kind == CLUE_MODULE_START) &&
		    !vec_push(&modules->clues, *clue))
			return false;
	}
	vec_for_each(sighting, &placer->sightings.all) {
		if (sighting->address >= KERNEL_SPACE_START &&
		    (sighting->address < placer->image_start ||
		     sighting->address >= placer->image_end) &&
		    !vec_push(&modules->outside.all, *sighting))
			return false;
	}
	return true;
}

static bool has_clue(const struct module_placer *modules, struct text name)
{
	vec_for_each(clue, &modules->clues) {
		if (module_names_equal(clue->module, name))
			return true;
	}
	return false;
}

static struct sl_error *list_given(struct module_placer *modules)
{
	const struct input_options *options = modules->placer->options;

	for (size_t i = 0; i < options->elf_count; i++) {
		struct candidate candidate = { .is_named_by_user = true };
		size_t length;

		if (!memory_is_module(options->elves[i]))
			continue;
		candidate.is_placed_by_user =
			memory_split_address(options->elves[i], &length, &candidate.fit.slide);
		candidate.path =
			names_intern(&modules->placer->recording->names, options->elves[i], length);
		if (!candidate.path)
			return error_no_memory();
		candidate.name = module_name_of_file(candidate.path);
		if (!vec_push(&modules->candidates, candidate))
			return error_no_memory();
	}
	return NULL;
}

static struct sl_error *list_found(struct module_placer *modules)
{
	struct catalogue *catalogue = &modules->placer->store->catalogue;
	size_t count = 0, left_out = 0;

	catalogue_list(catalogue);
	vec_for_each(entry, &catalogue->entries)
		count += module_name_of_file(entry->path).length > 0;
	vec_for_each(entry, &catalogue->entries) {
		struct text name = module_name_of_file(entry->path);

		if (name.length && count > UNNAMED_MAX && !has_clue(modules, name))
			left_out++;
		else if (name.length && !vec_push(&modules->candidates,
						  (struct candidate){ entry->path, .name = name }))
			return error_no_memory();
	}
	if (!left_out)
		return NULL;
	return recording_add_fact(
		modules->placer->recording, "modules",
		"%zu under --code were not tried: of more than %d, only those are that the console log or kallsyms names",
		left_out, UNNAMED_MAX);
}

static void take_hint(struct candidate *candidate, const struct clue *clue, uint64_t address,
		      int bits)
{
	if (address % PAGE_BYTES || address < KERNEL_SPACE_START || bits < candidate->fit.bits)
		return;
	candidate->fit = (struct fit){ .slide = address, .bits = bits };
	candidate->how = clue->boot == UINT32_MAX ? "as kallsyms says" : "as the console log says";
}

static void weigh(struct module_placer *modules, struct candidate *candidate,
		  const struct elf_file *file, struct movable *code)
{
	struct fit found;

	vec_for_each(clue, &modules->clues) {
		uint64_t offset = 0;

		if (clue->kind == CLUE_MODULE ||
		    !module_names_equal(clue->module, candidate->name) ||
		    (clue->kind != CLUE_MODULE_START &&
		     !module_find_function(file, clue->name, &offset)))
			continue;
		offset += clue->value;
		if (clue->kind == CLUE_MODULE_FAULT) {
			code->has_fault = true;
			code->fault_address = offset;
		} else {
			take_hint(candidate, clue, clue->address - offset,
				  fit_weigh(code, &modules->outside, clue->address - offset));
		}
	}
	if (candidate->fit.bits > 0)
		return;
	found = fit_search(code, &modules->outside, KERNEL_SPACE_START, UINT64_MAX);
	modules->tries += found.tries;
	if (!candidate->how || fit_is_sure(found, found.tries)) {
		candidate->fit = found;
		candidate->how = "found from the trace";
		candidate->is_searched = true;
	}
}

static struct sl_error *examine(struct module_placer *modules, struct candidate *candidate)
{
	struct sl_error *error;
	struct mapped_file mapping;
	extent_list text = { 0 };
	enum text_status status = TEXT_ABSENT;
	struct elf_file file = { 0 };

	if ((error = placer_read(modules->placer, candidate->path, &mapping)))
		return error;
	if (!elf_file_init(&file, mapping, 0, mapping.size_bytes))
		file_unmap(&mapping);
	else if (file.header.e_type == ET_REL && file.header.e_machine == EM_AARCH64)
		status = module_place_at_zero(&file, &text, &candidate->most_bytes);
	if (status == TEXT_PRESENT) {
		struct movable code = { text.items, text.count, .alignment_bytes = PAGE_BYTES };

		candidate->build_id = file.build_id;
		candidate->text_bytes = vec_last(&text)->end;
		if (candidate->is_placed_by_user)
			candidate->how = "as given";
		else
			weigh(modules, candidate, &file, &code);
	} else {
		error = status == TEXT_NO_MEMORY ?
				error_no_memory() :
				error_create(SL_ERROR_INPUT, "%s: is not an arm64 module with code",
					     candidate->path);
	}
	vec_deinit(&text);
	elf_file_deinit(&file);
	return error;
}

/* A folder may hold files that only look like modules, such as my.ko.debug. */
static struct sl_error *examine_all(struct module_placer *modules)
{
	vec_for_each(candidate, &modules->candidates) {
		struct sl_error *error = examine(modules, candidate);

		if (error &&
		    (candidate->is_named_by_user || sl_error_kind(error) == SL_ERROR_MEMORY))
			return error;
		sl_error_destroy(error);
	}
	vec_for_each(candidate, &modules->candidates) {
		if (candidate->is_searched && !fit_is_sure(candidate->fit, modules->tries))
			candidate->how = NULL;
	}
	return NULL;
}

static bool overlap(const struct candidate *a, const struct candidate *b)
{
	return a->fit.slide - b->fit.slide < b->text_bytes ||
	       b->fit.slide - a->fit.slide < a->text_bytes;
}

/* Of two copies of one file the first counts. Two files that fit alike are both left out. */
static bool is_displaced(const struct candidate *candidate, const struct candidate *other)
{
	bool is_copy = candidate->build_id.size_bytes &&
		       build_id_equal(&candidate->build_id, &other->build_id);

	if (other == candidate || !other->how || !(is_copy || overlap(candidate, other)))
		return false;
	if (is_copy || (candidate->is_placed_by_user && other->is_placed_by_user))
		return other < candidate;
	if (candidate->is_placed_by_user || other->is_placed_by_user)
		return other->is_placed_by_user;
	if (other->is_searched && !candidate->is_searched)
		return candidate->fit.bits + FIT_LEAD_BITS <= other->fit.bits;
	return candidate->fit.bits < other->fit.bits + FIT_LEAD_BITS;
}

static struct sl_error *add_module(const struct module_placer *modules,
				   const struct candidate *candidate)
{
	struct recording *recording = modules->placer->recording;
	struct map_event map = { .kind = MAP_KIND_MODULE,
				 .name = candidate->path,
				 .build_id = candidate->build_id,
				 .start = candidate->fit.slide,
				 .size_bytes = candidate->most_bytes };
	struct sl_error *error;

	vec_for_each(other, &modules->candidates) {
		if (other->how && other->fit.slide > map.start)
			map.size_bytes = MIN(map.size_bytes, MAX(candidate->text_bytes,
								 other->fit.slide - map.start));
	}
	vfs_use(recording->vfs, candidate->path, true);
	error = placer_add_kernel_map(modules->placer, map);
	return error ? error :
		       recording_add_fact(recording, "module", "%s@0x%" PRIx64 ", %s",
					  candidate->path, map.start, candidate->how);
}

static struct sl_error *add_modules(const struct module_placer *modules)
{
	struct sl_error *error = NULL;

	for (size_t i = 0; !error && i < modules->candidates.count; i++) {
		const struct candidate *candidate = &modules->candidates.items[i];
		bool is_placed = candidate->how;

		for (size_t j = 0; is_placed && j < modules->candidates.count; j++)
			is_placed = !is_displaced(candidate, &modules->candidates.items[j]);
		if (is_placed) {
			error = add_module(modules, candidate);
		} else if (candidate->is_named_by_user) {
			vfs_use(modules->placer->recording->vfs, candidate->path, true);
			error = recording_add_fact(
				modules->placer->recording, "module",
				"%s is not used: the trace does not show that it ran, or where; give --elf %s@ADDRESS",
				candidate->path, candidate->path);
		}
	}
	return error;
}

struct sl_error *place_modules(struct placer *placer)
{
	struct module_placer modules = { .placer = placer };
	struct sl_error *error = gather_clues(&modules) ? list_given(&modules) : error_no_memory();

	if (!error && modules.outside.all.count)
		error = list_found(&modules);
	if (!error)
		error = examine_all(&modules);
	if (!error)
		error = add_modules(&modules);
	vec_deinit(&modules.candidates);
	vec_deinit(&modules.clues);
	sightings_deinit(&modules.outside);
	return error;
}
