/*
 * Cycles are known only for a window: the steps between two cycle marks. They are spread evenly
 * over its instructions, in fixed point, so the result is the same however the steps are grouped.
 * If the window took more than twice the unit's threshold, only the threshold is spread: the unit
 * would have reported sooner had the stall come sooner, so the rest belongs to the last block. A
 * window with a gap or a restart in it is not attributed at all.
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

/* What has run since the last cycle count. All zeros is nothing. */
struct cycle_window {
	uint64_t instructions;
	/* Its cycles will belong to no instruction. */
	bool is_spoilt;
};

/* In fixed point: the cycles of each instruction, and what the last block has besides. */
struct window_share {
	uint64_t each, last;
};

static inline void window_add(struct cycle_window *window, uint64_t instructions)
{
	window->instructions += instructions;
	window->is_spoilt |= window->instructions > WINDOW_MAX_INSTRUCTIONS;
}

/* For any mark but a cycle count. */
static inline void window_take_mark(struct cycle_window *window, const struct mark *mark)
{
	window->is_spoilt |= window_is_spoilt_by(mark);
}

/* Begins the next window. False, with a share of zeros, if the cycles of @mark are unattributed. */
static inline bool window_close(struct cycle_window *window, const struct mark *mark,
				struct window_share *ret)
{
	bool can_spread = !window->is_spoilt && window_can_spread(mark, window->instructions);

	*ret = (struct window_share){ 0 };
	if (can_spread)
		ret->each = window_spread(mark, window->instructions, &ret->last);
	*window = (struct cycle_window){ 0 };
	return can_spread;
}

#endif
