#include "emulate/guest_memory.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/bisect.h"
#include "code/elf.h"
#include "emulate/guest_page.h"

static void changed(struct guest_memory *memory)
{
	memory->state = ++memory->context->last_state;
}

void guest_memory_init(struct guest_memory *memory, struct memory_context *context)
{
	*memory = (struct guest_memory){ .context = context };
	changed(memory);
}

void guest_memory_deinit(struct guest_memory *memory)
{
	vec_for_each(page, &memory->pages)
		free(*page);
	vec_deinit(&memory->pages);
	vec_deinit(&memory->regions);
	map_deinit(&memory->page_of_address);
}

static struct guest_page *find_page(const struct guest_memory *memory, uint64_t address)
{
	uint32_t index = map_get(&memory->page_of_address, address / GUEST_PAGE_BYTES, 0);

	return index == MAP_NONE ? NULL : memory->pages.items[index];
}

static struct guest_page *get_page(struct guest_memory *memory, uint64_t address)
{
	struct guest_page *page = find_page(memory, address);

	if (page)
		return page;
	page = calloc(1, sizeof(*page));
	if (!page || !vec_reserve(&memory->pages, 1) ||
	    !map_put(&memory->page_of_address, address / GUEST_PAGE_BYTES, 0,
		     memory->pages.count)) {
		free(page);
		return NULL;
	}
	page->address = address - address % GUEST_PAGE_BYTES;
	memory->pages.items[memory->pages.count++] = page;
	return page;
}

bool guest_memory_copy(struct guest_memory *memory, const struct guest_memory *from)
{
	vec_for_each(region, &from->regions) {
		if (!vec_push(&memory->regions, *region))
			return false;
	}
	vec_for_each(page, &from->pages) {
		struct guest_page *copy = get_page(memory, (*page)->address);

		if (!copy)
			return false;
		*copy = **page;
	}
	return true;
}

bool guest_memory_set_page(struct guest_memory *memory, uint64_t address, const void *bytes)
{
	struct guest_page *page = get_page(memory, address);

	if (page && memcmp(page->actual, bytes, sizeof(page->actual)) != 0) {
		memcpy(page->actual, bytes, sizeof(page->actual));
		page->generation++;
	}
	return page;
}

uint32_t guest_memory_generation(const struct guest_memory *memory, uint64_t address)
{
	const struct guest_page *page = find_page(memory, address);

	return page ? page->generation : 0;
}

/* The range is about to be covered by another mapping. */
static void cover_pages(struct guest_memory *memory, const struct task *task, uint64_t start,
			uint64_t end, bool anonymously)
{
	uint64_t range_pages = (end - start) / GUEST_PAGE_BYTES;
	bool by_address = range_pages < memory->pages.count;

	for (size_t i = 0; i < MIN(range_pages, memory->pages.count); i++) {
		struct guest_page *page = by_address ?
						  find_page(memory, start + i * GUEST_PAGE_BYTES) :
						  memory->pages.items[i];

		if (!page || page->address < start || page->address >= end)
			continue;
		if (anonymously) {
			guest_page_make_anonymous(page);
			continue;
		}
		if (page->has_captures)
			machine_end_records(memory->context->machine, task->pid);
		page->has_captures = page->loaded = false;
	}
}

void guest_memory_clear(struct guest_memory *memory, const struct task *task)
{
	cover_pages(memory, task, 0, UINT64_MAX, false);
	guest_memory_deinit(memory);
	guest_memory_init(memory, memory->context);
}

/* The index of the first region that ends after @address. */
static size_t region_after(const struct guest_memory *memory, uint64_t address)
{
	return vec_first_above(&memory->regions, end, address);
}

static struct region *region_at(const struct guest_memory *memory, uint64_t address)
{
	size_t index = region_after(memory, address);

	if (index == memory->regions.count || memory->regions.items[index].start > address)
		return NULL;
	return &memory->regions.items[index];
}

bool guest_memory_is_executable(const struct guest_memory *memory, uint64_t address)
{
	const struct region *region = region_at(memory, address);

	return region && (region->prot & PROT_EXEC);
}

static struct region part_of(struct region region, uint64_t start, uint64_t end)
{
	region.offset += start - region.start;
	region.start = start;
	region.end = end;
	return region;
}

/* Puts @region over whatever is in its range, or with !@keep leaves the range empty. */
static bool replace(struct guest_memory *memory, struct region region, bool keep)
{
	struct region pieces[3];
	size_t count = 0;

	if (!vec_reserve(&memory->regions, 2))
		return false;
	struct region *all = memory->regions.items;
	size_t first = region_after(memory, region.start), end = first;

	while (end < memory->regions.count && all[end].start < region.end)
		end++;
	if (first < end && all[first].start < region.start)
		pieces[count++] = part_of(all[first], all[first].start, region.start);
	if (keep)
		pieces[count++] = region;
	if (first < end && all[end - 1].end > region.end)
		pieces[count++] = part_of(all[end - 1], region.end, all[end - 1].end);
	if (first == end && !count)
		return true;
	memmove(all + first + count, all + end, (memory->regions.count - end) * sizeof(*all));
	memcpy(all + first, pieces, count * sizeof(*all));
	memory->regions.count += count - (end - first);
	changed(memory);
	return true;
}

/* The file may have been replaced or deleted since the program mapped it. */
static struct build_id identify(struct region *region)
{
	struct build_id id = { 0 };
	struct elf_file file;
	struct stat status;

	region->readable = !stat(region->path, &status) && status.st_ino == region->inode &&
			   elf_file_open(&file, region->path);
	if (region->readable) {
		id = file.build_id;
		elf_file_deinit(&file);
	}
	return id;
}

static void announce(struct guest_memory *memory, const struct task *task, struct region *region)
{
	struct machine *machine = memory->context->machine;
	struct writer_mapping mapping = {
		.start = region->start,
		.size_bytes = region->end - region->start,
		.offset = region->path ? region->offset : region->start,
		.prot = region->prot,
		.flags = region->flags,
		.inode = region->path ? region->inode : 0,
		.path = region->path ? region->path : "//anon",
	};

	if (region->path)
		mapping.build_id = identify(region);
	if (region->path && region->readable) {
		region->triggers = triggers_in_file(&memory->context->snapshots->triggers,
						    region->path, region->path);
		machine->out_of_memory |= !region->triggers;
	}
	cover_pages(memory, task, region->start, region->end, !region->path);
	struct record_origin origin = machine_code_origin(machine, task);

	perf_write_mapping(machine->writer, &origin, &mapping);
	region->announced = true;
}

bool guest_memory_map(struct guest_memory *memory, struct task *task, struct region region)
{
	region.announced = false;
	if (region.prot & PROT_EXEC)
		announce(memory, task, &region);
	return replace(memory, region, region.path || region.announced);
}

bool guest_memory_protect(struct guest_memory *memory, struct task *task, uint64_t start,
			  uint64_t end, uint32_t prot)
{
	while (start < end) {
		size_t index = region_after(memory, start);
		struct region part = { .start = start, .end = end, .flags = MAP_PRIVATE };

		if (index < memory->regions.count) {
			const struct region *next = &memory->regions.items[index];

			if (next->start <= start)
				part = part_of(*next, start, MIN(end, next->end));
			else
				part.end = MIN(end, next->start);
		}
		start = part.end;
		/* The kernel writes no record where nothing changes. */
		if (part.prot == prot)
			continue;
		part.prot = prot;
		if (!guest_memory_map(memory, task, part))
			return false;
	}
	return true;
}

bool guest_memory_move(struct guest_memory *memory, uint64_t old_start, uint64_t old_bytes,
		       uint64_t start, uint64_t size_bytes)
{
	const struct region *old = region_at(memory, old_start);
	struct region moved = old ? part_of(*old, old_start, old_start) : (struct region){ 0 };
	struct region vacated = { .start = old_start, .end = old_start + old_bytes };

	moved.start = start;
	moved.end = start + size_bytes;
	moved.announced = false;
	return replace(memory, vacated, false) && replace(memory, moved, old);
}

/* Code where nothing was mapped is the emulator's: its vDSO or its return from signals. */
static struct region *executing_region(struct guest_memory *memory, struct task *task,
				       uint64_t page_address)
{
	struct region *region = region_at(memory, page_address);
	struct region page = {
		.start = page_address,
		.end = page_address + GUEST_PAGE_BYTES,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.emulators = true,
	};

	if (!region)
		return guest_memory_map(memory, task, page) ? region_at(memory, page_address) :
							      NULL;
	if (!region->announced)
		announce(memory, task, region);
	return region;
}

bool guest_memory_prepare(struct guest_memory *memory, struct task *task, struct guest_block *block)
{
	struct guest_page *page = get_page(memory, block->stretch.address);
	const struct region *region = page ? executing_region(memory, task, page->address) : NULL;

	if (!region)
		return false;
	if ((memory->context->capture || region->emulators) &&
	    guest_page_capture(page, region, block, memory->context->machine, task))
		changed(memory);
	block->path = region->path;
	block->offset = region->path ? region->offset + block->stretch.address - region->start : 0;
	stretch_apply_filters(&block->stretch, memory->context->filters, block->path,
			      block->offset);
	guest_block_find_triggers(block, region->triggers);
	block->state = memory->state;
	return true;
}

void guest_block_find_triggers(struct guest_block *block, const struct trigger_file *file)
{
	uint64_t end = block->offset + 4ULL * block->stretch.count;

	block->triggers = trigger_file_find(file, block->offset, end) ? file : NULL;
}

bool guest_block_triggers(const struct guest_block *block, unsigned count,
			  const struct snapshots *snapshots)
{
	return snapshots_are_armed(snapshots) &&
	       trigger_file_find(block->triggers, block->offset, block->offset + 4ULL * count);
}

void guest_block_list_hits(const struct guest_block *block, unsigned count, const struct task *task,
			   uint64_t time_ns, struct snapshots *snapshots)
{
	uint64_t end = block->offset + 4ULL * count;
	const struct trigger_site *site;

	for (uint64_t at = block->offset; (site = trigger_file_find(block->triggers, at, end));
	     at = site->offset + 1) {
		struct snapshot_entry entry = {
			.cause = SNAPSHOT_TRIGGER,
			.pid = task->pid,
			.tid = task->tid,
			.time_ns = time_ns,
			.address = block->stretch.address + (site->offset - block->offset),
			.name = site->trigger->text,
		};

		(at == block->offset ? snapshots_add : snapshots_add_reason)(snapshots, entry);
	}
}
