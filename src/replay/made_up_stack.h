/*
 * A trace has every return address, and no stack. gdb can unwind only a stack, so we lay one out.
 *
 * It starts at an address that no arm64 machine has, and goes inwards from the outermost caller.
 * Each frame gets the size that its call frame information gives it, and the slots from which gdb
 * will fetch the return address and any register that an outer frame is found by. So a frame stays
 * at one address for as long as it lives, which is what `next` and `finish` go by. No other byte of
 * the stack can be read, and no other register.
 *
 * Above a frame that was interrupted stands a signal frame, as Linux makes one: gdb knows no other
 * way to be given both an exact pc and x30.
 */
#ifndef REPLAY_MADE_UP_STACK_H
#define REPLAY_MADE_UP_STACK_H

#include "replay/images.h"

struct registers {
	/* x0 to x30 and sp, and a bit for each that has a value. */
	uint64_t values[A64_SP + 1];
	uint32_t known;
	uint64_t pc;
};

struct slot {
	uint64_t address, value;
};

/* All zeros is an empty one. */
struct made_up_stack {
	struct registers registers;
	/* From the highest address down. */
	VEC(struct slot) slots;
	/* Innermost first. */
	VEC(struct caller) frames;
};

/* For a moment that was found. @row is its row, and the last that the timeline gave. */
struct sl_error *made_up_stack_build(struct made_up_stack *stack, struct images *images,
				     const struct row *row, uint64_t moment);
void made_up_stack_deinit(struct made_up_stack *stack);
/* Returns how many bytes it has from @address on, up to the end of their slot. */
size_t made_up_stack_read(const struct made_up_stack *stack, uint64_t address, uint8_t *bytes,
			  size_t size_bytes);

#endif
