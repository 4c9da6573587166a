#include "sightline_memory.h"

#include <inttypes.h>

#include "api/options.h"
#include "api/recording.h"
#include "code/lent.h"
#include "formats/lent.h"
#include "placement/placement.h"

#define MAX_REGION_BYTES ((uint64_t)4 << 30)
/* Every unit has a map of each region. */
#define MAX_MAPS ((size_t)1 << 18)

struct region {
	struct map_event map;
	struct lent_code code;
};

static const char *region_problem(const struct sl_region *region, const struct sl_memory *memory)
{
	if (!region->size_bytes || region->size_bytes > MAX_REGION_BYTES)
		return "its size must be from 1 byte to 4 GiB";
	if (region->size_bytes > UINT64_MAX - region->address)
		return "it runs to the end of memory";
	return region->bytes || memory->read_code ? NULL : "it needs its bytes or a code reader";
}

static struct sl_error *add_region(const struct sl_region *given, const struct sl_memory *memory,
				   struct names *taken, struct recording *recording,
				   struct region *ret)
{
	size_t taken_before = taken->texts.count;
	struct sl_region region;
	struct sl_error *error = options_read(given, sizeof(region), &region);
	const char *name, *problem;

	if (error)
		return error;
	name = region.name ? arena_format(&recording->arena, "%s", region.name) :
			     arena_format(&recording->arena, "[0x%" PRIx64 "]", region.address);
	if (!name || !names_intern(taken, name, SIZE_MAX))
		return error_no_memory();
	problem = taken->texts.count == taken_before ? "another has the same name" :
						       region_problem(&region, memory);
	if (problem)
		return error_create(SL_ERROR_USAGE, "the region %s: %s", name, problem);
	/* No file has an empty path, so no ELF file of this name is taken for the region. */
	ret->map = (struct map_event){ .kind = MAP_KIND_DUMP,
				       .executable = true,
				       .start = region.address,
				       .size_bytes = region.size_bytes,
				       .name = name,
				       .path = "" };
	ret->code = (struct lent_code){ region.address, region.size_bytes, region.bytes,
					memory->read_code, memory->context };
	return lent_add_dump(&ret->map, recording);
}

static struct sl_error *add_regions(const struct sl_memory *memory, struct recording *recording,
				    struct region *ret)
{
	const struct sl_region *given = memory->regions;
	struct sl_error *error = NULL;
	struct names taken = { 0 };

	for (size_t i = 0; i < memory->region_count && !error; i++) {
		error = add_region(given, memory, &taken, recording, &ret[i]);
		/* The caller's struct may be older or newer than ours. */
		given = (const void *)((const char *)given + given->size);
	}
	names_deinit(&taken);
	return error;
}

static struct sl_error *check_request(const struct sl_memory *memory,
				      const struct sl_recording_options *options)
{
	const char *problem = NULL;

	if (options->buffer || options->registers)
		problem = "the options buffer and registers are for files";
	else if ((unsigned)memory->framing > SL_FRAMING_PORT)
		problem = "there is no such framing";
	else if ((memory->trace_bytes && !memory->trace) ||
		 (memory->region_count && !memory->regions))
		problem = "the trace or the list of regions has a size, but is NULL";
	else if (memory->unit_count && memory->region_count > MAX_MAPS / memory->unit_count)
		return error_create(SL_ERROR_USAGE,
				    "there are %zu regions, and with %zu units the limit is %zu",
				    memory->region_count, memory->unit_count,
				    MAX_MAPS / memory->unit_count);
	return problem ? error_create(SL_ERROR_USAGE, "%s", problem) : NULL;
}

static struct sl_error *read_memory(struct sl_recording *handle, const void *given,
				    const struct sl_recording_options *options)
{
	static const enum capture_layout layouts[] = { [SL_FRAMING_RAW] = LAYOUT_RAW,
						       [SL_FRAMING_FRAMES] = LAYOUT_FRAMES,
						       [SL_FRAMING_PORT] = LAYOUT_TPIU };
	struct code_options code = { .symfs = options->symfs,
				     .vmlinux = options->vmlinux,
				     .kallsyms = options->kallsyms,
				     .paths = options->code_paths,
				     .path_count = options->code_path_count };
	struct input_options input = { .elves = options->elves, .elf_count = options->elf_count };
	struct recording *recording = &handle->recording;
	struct sl_memory memory;
	struct sl_error *error = options_read(given, sizeof(memory), &memory);
	struct region *regions;

	if (error || (error = check_request(&memory, options)) ||
	    (error = lent_open(memory.units, memory.unit_count, recording)))
		return error;
	regions = arena_alloc(&recording->arena, (memory.region_count + 1) * sizeof(*regions));
	error = regions ? add_regions(&memory, recording, regions) : error_no_memory();
	if (!error)
		error = input_add_programs(&input, recording);
	if (!error)
		error = lent_add_trace((struct mapped_file){ memory.trace, memory.trace_bytes },
				       layouts[memory.framing], recording);
	if (!error)
		error = code_store_create(recording, &code, &handle->store);
	if (!error)
		error = placement_run(recording, handle->store, &input);
	for (size_t i = 0; i < memory.region_count && !error; i++)
		error = code_store_lend(handle->store, &regions[i].map, &regions[i].code);
	return error;
}

struct sl_error *sl_recording_open_memory(const struct sl_memory *memory,
					  const struct sl_recording_options *options,
					  struct sl_recording **ret)
{
	return recording_open(read_memory, memory, options, ret);
}
