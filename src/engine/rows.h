/* The rows of a tally while they are being added up. */
#ifndef ENGINE_ROWS_H
#define ENGINE_ROWS_H

#include "engine/run.h"

#define CYCLE_FRACTION_BITS 20

/* Cycles in fixed point. */
typedef unsigned __int128 fine_cycles_t;

/* All zeros is empty. */
struct rows {
	VEC(struct tally_row) list;
	/* Beside the list: the part of a cycle that each row has beyond its @cycles. */
	VEC(uint32_t) fractions;
	struct map index;
};

/* Gives the index of a row for the block, or MAP_NONE when memory runs out. */
typedef uint32_t (*row_source)(struct rows *rows, const struct block *block,
			       const struct thread *thread, int32_t cpu);

/* The row that rows_find() gave before, or else a new one. */
uint32_t rows_find(struct rows *rows, const struct block *block, const struct thread *thread,
		   int32_t cpu);
/* Always a new row, which is much cheaper. Rounding cycles needs one row for each block. */
uint32_t rows_append(struct rows *rows, const struct block *block, const struct thread *thread,
		     int32_t cpu);

static inline void rows_add_cycles(struct rows *rows, uint32_t row, fine_cycles_t cycles)
{
	cycles += rows->fractions.items[row];
	rows->list.items[row].cycles += (uint64_t)(cycles >> CYCLE_FRACTION_BITS);
	rows->fractions.items[row] = (uint32_t)cycles & ((1U << CYCLE_FRACTION_BITS) - 1);
}

/* These return false when memory runs out. */
bool rows_merge(struct rows *rows, const struct rows *other, row_source row_for);
/* Rounds to whole cycles, keeping their sum, and moves the rows and their totals to @tally. */
bool rows_finish(struct rows *rows, struct tally *tally);
void rows_deinit(struct rows *rows);

#endif
