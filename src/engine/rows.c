#include "engine/rows.h"

/* The block cache keeps offsets below 2^40 and sizes below 2^21. */
static uint64_t block_key(const struct block *block)
{
	return block->offset << 24 | block->size_bytes << 3 | block->isa << 1 | block->continues;
}

static bool row_is(const struct tally_row *row, const struct thread *thread, int32_t cpu,
		   const struct code *code)
{
	return row->thread == thread && row->cpu == cpu && row->block.code == code;
}

uint32_t rows_append(struct rows *rows, const struct block *block, const struct thread *thread,
		     int32_t cpu)
{
	if (!vec_reserve(&rows->fractions, 1) ||
	    !vec_push(&rows->list,
		      (struct tally_row){ .block = *block, .thread = thread, .cpu = cpu }))
		return MAP_NONE;
	rows->fractions.items[rows->fractions.count] = 0;
	return (uint32_t)rows->fractions.count++;
}

uint32_t rows_find(struct rows *rows, const struct block *block, const struct thread *thread,
		   int32_t cpu)
{
	uint64_t owner = hash_pair((uintptr_t)thread, (uintptr_t)block->code) + (uint32_t)cpu;
	uint32_t index = map_find(&rows->index, block_key(block), owner, at,
				  row_is(&rows->list.items[at], thread, cpu, block->code));

	if (index != MAP_NONE)
		return index;
	index = rows_append(rows, block, thread, cpu);
	return index != MAP_NONE && map_put(&rows->index, block_key(block), owner, index) ?
		       index :
		       MAP_NONE;
}

bool rows_merge(struct rows *rows, const struct rows *other, row_source row_for)
{
	for (size_t i = 0; i < other->list.count; i++) {
		const struct tally_row *from = &other->list.items[i];
		uint32_t index = row_for(rows, &from->block, from->thread, from->cpu);

		if (index == MAP_NONE)
			return false;
		rows->list.items[index].count += from->count;
		rows->list.items[index].taken += from->taken;
		rows->list.items[index].untimed += from->untimed;
		rows->list.items[index].cycles += from->cycles;
		rows_add_cycles(rows, index, other->fractions.items[i]);
	}
	return true;
}

struct fraction {
	uint64_t block_key;
	uint32_t code, thread;
	int32_t cpu;
	uint32_t row;
};

static int compare_fractions(const void *left, const void *right)
{
	const struct fraction *a = left, *b = right;

	if (a->code != b->code)
		return COMPARE(a->code, b->code);
	if (a->block_key != b->block_key)
		return COMPARE(a->block_key, b->block_key);
	return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->cpu, b->cpu);
}

/* Carries the fractions along in the order of the code, so no function is off by a whole cycle. */
static bool round_cycles(struct rows *rows)
{
	VEC(struct fraction) order = { 0 };
	uint32_t carry = 1U << (CYCLE_FRACTION_BITS - 1);

	for (uint32_t i = 0; i < rows->list.count; i++) {
		const struct tally_row *row = &rows->list.items[i];

		if (rows->fractions.items[i] &&
		    !vec_push(&order, (struct fraction){ block_key(&row->block),
							 code_index(row->block.code),
							 row->thread ? row->thread->index : 0,
							 row->cpu, i })) {
			vec_deinit(&order);
			return false;
		}
	}
	vec_sort(&order, compare_fractions);
	vec_for_each(fraction, &order) {
		rows_add_cycles(rows, fraction->row, carry);
		carry = rows->fractions.items[fraction->row];
	}
	vec_deinit(&order);
	return true;
}

bool rows_finish(struct rows *rows, struct tally *tally)
{
	if (!round_cycles(rows))
		return false;
	vec_for_each(row, &rows->list) {
		tally->ledger.instructions += row->count * row->block.instructions;
		tally->ledger.branches += row->count;
	}
	memcpy(&tally->rows, &rows->list, sizeof(tally->rows));
	memset(&rows->list, 0, sizeof(rows->list));
	return true;
}

void rows_deinit(struct rows *rows)
{
	vec_deinit(&rows->list);
	vec_deinit(&rows->fractions);
	map_deinit(&rows->index);
}
