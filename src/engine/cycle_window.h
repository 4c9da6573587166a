/*
 * The arithmetic of the rule in counter.h, which tallies and timed readers share so that they
 * agree.
 */
#ifndef ENGINE_CYCLE_WINDOW_H
#define ENGINE_CYCLE_WINDOW_H

#include "engine/rows.h"

/* No real window is so long: the largest threshold is 4,095 cycles. */
#define WINDOW_MAX_INSTRUCTIONS ((uint64_t)1 << 17)
/* A larger count cannot come from a trace unit, and would overflow the fixed point. */
#define WINDOW_MAX_CYCLES UINT32_MAX

static inline bool window_is_spoilt_by(const struct mark *mark)
{
	return mark->kind == MARK_TRACE_ON || mark->kind == MARK_GAP || mark->kind == MARK_SKIPPED;
}

static inline bool window_can_spread(const struct mark *mark, uint64_t instructions)
{
	return instructions && instructions <= WINDOW_MAX_INSTRUCTIONS &&
	       mark->cycles.count <= WINDOW_MAX_CYCLES;
}

/* In fixed point: returns the cycles of each instruction, and gives the last block's extra. */
static inline uint64_t window_spread(const struct mark *mark, uint64_t instructions,
				     uint64_t *last_ret)
{
	uint64_t total = mark->cycles.count, threshold = mark->cycles.threshold;
	uint64_t spread = threshold && total > 2 * threshold ? threshold : total;
	uint64_t each = (spread << CYCLE_FRACTION_BITS) / instructions;

	*last_ret = (total << CYCLE_FRACTION_BITS) - each * instructions;
	return each;
}

#endif
