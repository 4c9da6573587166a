/* A tally of only some of what ran, for readers that go through a replay and choose. */
#ifndef ANALYSIS_PICKS_H
#define ANALYSIS_PICKS_H

#include "analysis/span.h"
#include "run/rows.h"

/* All zeros but for @splits, a mask of enum tally_split, is empty. */
struct picks {
	unsigned splits;
	struct rows rows;
	/* By the caller's index of a block: the row that it last went to, plus 1. */
	VEC(uint32_t) last_rows;
};

/* One run of a block. The caller gives each distinct block a small @index. */
struct pick {
	const struct block *block;
	uint32_t index;
	bool taken;
	const struct thread *thread;
	int32_t cpu;
	uint64_t fine_cycles;
};

/* These return false when memory runs out. */
bool picks_add(struct picks *picks, struct pick pick);
/* Moves the rows to @tally, and leaves its ledger alone. */
bool picks_finish(struct picks *picks, struct tally *tally);
void picks_deinit(struct picks *picks);

/* As run_tally(), but only of the blocks that began within @spans. The ledger is of all. */
struct sl_error *tally_spans(const struct run_options *run, unsigned splits, struct spans *spans,
			     struct tally *ret);

#endif
