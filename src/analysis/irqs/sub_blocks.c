#include "analysis/irqs/sub_blocks.h"

#define WORD_BYTES 4
#define WFI 0xd503207f
#define WFIT 0xd5031020
/* BR x16 or x17, with which a module's veneers end. */
#define VENEER_BRANCH 0xd61f0200
#define VENEER_MAX_INSTRUCTIONS 5

static bool is_helper_name(const char *name)
{
	static const char *const prefixes[] = {
		"raw_spin_",	  "raw_read_",	      "raw_write_",	 "spin_lock",
		"spin_trylock",	  "spin_unlock",      "read_lock_irq",	 "read_unlock_irq",
		"write_lock_irq", "write_unlock_irq", "arch_local_irq_", "local_irq_",
		"local_daif_",	  "daif_local_irq_",  "pmr_local_irq_"
	};

	name += strspn(name, "_");
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

static struct sl_error *name_leg(struct legs *legs, struct leg *leg)
{
	struct code *code = leg->block.code;
	uint64_t offset = leg->block.offset + leg->block.size_bytes - leg->block.last.size_bytes;
	struct symbol symbol;
	struct sl_error *error = debug_symbol(legs->debug, code, offset, &symbol);

	if (error)
		return error;
	if (symbol.name) {
		leg->is_helper |= is_helper_name(symbol.name);
		offset = symbol.start;
	}
	code = code_unpatched(code, &offset);
	leg->site = map_get(&legs->site_index, (uintptr_t)code, offset);
	if (leg->site != MAP_NONE)
		return NULL;
	leg->site = (uint32_t)legs->sites.count;
	if (!vec_push(&legs->sites, (struct site){ code_name(code), symbol.name }) ||
	    !map_put(&legs->site_index, (uintptr_t)code, offset, leg->site))
		return error_no_memory();
	return NULL;
}

/* The leg that starts @start bytes into @block, whose instructions are at @bytes. */
static struct leg cut_leg(struct effects *effects, const struct block *block, const uint8_t *bytes,
			  uint32_t start)
{
	struct leg leg = { .first_effect = (uint32_t)effects->list.count, .block = *block };
	uint32_t end = start, word;

	do {
		word = load_u32(bytes + end);
		end += WORD_BYTES;
		leg.changes_mask = effects_add(effects, word);
		leg.waits_for_interrupt |= word == WFI || (word & ~0x1fU) == WFIT;
	} while (end < block->size_bytes && !leg.changes_mask);
	leg.effect_count = (uint32_t)effects->list.count - leg.first_effect;
	leg.clobbered = effects->clobbered;
	effects->clobbered = 0;
	leg.test = effects_flag_test(word);
	leg.is_last = end == block->size_bytes;
	leg.is_helper =
		(word & ~0x20U) == VENEER_BRANCH && block->instructions <= VENEER_MAX_INSTRUCTIONS;
	leg.block.offset += start;
	leg.block.size_bytes = end - start;
	leg.block.instructions = leg.block.size_bytes / WORD_BYTES;
	if (!leg.is_last)
		leg.block.last = (struct insn){ .size_bytes = WORD_BYTES };
	return leg;
}

bool legs_cover(struct legs *legs, size_t block_count)
{
	if (!legs->list.count &&
	    !(vec_push(&legs->list, (struct leg){ 0 }) &&
	      vec_push(&legs->sites, (struct site){ 0 }) && vec_reserve(&legs->effects.list, 1)))
		return false;
	return vec_extend(&legs->of_block, block_count);
}

struct sl_error *legs_add(struct legs *legs, const struct block *block, uint32_t index)
{
	struct leg leg = {
		.block = *block, .test.tested = REGISTER_NONE, .is_last = true, .is_opaque = true
	};
	struct code_span span;
	bool is_readable = block->isa == ISA_A64 &&
			   block->size_bytes == block->instructions * WORD_BYTES &&
			   code_span_at(block->code, block->offset, &span) == GAP_NONE &&
			   span.end - block->offset >= block->size_bytes;
	uint32_t done = 0;

	legs->of_block.items[index] = (uint32_t)legs->list.count;
	do {
		struct sl_error *error;

		if (is_readable)
			leg = cut_leg(&legs->effects, block,
				      span.bytes + (block->offset - span.start), done);
		done += leg.block.size_bytes;
		error = name_leg(legs, &leg);
		if (error)
			return error;
		if (legs->effects.out_of_memory || !vec_push(&legs->list, leg))
			return error_no_memory();
	} while (!leg.is_last);
	return NULL;
}

void legs_deinit(struct legs *legs)
{
	vec_deinit(&legs->list);
	vec_deinit(&legs->sites);
	map_deinit(&legs->site_index);
	vec_deinit(&legs->effects.list);
	vec_deinit(&legs->of_block);
}
