#include "emulate/system/text.h"

#include <sys/mman.h>

#define UNNAMED_KERNEL_CODE "[generated]"

void text_deinit(struct guest_text *text)
{
	vec_for_each(space, &text->spaces) {
		text_unmap(text, *space, 0, UINT64_MAX);
		vec_deinit(&(*space)->regions);
		free(*space);
	}
	vec_deinit(&text->spaces);
	vec_deinit(&text->pages);
	map_deinit(&text->space_of_pid);
	map_deinit(&text->captured);
	map_deinit(&text->named);
	map_deinit(&text->last_of_name);
	map_deinit(&text->earlier_namesake);
	filters_deinit(&text->filters);
}

struct text_space *text_space(struct guest_text *text, int32_t pid)
{
	uint32_t index = map_get(&text->space_of_pid, (uint32_t)pid, 0);

	if (index != MAP_NONE)
		return text->spaces.items[index];
	struct text_space *space = calloc(1, sizeof(*space));

	if (!space || !vec_push(&text->spaces, space)) {
		free(space);
		return NULL;
	}
	*space = (struct text_space){ .pid = pid, .state = ++text->last_serial };
	return map_put(&text->space_of_pid, (uint32_t)pid, 0, text->spaces.count - 1) ? space :
											NULL;
}

static void forget(struct guest_text *text, struct text_space *space, uint64_t start, uint64_t end,
		   bool only_inside)
{
	size_t kept = 0;

	vec_for_each(region, &space->regions) {
		if (only_inside ? start <= region->start && region->end <= end :
				  start < region->end && region->start < end)
			table_deinit(&region->symbols);
		else
			space->regions.items[kept++] = *region;
	}
	space->regions.count = kept;
	space->state = ++text->last_serial;
}

void text_unmap(struct guest_text *text, struct text_space *space, uint64_t start, uint64_t end)
{
	forget(text, space, start, end, false);
}

static bool find_triggers(struct guest_text *text, const struct text_space *space,
			  struct text_region *region)
{
	struct triggers *triggers = &text->snapshots->triggers;

	if (!region->path || !triggers->list.count)
		return true;
	if (space->pid == ID_UNKNOWN)
		region->triggers = triggers_in_symbols(triggers, &region->symbols, region->path,
						       region->start - region->offset);
	else if (region->file.size_bytes)
		region->triggers = triggers_in_file(triggers, region->path, region->path);
	else
		return true;
	return region->triggers;
}

static bool chain_namesakes(struct guest_text *text, const struct text_region *region)
{
	for (uint32_t i = 0; i < region->symbols.entries.count; i++) {
		const char *name = region->symbols.entries.items[i].name;

		if (!name)
			continue;
		uint64_t hash = hash_text(name);
		uint32_t earlier = map_get(&text->last_of_name, region->serial, hash);

		if (!map_put(&text->last_of_name, region->serial, hash, i) ||
		    (earlier != MAP_NONE &&
		     !map_put(&text->earlier_namesake, region->serial, i, earlier)))
			return false;
	}
	return true;
}

bool text_map(struct guest_text *text, struct text_space *space, struct text_region region)
{
	/* A process can replace part of a mapping; the kernel frees its code whole. */
	forget(text, space, region.start, region.end, space->pid != ID_UNKNOWN);
	region.serial = ++text->last_serial;
	if (find_triggers(text, space, &region) && chain_namesakes(text, &region) &&
	    vec_push(&space->regions, region))
		return true;
	table_deinit(&region.symbols);
	return false;
}

bool text_fork(struct guest_text *text, struct text_space *child, const struct text_space *parent)
{
	text_unmap(text, child, 0, UINT64_MAX);
	vec_for_each(region, &parent->regions) {
		if (!vec_push(&child->regions, *region))
			return false;
		vec_last(&child->regions)->serial = ++text->last_serial;
		/* The child inherits the patches, but not our account of them. */
		if (region->is_patched)
			vec_last(&child->regions)->file = (struct mapped_file){ 0 };
	}
	return true;
}

/* For code that nothing announced, such as a seccomp filter or a mapping that was moved. */
static struct text_region *add_unannounced(struct guest_text *text, struct text_space *space,
					   uint64_t page_address)
{
	struct text_region region = { .start = page_address,
				      .end = page_address + LINK_PAGE_BYTES };
	struct units *units = text->units;

	units_cut(units);
	struct record_origin origin = units_origin(units, space->pid, space->pid);

	if (space->pid == ID_UNKNOWN) {
		region.path = UNNAMED_KERNEL_CODE;
		perf_write_ksymbol(units->writer, &origin, PERF_RECORD_KSYMBOL_TYPE_OOL,
				   page_address, LINK_PAGE_BYTES, region.path);
	} else {
		perf_write_mapping(units->writer, &origin,
				   &(struct writer_mapping){ .start = page_address,
							     .size_bytes = LINK_PAGE_BYTES,
							     .prot = PROT_READ | PROT_EXEC,
							     .flags = MAP_PRIVATE,
							     .path = "//anon" });
	}
	return text_map(text, space, region) ? vec_last(&space->regions) : NULL;
}

static struct text_region *region_at(struct guest_text *text, struct text_space *space,
				     uint64_t address)
{
	for (size_t i = space->regions.count; i-- > 0;) {
		struct text_region *region = &space->regions.items[i];

		if (region->start <= address && address < region->end)
			return region;
	}
	return add_unannounced(text, space, address - address % LINK_PAGE_BYTES);
}

static bool is_in_file(const struct text_region *region, const struct guest_block *block)
{
	size_t size_bytes = block->stretch.count * sizeof(*block->words);

	return block->offset < region->file.size_bytes &&
	       size_bytes <= region->file.size_bytes - block->offset &&
	       !memcmp(region->file.bytes + block->offset, block->words, size_bytes);
}

static bool capture(struct guest_text *text, struct text_space *space, struct text_region *region,
		    struct guest_block *block, const uint8_t *page)
{
	uint64_t in_page = block->stretch.address % LINK_PAGE_BYTES;
	uint64_t page_address = block->stretch.address - in_page;
	uint32_t index = map_get(&text->captured, region->serial, page_address);

	block->generation = index + 1;
	if (index == MAP_NONE ? is_in_file(region, block) :
				!memcmp(text->pages.items[index] + in_page, block->words,
					block->stretch.count * sizeof(*block->words)))
		return true;
	/* If none of the page has run yet, these bytes may as well have been there all along. */
	if (index != MAP_NONE || region->file.size_bytes) {
		units_cut(text->units);
		space->state = ++text->last_serial;
	}
	struct record_origin origin = units_origin(text->units, space->pid, space->pid);
	uint64_t start = MAX(region->start, page_address);

	perf_write_poke(text->units->writer, &origin, start, page + (start - page_address),
			MIN(region->end, page_address + LINK_PAGE_BYTES) - start);
	region->is_patched = true;
	block->generation = text->pages.count + 1;
	return map_put(&text->captured, region->serial, page_address, text->pages.count) &&
	       vec_push(&text->pages, page);
}

static bool name_function(struct guest_text *text, const struct text_region *region,
			  struct table_answer symbol)
{
	struct record_origin origin = units_origin(text->units, ID_UNKNOWN, ID_UNKNOWN);

	if (!symbol.name || symbol.start >= region->end ||
	    map_get(&text->named, region->serial, symbol.start) != MAP_NONE)
		return true;
	perf_write_ksymbol(text->units->writer, &origin, PERF_RECORD_KSYMBOL_TYPE_UNKNOWN,
			   symbol.start, MIN(symbol.end, region->end) - symbol.start, symbol.name);
	return map_put(&text->named, region->serial, symbol.start, 0);
}

/* With those of the same name, so that a reader's numbers for them do not depend on what ran. */
static bool name_functions(struct guest_text *text, const struct text_region *region,
			   const struct stretch *stretch)
{
	for (uint64_t at = stretch->address; at < stretch->address + 4ULL * stretch->count;) {
		struct table_answer symbol = table_find(&region->symbols, at);

		at = symbol.end;
		if (!symbol.name || map_get(&text->named, region->serial, symbol.start) != MAP_NONE)
			continue;
		if (!name_function(text, region, symbol))
			return false;
		for (uint32_t i =
			     map_get(&text->last_of_name, region->serial, hash_text(symbol.name));
		     i != MAP_NONE; i = map_get(&text->earlier_namesake, region->serial, i)) {
			uint64_t start = region->symbols.entries.items[i].start;

			if (start >= region->start &&
			    !name_function(text, region, table_find(&region->symbols, start)))
				return false;
		}
	}
	return true;
}

bool text_prepare(struct guest_text *text, struct text_space *space, struct guest_block *block,
		  const uint8_t *page)
{
	struct text_region *region = region_at(text, space, block->stretch.address);

	if (!region)
		return false;
	block->path = region->path;
	block->offset =
		region->path ? region->offset + (block->stretch.address - region->start) : 0;
	if (!capture(text, space, region, block, page))
		return false;
	stretch_apply_filters(&block->stretch, &text->filters, block->path, block->offset);
	guest_block_find_triggers(block, region->triggers);
	block->state = space->state;
	return name_functions(text, region, &block->stretch);
}
