#include "analysis/stacks/segments.h"

#include "analysis/profile.h"
#include "analysis/stacks/quirks.h"
#include "symbols/forms.h"

static const char *const marker_names[MARKER_COUNT] = {
	[MARKER_GAP] = "[gap]",
	[MARKER_NOT_TRACED] = "[not traced]",
	[MARKER_SIGNAL] = "[signal]",
	[MARKER_SYSCALL] = "[syscall]",
	[MARKER_INTERRUPT] = "[interrupt]",
	[MARKER_EXCEPTION] = "[exception]",
	[MARKER_DEEPER] = "[deeper]",
	[MARKER_SWITCH] = "[switch]",
	[MARKER_FOLDED] = "[folded]",
	[MARKER_FOLDED_UNCHOSEN] = "[folded]",
};

bool functions_init(struct functions *functions)
{
	pthread_mutex_init(&functions->lock, NULL);
	for (uint32_t i = 0; i < MARKER_COUNT; i++)
		if (!vec_push(&functions->list, (struct function){ .symbol = marker_names[i],
								   .distinct = marker_names[i],
								   .plain = i,
								   .kind = SL_FRAME_MARKER }))
			return false;
	return true;
}

void functions_deinit(struct functions *functions)
{
	vec_deinit(&functions->list);
	map_deinit(&functions->index);
	map_deinit(&functions->of_symbol);
	names_deinit(&functions->names);
}

/* The rest of this file's indexes are MAP_NONE when memory runs out. */
static uint32_t find_or_add(struct functions *functions, struct function function, uint64_t key1,
			    uint64_t key2)
{
	uint32_t index = map_get(&functions->index, key1, key2);

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)functions->list.count;
	if (!function.outer)
		function.plain = index;
	return vec_push(&functions->list, function) &&
			       map_put(&functions->index, key1, key2, index) ?
		       index :
		       MAP_NONE;
}

static uint32_t function_named(struct functions *functions, const struct code *code,
			       const char *name, const char *distinct, enum sl_frame_kind kind)
{
	uint64_t tag = (uint64_t)code_index(code) << 2 | kind;
	uint32_t index = map_get(&functions->of_symbol, (uintptr_t)distinct, tag);
	struct function function = { .kind = kind };

	if (index != MAP_NONE)
		return index;
	function.dso = names_intern(&functions->names, code_name(code), SIZE_MAX);
	if (name) {
		function.symbol = names_intern(&functions->names, name, symbol_whole_length(name));
		function.distinct = distinct == name ? function.symbol :
						       names_intern(&functions->names, distinct,
								    symbol_whole_length(distinct));
	}
	if (!function.dso || (name && !(function.symbol && function.distinct)))
		return MAP_NONE;
	function.traits = (uint8_t)traits_of_function(code, function.symbol);
	/* No address has its top bit set, so the kinds have keys of their own. */
	index = find_or_add(functions, function, (uintptr_t)function.dso ^ (uint64_t)kind << 63,
			    (uintptr_t)function.distinct);
	return index != MAP_NONE &&
			       map_put(&functions->of_symbol, (uintptr_t)distinct, tag, index) ?
		       index :
		       MAP_NONE;
}

static uint32_t scope_of(struct functions *functions, const struct code *code,
			 const struct inline_chain *chain)
{
	uint32_t scope = 0;

	for (size_t i = 0; i < chain->count && scope != MAP_NONE; i++) {
		uint32_t plain = function_named(functions, code, chain->calls[i].name,
						chain->calls[i].name, SL_FRAME_INLINED);
		struct function function;

		if (plain == MAP_NONE || !scope) {
			scope = plain;
			continue;
		}
		function = functions->list.items[plain];
		function.outer = scope;
		/* Nor is any address this low. */
		scope = find_or_add(functions, function, 1, (uint64_t)scope << 32 | plain);
	}
	return scope;
}

/* Names the segment at its address, and gives the offset up to which the names hold. */
static struct sl_error *name_segment(struct functions *functions, struct code *code,
				     struct segment *segment, uint64_t *end_ret)
{
	struct inline_chain chain;
	struct symbol symbol;
	struct sl_error *error = debug_symbol(functions->debug, code, segment->address, &symbol);

	chain.count = 0;
	chain.end = UINT64_MAX;
	if (!error && functions->inlined)
		error = debug_inlines(functions->debug, code, segment->address, &chain);
	if (error)
		return error;
	segment->function =
		function_named(functions, code, symbol.name, symbol.distinct, SL_FRAME_FUNCTION);
	segment->scope = scope_of(functions, code, &chain);
	if (segment->function == MAP_NONE || segment->scope == MAP_NONE)
		return error_no_memory();
	segment->traits = functions->list.items[segment->function].traits;
	if (symbol.name && symbol.start <= segment->address &&
	    !symbol.name[symbol_whole_length(symbol.name)]) {
		segment->traits |= symbol.start == segment->address ? TRAIT_AT_START : 0;
		functions->list.items[segment->function].code = code;
		functions->list.items[segment->function].offset = symbol.start;
	}
	*end_ret = MIN(symbol.end, chain.end);
	return NULL;
}

static enum transfer transfer_of(const struct block *block, enum quirk quirk)
{
	if (block->continues)
		return TRANSFER_ONWARD;
	if (block->last.flags & INSN_CALL)
		return TRANSFER_CALL;
	if (block->last.flags & INSN_EXCEPTION_RETURN)
		return TRANSFER_EXCEPTION_RETURN;
	if (block->last.flags & INSN_RETURN)
		return return_is_jump(block, quirk) ? TRANSFER_JUMP : TRANSFER_RETURN;
	if (block->last.kind != INSN_INDIRECT)
		return TRANSFER_ONWARD;
	return quirk == QUIRK_PREEMPTS ? TRANSFER_RETURN : TRANSFER_JUMP;
}

static uint32_t site_of(struct functions *functions, const struct block *block)
{
	struct function site = { .kind = SL_FRAME_INLINED,
				 .is_site = true,
				 .code = block->code,
				 .offset = block->offset + block->size_bytes -
					   block->last.size_bytes };
	uint32_t index;

	pthread_mutex_lock(&functions->lock);
	index = find_or_add(functions, site, (uintptr_t)block->code, site.offset);
	pthread_mutex_unlock(&functions->lock);
	return index;
}

struct sl_error *segments_of_block(struct functions *functions, const struct block *block,
				   segment_list *segments, struct slice *ret)
{
	uint64_t offset = block->offset;
	size_t first = segments->count;

	for (uint32_t left = block->instructions; left;) {
		struct segment segment = { .address = offset };
		uint64_t border = 0;
		struct sl_error *error;

		pthread_mutex_lock(&functions->lock);
		error = name_segment(functions, block->code, &segment, &border);
		pthread_mutex_unlock(&functions->lock);
		if (error)
			return error;
		if (left > UINT16_MAX)
			border = MIN(border, offset + UINT16_MAX);
		segment.instructions = (uint16_t)block_step_to_border(block, border, left, &offset);
		left -= segment.instructions;
		segment.end = (int32_t)(block->offset + block->size_bytes - segment.address);
		segment.blocks = !left;
		segment.transfer =
			left ? TRANSFER_ONWARD : transfer_of(block, quirk_of(segment.traits));
		if (segment.address == block->offset && !quirk_of(segment.traits))
			segment.traits |= quirk_of_block(block, segment.traits) << QUIRK_SHIFT;
		if (functions->has_sites && segment.transfer == TRANSFER_CALL)
			segment.scope = site_of(functions, block);
		if (segment.scope == MAP_NONE || !vec_push(segments, segment))
			return error_no_memory();
	}
	*ret = (struct slice){ (uint32_t)first, (uint32_t)(segments->count - first) };
	return NULL;
}
