#include "analysis/irqs/sub_blocks.h"

#define WORD_BYTES 4
#define WFI 0xd503207f
#define WFIT 0xd5031020
/* BR x16 or x17, with which a module's veneers end. */
#define VENEER_BRANCH 0xd61f0200
#define VENEER_MAX_INSTRUCTIONS 5

static struct sl_error *find_site(struct sub_blocks *sub_blocks, const struct block *block,
				  uint32_t *ret)
{
	struct code *code = block->code;
	uint64_t offset = block->offset + block->size_bytes - block->last.size_bytes;
	struct symbol symbol;
	struct sl_error *error = debug_symbol(sub_blocks->debug, code, offset, &symbol);

	if (error)
		return error;
	if (symbol.name)
		offset = symbol.start;
	code = code_unpatched(code, &offset);
	*ret = map_get(&sub_blocks->site_index, (uintptr_t)code, offset);
	if (*ret != MAP_NONE)
		return NULL;
	*ret = (uint32_t)sub_blocks->sites.count;
	if (!vec_push(&sub_blocks->sites,
		      (struct site){ code_name(code), symbol.name, symbol.distinct,
				     kernel_role_of(symbol.name) }) ||
	    !map_put(&sub_blocks->site_index, (uintptr_t)code, offset, *ret))
		return error_no_memory();
	return NULL;
}

static struct sl_error *name_sub_block(struct sub_blocks *sub_blocks, struct sub_block *sub_block)
{
	const struct insn *last = &sub_block->block.last;
	struct sl_error *error = find_site(sub_blocks, &sub_block->block, &sub_block->site);

	if (error)
		return error;
	if (!sub_block->role || sub_blocks->sites.items[sub_block->site].role)
		sub_block->role = (uint8_t)sub_blocks->sites.items[sub_block->site].role;
	sub_block->calls_handler =
		(last->flags & INSN_CALL) && (sub_block->role == ROLE_CALLS_EXCEPTION_HANDLER ||
					      ((sub_block->role == ROLE_CALLS_IRQ_HANDLER ||
						sub_block->role == ROLE_CALLS_SYSCALL) &&
					       last->kind == INSN_INDIRECT));
	return NULL;
}

/* The sub-block that starts @start bytes into @block, whose instructions are at @bytes. */
static struct sub_block cut_sub_block(struct effects *effects, const struct block *block,
				      const uint8_t *bytes, uint32_t start)
{
	struct sub_block sub_block = { .first_effect = (uint32_t)effects->list.count,
				       .block = *block };
	uint32_t end = start, word;

	do {
		word = load_u32(bytes + end);
		end += WORD_BYTES;
		sub_block.changes_mask = effects_add(effects, word);
		sub_block.waits_for_interrupt |= word == WFI || (word & ~0x1fU) == WFIT;
	} while (end < block->size_bytes && !sub_block.changes_mask);
	sub_block.effect_count = (uint32_t)effects->list.count - sub_block.first_effect;
	sub_block.clobbered = effects->clobbered;
	effects->clobbered = 0;
	sub_block.test = effects_flag_test(word);
	sub_block.is_last = end == block->size_bytes;
	if ((word & ~0x20U) == VENEER_BRANCH && block->instructions <= VENEER_MAX_INSTRUCTIONS)
		sub_block.role = ROLE_HELPER;
	sub_block.block.offset += start;
	sub_block.block.size_bytes = end - start;
	sub_block.block.instructions = sub_block.block.size_bytes / WORD_BYTES;
	if (!sub_block.is_last)
		sub_block.block.last = (struct insn){ .size_bytes = WORD_BYTES };
	return sub_block;
}

static struct sl_error *add_block(struct sub_blocks *sub_blocks, const struct block *block)
{
	struct sub_block sub_block = {
		.block = *block, .test.tested = REGISTER_NONE, .is_last = true, .is_opaque = true
	};
	struct code_span span;
	bool is_readable = block->isa == ISA_A64 &&
			   block->size_bytes == block->instructions * WORD_BYTES &&
			   code_span_at(block->code, block->offset, &span) == GAP_NONE &&
			   span.end - block->offset >= block->size_bytes;
	uint32_t done = 0;

	do {
		struct sl_error *error;

		if (is_readable)
			sub_block = cut_sub_block(&sub_blocks->effects, block,
						  span.bytes + (block->offset - span.start), done);
		done += sub_block.block.size_bytes;
		error = name_sub_block(sub_blocks, &sub_block);
		if (error)
			return error;
		if (sub_blocks->effects.out_of_memory || !vec_push(&sub_blocks->list, sub_block))
			return error_no_memory();
	} while (!sub_block.is_last);
	return NULL;
}

static struct sl_error *find_block(struct sub_blocks *sub_blocks, const struct block *block,
				   uint32_t *ret)
{
	uint64_t shape = (uint64_t)code_index(block->code) << 32 | block->size_bytes << 3 |
			 block->isa << 1 | block->continues;

	*ret = map_get(&sub_blocks->block_index, shape, block->offset);
	if (*ret != MAP_NONE)
		return NULL;
	*ret = (uint32_t)sub_blocks->list.count;
	return map_put(&sub_blocks->block_index, shape, block->offset, *ret) ?
		       add_block(sub_blocks, block) :
		       error_no_memory();
}

static struct sl_error *add_parts(struct sub_blocks *sub_blocks, const struct graph *graph,
				  uint32_t edge)
{
	const struct block *block = &graph->blocks.items[EDGE_BLOCK(edge)];
	uint32_t *first = &sub_blocks->of_block.items[EDGE_BLOCK(edge)];
	struct sl_error *error = *first ? NULL : find_block(sub_blocks, block, first);

	for (uint32_t index = *first; !error; index++) {
		const struct sub_block *sub_block = &sub_blocks->list.items[index];

		if (!vec_push(&sub_blocks->parts,
			      (struct path_part){ sub_block->block.offset +
							  graph->homes.items[EDGE_BLOCK(edge)],
						  index, block->instructions,
						  sub_block->is_last && EDGE_TAKEN(edge) }))
			return error_no_memory();
		if (sub_block->is_last)
			break;
	}
	return error;
}

static bool is_plain(const struct sub_block *sub_block)
{
	return !sub_block->role && !sub_block->changes_mask && !sub_block->waits_for_interrupt &&
	       !sub_block->is_opaque && !(sub_block->block.last.flags & INSN_EXCEPTION_RETURN);
}

static void sum_up(struct sub_blocks *sub_blocks, struct sub_block *path)
{
	const struct path_part *parts = sub_blocks->parts.items + path->first_part;
	struct effects *effects = &sub_blocks->effects;

	path->is_plain = true;
	for (uint32_t i = 0; i < path->part_count; i++) {
		const struct sub_block *part = &sub_blocks->list.items[parts[i].sub_block];

		path->is_plain &= is_plain(part);
		path->site = part->site;
		path->block.instructions += part->block.instructions;
		path->block.last = part->block.last;
		path->last_address =
			parts[i].address + part->block.size_bytes - part->block.last.size_bytes;
	}
	if (!path->is_plain)
		return;
	path->first_effect = (uint32_t)effects->list.count;
	for (uint32_t i = 0; i < path->part_count; i++) {
		const struct sub_block *part = &sub_blocks->list.items[parts[i].sub_block];

		effects_repeat(effects, part->first_effect, part->effect_count, part->clobbered);
		effects_add_test(effects, part->test, parts[i].taken);
	}
	effects_prune(effects, path->first_effect);
	path->effect_count = (uint32_t)effects->list.count - path->first_effect;
	path->clobbered = effects->clobbered;
	effects->clobbered = 0;
}

struct sl_error *sub_blocks_add_path(struct sub_blocks *sub_blocks, const struct graph *graph,
				     uint32_t index)
{
	struct path path = graph->paths.items[index];
	struct sub_block summary = { .first_part = (uint32_t)sub_blocks->parts.count };
	struct sl_error *error = NULL;

	if (!vec_extend(&sub_blocks->list, 1) || !vec_extend(&sub_blocks->sites, 1) ||
	    !vec_reserve(&sub_blocks->effects.list, 1) ||
	    !vec_extend(&sub_blocks->of_block, graph->blocks.count))
		return error_no_memory();
	for (uint32_t i = 0; !error && i < path.edge_count; i++)
		error = add_parts(sub_blocks, graph, graph->edges.items[path.first_edge + i]);
	if (error)
		return error;
	summary.part_count = (uint32_t)sub_blocks->parts.count - summary.first_part;
	sum_up(sub_blocks, &summary);
	sub_blocks->of_path.items[index] = (uint32_t)sub_blocks->list.count;
	return !sub_blocks->effects.out_of_memory && vec_push(&sub_blocks->list, summary) ?
		       NULL :
		       error_no_memory();
}

void sub_blocks_leave_graph(struct sub_blocks *sub_blocks)
{
	sub_blocks->of_block.count = sub_blocks->of_path.count = 0;
}

void sub_blocks_deinit(struct sub_blocks *sub_blocks)
{
	vec_deinit(&sub_blocks->list);
	vec_deinit(&sub_blocks->sites);
	map_deinit(&sub_blocks->site_index);
	vec_deinit(&sub_blocks->effects.list);
	vec_deinit(&sub_blocks->of_block);
	vec_deinit(&sub_blocks->of_path);
	vec_deinit(&sub_blocks->parts);
	map_deinit(&sub_blocks->block_index);
	*sub_blocks = (struct sub_blocks){ .debug = sub_blocks->debug };
}
