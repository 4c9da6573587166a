#include "analysis/flat/binary_profiles.h"

#include "analysis/filter.h"
#include "analysis/profile.h"
#include "base/bisect.h"

struct taker {
	struct binary_profiles *profiles;
	const struct sl_filter *filter;
	/* Both give an index into the binaries. */
	struct map by_code, by_build_id;
};

bool binary_profiles_pass(const struct sl_filter *filter, const struct code *code,
			  const struct thread *thread, int32_t cpu)
{
	unsigned mask = filter_keys(filter) &
			(KEYS_OF_THREAD | KEY_BIT(SL_KEY_CPU) | (code ? KEY_BIT(SL_KEY_DSO) : 0));
	struct keys keys = KEYS_UNKNOWN;

	if (thread) {
		keys.comm = thread->comm;
		keys.pid = thread->pid;
		keys.tid = thread->tid;
	}
	keys.cpu = cpu;
	keys.dso = code ? code_name(code) : NULL;
	return !mask || filter_passes(filter, mask, &keys);
}

/* MAP_NONE when memory runs out. */
static uint32_t binary_of(struct taker *taker, struct code *code)
{
	uint32_t index = map_get(&taker->by_code, code_index(code), 0);
	const struct build_id *id;
	uint64_t head, tail;

	if (index != MAP_NONE)
		return index;
	id = code_best_build_id(code);
	head = load_u64(id->bytes);
	tail = hash_bytes(id->bytes, sizeof(id->bytes));
	index = id->size_bytes ? map_get(&taker->by_build_id, head, tail) : MAP_NONE;
	if (index == MAP_NONE) {
		index = (uint32_t)taker->profiles->binaries.count;
		if (!vec_push(&taker->profiles->binaries, (struct binary){ .code = code }) ||
		    !map_put(&taker->by_build_id, head, tail, index))
			return MAP_NONE;
	}
	struct binary *binary = &taker->profiles->binaries.items[index];

	/* The order of a tally's rows must not show. */
	if (code_index(code) < code_index(binary->code))
		binary->code = code;
	return map_put(&taker->by_code, code_index(code), 0, index) ? index : MAP_NONE;
}

static bool add_row(struct taker *taker, struct tally_row row)
{
	uint32_t index = binary_of(taker, code_unpatched(row.block.code, &row.block.offset));

	if (index == MAP_NONE)
		return false;
	taker->profiles->binaries.items[index].instructions += row.count * row.block.instructions;
	return vec_push(&taker->profiles->binaries.items[index].rows, row);
}

/* MAP_NONE unless the end is in a binary that passed the filter. */
static uint32_t place_end(const struct taker *taker, struct jump_end *end)
{
	return end->code ? map_get(&taker->by_code,
				   code_index(code_unpatched(end->code, &end->offset)), 0) :
			   MAP_NONE;
}

static bool add_jump(struct taker *taker, struct tally_jump jump)
{
	struct binary *binaries = taker->profiles->binaries.items;
	uint32_t from = place_end(taker, &jump.from), to = place_end(taker, &jump.to);
	struct jump out = { jump.from.offset, from == to ? jump.to.offset : OFFSET_ELSEWHERE,
			    jump.count };
	struct jump in = { OFFSET_ELSEWHERE, jump.to.offset, jump.count };

	return (from == MAP_NONE ||
		!binary_profiles_pass(taker->filter, jump.from.code, jump.thread, jump.cpu) ||
		vec_push(&binaries[from].jumps, out)) &&
	       (to == MAP_NONE || to == from ||
		!binary_profiles_pass(taker->filter, jump.to.code, jump.thread, jump.cpu) ||
		vec_push(&binaries[to].jumps, in));
}

static int compare_rows(const void *left, const void *right)
{
	const struct block *a = &((const struct tally_row *)left)->block;
	const struct block *b = &((const struct tally_row *)right)->block;

	return a->offset != b->offset ? COMPARE(a->offset, b->offset) :
					COMPARE(a->size_bytes, b->size_bytes);
}

static int compare_jumps(const void *left, const void *right)
{
	const struct jump *a = left, *b = right;

	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static void merge_jumps(struct binary *binary)
{
	struct jump *jumps = binary->jumps.items;
	size_t kept = 0;

	vec_sort(&binary->jumps, compare_jumps);
	vec_for_each(jump, &binary->jumps) {
		if (kept && !compare_jumps(&jumps[kept - 1], jump))
			jumps[kept - 1].count += jump->count;
		else
			jumps[kept++] = *jump;
	}
	binary->jumps.count = kept;
}

static int compare_binaries(const void *left, const void *right)
{
	const struct binary *a = left, *b = right;

	if (a->instructions != b->instructions)
		return COMPARE(b->instructions, a->instructions);
	return COMPARE(code_index(a->code), code_index(b->code));
}

struct sl_error *binary_profiles_take(const struct tally *tally, const struct sl_filter *filter,
				      struct binary_profiles *ret)
{
	struct taker taker = { .profiles = ret, .filter = filter };
	bool ok = true;

	*ret = (struct binary_profiles){ 0 };
	vec_for_each(row, &tally->rows)
		if (row->count &&
		    binary_profiles_pass(filter, row->block.code, row->thread, row->cpu))
			ok = ok && add_row(&taker, *row);
	vec_for_each(jump, &tally->jumps)
		ok = ok && add_jump(&taker, *jump);
	vec_for_each(binary, &ret->binaries) {
		vec_sort(&binary->rows, compare_rows);
		merge_jumps(binary);
	}
	vec_sort(&ret->binaries, compare_binaries);
	map_deinit(&taker.by_code);
	map_deinit(&taker.by_build_id);
	return ok ? NULL : error_no_memory();
}

void binary_profiles_deinit(struct binary_profiles *profiles)
{
	vec_for_each(binary, &profiles->binaries) {
		vec_deinit(&binary->rows);
		vec_deinit(&binary->insns);
		vec_deinit(&binary->jumps);
	}
	vec_deinit(&profiles->binaries);
}

/* NULL when memory runs out. */
static struct counted_insn *find_insn(struct binary *binary, struct map *index,
				      struct counted_insn wanted)
{
	uint32_t at = map_get(index, wanted.offset, 0);

	if (at != MAP_NONE)
		return &binary->insns.items[at];
	if (!map_put(index, wanted.offset, 0, (uint32_t)binary->insns.count) ||
	    !vec_push(&binary->insns, wanted))
		return NULL;
	return vec_last(&binary->insns);
}

static bool spread_row(struct binary *binary, struct map *index, const struct tally_row *row)
{
	const struct block *block = &row->block;
	uint64_t offset = block->offset, patch_start = 0;

	code_unpatched(block->code, &patch_start);
	for (uint32_t done = 0; done < block->instructions; done++) {
		/* Sampled x86 code is counted byte by byte. */
		unsigned size_bytes = block->size_bytes == block->instructions ?
					      1 :
					      block_instruction_bytes(block, offset - patch_start);
		struct counted_insn *counted =
			find_insn(binary, index,
				  (struct counted_insn){ .offset = offset,
							 .insn.size_bytes = (uint8_t)size_bytes,
							 .isa = block->isa,
							 .code = block->code });

		if (!counted)
			return false;
		counted->count += row->count;
		counted->cycles += row_cycles_until(row, done + 1) - row_cycles_until(row, done);
		if (done + 1 == block->instructions && insn_is_branch(&block->last)) {
			counted->insn = block->last;
			counted->taken += row->taken;
			counted->code = block->code;
		}
		offset += size_bytes;
	}
	return true;
}

static int compare_insns(const void *left, const void *right)
{
	return COMPARE(((const struct counted_insn *)left)->offset,
		       ((const struct counted_insn *)right)->offset);
}

bool binary_find_insns(struct binary *binary)
{
	struct map index = { 0 };
	bool ok = true;

	if (binary->insns.count)
		return true;
	vec_for_each(row, &binary->rows)
		ok = ok && spread_row(binary, &index, row);
	map_deinit(&index);
	vec_sort(&binary->insns, compare_insns);
	return ok;
}

bool binary_add_direct_jumps(struct binary *binary)
{
	vec_for_each(row, &binary->rows) {
		uint64_t from = block_last_offset(&row->block);
		struct jump jump = { from, from + (uint64_t)row->block.last.displacement,
				     row->taken };

		if (row->block.last.kind == INSN_DIRECT && row->taken &&
		    !vec_push(&binary->jumps, jump))
			return false;
	}
	merge_jumps(binary);
	return true;
}

const struct counted_insn *binary_insn_from(const struct binary *binary, uint64_t offset)
{
	return binary->insns.items +
	       (offset ? vec_first_above(&binary->insns, offset, offset - 1) : 0);
}

const struct counted_insn *binary_insn_at(const struct binary *binary, uint64_t offset)
{
	const struct counted_insn *counted = binary_insn_from(binary, offset);

	return counted < binary->insns.items + binary->insns.count && counted->offset == offset ?
		       counted :
		       NULL;
}
