#include "emulate/system/blocks.h"

#include "emulate/exception.h"

/* What the plugin's slots hold at first. */
static const uint8_t empty_page[LINK_PAGE_BYTES];

bool blocks_init(struct blocks *blocks, struct guest_text *text, struct execution_log *log)
{
	*blocks =
		(struct blocks){ .text = text, .kernel = text_space(text, ID_UNKNOWN), .log = log };
	for (unsigned slot = 0; slot < LINK_PAGE_SLOTS; slot++)
		blocks->slots[slot] = empty_page;
	for (unsigned cpu = LINK_CPUS; cpu-- > 0;) {
		blocks->cpu = &blocks->cpus[cpu];
		blocks->cpu->unit = &text->units->cpus[cpu];
		blocks_switch(blocks, 0, 0);
	}
	return blocks->kernel && !blocks->out_of_memory;
}

void blocks_deinit(struct blocks *blocks)
{
	vec_deinit(&blocks->all);
	vec_deinit(&blocks->pages);
	vec_deinit(&blocks->distinct_pages);
	map_deinit(&blocks->page_of_hash);
	arena_deinit(&blocks->arena);
}

void blocks_switch(struct blocks *blocks, int32_t pid, int32_t tid)
{
	struct text_space *space = text_space(blocks->text, pid);

	if (!space) {
		blocks->out_of_memory = true;
		return;
	}
	blocks->cpu->space = space;
	unit_switch(blocks->text->units, blocks->cpu->unit, pid, tid);
}

/* Brings the recording up to the current CPU's block. */
static ALWAYS_INLINE void describe_block(struct blocks *blocks)
{
	const struct cpu_blocks *cpu = blocks->cpu;
	struct text_space *space = cpu->unit->exception_level ? blocks->kernel : cpu->space;

	if (unlikely(cpu->block->state != space->state) &&
	    !text_prepare(blocks->text, space, cpu->block, blocks->pages.items[cpu->block->number]))
		blocks->out_of_memory = true;
}

/* The current CPU executed @stretch, which is all or the start of its block. */
static ALWAYS_INLINE void execute(struct blocks *blocks, const struct stretch *stretch,
				  uint64_t next_address)
{
	struct cpu_blocks *cpu = blocks->cpu;
	struct guest_block *block = cpu->block;

	describe_block(blocks);
	if (unlikely(blocks->log) && !execution_log_add(blocks->log, &cpu->unit->task, block,
							stretch->count, cpu->is_masked))
		blocks->out_of_memory = true;
	unit_execute(blocks->text->units, cpu->unit, stretch, next_address);
	if (unlikely(block->triggers) &&
	    guest_block_triggers(block, stretch->count, blocks->text->snapshots)) {
		cpu->hit = block;
		cpu->hit_count = stretch->count;
	}
}

/* It follows the block, and any exception that ended that. */
static NOINLINE void take_snapshot(struct blocks *blocks)
{
	struct cpu_blocks *cpu = blocks->cpu;
	uint64_t time_ns = units_take_snapshot(blocks->text->units);

	guest_block_list_hits(cpu->hit, cpu->hit_count, &cpu->unit->task, time_ns,
			      blocks->text->snapshots);
	cpu->hit = NULL;
}

/* Ends the current block before the instruction at @address. False if that is not in it. */
static bool stop_at(struct blocks *blocks, uint64_t address)
{
	const struct stretch *whole = &blocks->cpu->block->stretch;
	uint64_t count = (address - whole->address) / 4;

	if (count >= whole->count)
		return false;
	if (count) {
		/* The part takes its filters from the whole. */
		describe_block(blocks);
		struct stretch part = stretch_start(whole, count);

		execute(blocks, &part, address);
	}
	return true;
}

/* Ends the current block, which the CPU left for @address. */
static ALWAYS_INLINE void leave_for(struct blocks *blocks, uint64_t address)
{
	const struct guest_block *block = blocks->cpu->block;

	/* QEMU gives up a block to run an instruction again; and a CPU can be started afresh. */
	if (likely(block && stretch_can_lead_to(&block->stretch, address)))
		execute(blocks, &block->stretch, address);
	else if (block ? !stop_at(blocks, address) : blocks->cpu->unit->reached != address)
		unit_jump(blocks->cpu->unit, address);
}

size_t blocks_run(struct blocks *blocks, const uint32_t *words, size_t count)
{
	struct cpu_blocks *cpu = blocks->cpu;
	size_t done = 0;

	for (; done < count && words[done] < NOTE_FIRST; done++) {
		if (unlikely(!blocks->is_recording || words[done] / 2 >= blocks->all.count))
			continue;
		struct guest_block *block = blocks->all.items[words[done] / 2];

		leave_for(blocks, block->stretch.address);
		if (unlikely(cpu->hit))
			take_snapshot(blocks);
		cpu->block = block;
		cpu->is_masked = words[done] & 1;
	}
	return done;
}

static void take_exception(struct blocks *blocks, const struct link_note *note)
{
	enum etm_exception_type type = exception_type_of(note->vector, note->syndrome);

	if (!blocks->cpu->block || !exception_is_by_instruction(type) ||
	    !stop_at(blocks, note->address))
		leave_for(blocks, note->address);
	blocks->cpu->block = NULL;
	unit_exception(blocks->text->units, blocks->cpu->unit, type, note->vector);
}

static void take_restart(struct blocks *blocks, uint64_t number)
{
	if (blocks->is_recording && blocks->cpu->block && number < blocks->all.count &&
	    stop_at(blocks, blocks->all.items[number]->stretch.address))
		blocks->cpu->block = NULL;
}

static void take_access(struct blocks *blocks, const struct link_note *note)
{
	const struct guest_block *block = blocks->cpu->block;
	uint64_t index = block ? (note->count - block->stretch.address) / 4 : 0;

	if (!blocks->is_recording || !block || index >= block->stretch.count)
		return;
	describe_block(blocks);
	unit_access(blocks->text->units, blocks->cpu->unit,
		    &(struct data_access){ .ip = note->count,
					   .address = note->address,
					   .word = block->words[index],
					   .is_store = note->slot });
}

static bool add_page(struct blocks *blocks, uint32_t slot, const void *bytes)
{
	uint64_t hash = hash_bytes(bytes, LINK_PAGE_BYTES);
	uint32_t index = map_get(&blocks->page_of_hash, hash, 0);

	if (index == MAP_NONE ||
	    memcmp(blocks->distinct_pages.items[index], bytes, LINK_PAGE_BYTES) != 0) {
		const uint8_t *copy = arena_copy(&blocks->arena, bytes, LINK_PAGE_BYTES);

		index = blocks->distinct_pages.count;
		if (!copy || !vec_push(&blocks->distinct_pages, copy) ||
		    !map_put(&blocks->page_of_hash, hash, 0, index))
			return false;
	}
	blocks->slots[slot] = blocks->distinct_pages.items[index];
	return true;
}

static bool add_block(struct blocks *blocks, const struct link_note *note)
{
	const uint8_t *page = blocks->slots[note->slot];
	struct guest_block *block =
		arena_alloc(&blocks->arena, sizeof(*block) + note->count * sizeof(*block->words));

	if (!block)
		return false;
	memcpy(block->words, page + note->address % LINK_PAGE_BYTES,
	       note->count * sizeof(*block->words));
	block->number = blocks->all.count;
	block->stretch = stretch_of(note->address, block->words, note->count);
	return vec_push(&blocks->pages, page) && vec_push(&blocks->all, block);
}

void blocks_note(struct blocks *blocks, const struct link_note *note, const void *payload)
{
	if (note->kind == NOTE_CPU)
		blocks->cpu = &blocks->cpus[note->cpu];
	else if (note->kind == NOTE_TIME)
		unit_wake(blocks->cpu->unit, note->count);
	else if (note->kind == NOTE_PAGE)
		blocks->out_of_memory |= !add_page(blocks, note->slot, payload);
	else if (note->kind == NOTE_BLOCK)
		blocks->out_of_memory |= !add_block(blocks, note);
	else if (note->kind == NOTE_ACCESS)
		take_access(blocks, note);
	else if (note->kind == NOTE_RESTART)
		take_restart(blocks, note->count);
	else if (blocks->is_recording)
		take_exception(blocks, note);
	if (blocks->cpu->hit)
		take_snapshot(blocks);
}
