/* The unit in which emulated execution is traced. */
#ifndef EMULATE_STRETCH_H
#define EMULATE_STRETCH_H

#include "isa/isa.h"
#include "record/common/filter.h"

#define NOWHERE UINT16_MAX

/* Consecutive instructions, of which only the last can be a waypoint. */
struct stretch {
	uint64_t address;
	uint32_t cycles;
	uint16_t count;
	/* The first instruction inside a range filter, at a start filter and at a stop filter. */
	uint16_t range_at, start_at, stop_at;
	struct insn last;
	const uint32_t *words;
};

/* For one of QEMU's blocks, which is not empty. @words must last. */
struct stretch stretch_of(uint64_t address, const uint32_t *words, unsigned count);
/* The first @count instructions, which are not all of them. */
struct stretch stretch_start(const struct stretch *whole, unsigned count);

/* All but the first @count instructions, which are not all of them. */
struct stretch stretch_rest(const struct stretch *whole, unsigned count);

/* Finds where @filters apply to it. It is at @offset in @path, which may be NULL. */
void stretch_apply_filters(struct stretch *stretch, const struct filters *filters, const char *path,
			   uint64_t offset);
/*
 * The index of the first instruction that the filters let through, which may be past the end.
 * Tracing can begin at any instruction, but ends only at a waypoint or an exception: it goes on if
 * @is_mid_range. @started says whether the last start or stop filter passed was a start.
 */
unsigned stretch_first_traced(const struct stretch *stretch, bool is_mid_range, bool *started);

static ALWAYS_INLINE bool stretch_can_lead_to(const struct stretch *stretch, uint64_t address)
{
	const struct insn *last = &stretch->last;
	uint64_t end = stretch->address + 4ULL * stretch->count;
	bool may_go_on = (last->kind != INSN_DIRECT) | !!(last->flags & INSN_CONDITIONAL);

	/* Without short cuts: which of these holds is as hard to predict as the guest. */
	return (last->kind == INSN_INDIRECT) | (may_go_on & (address == end)) |
	       ((last->kind == INSN_DIRECT) & (address == end - 4 + last->displacement));
}

#endif
