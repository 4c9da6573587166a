/*
 * What A64 instructions do to the few values that decide whether interrupts are
 * masked: saved flags, small constants, and the stack addresses where those are
 * kept. Every other write to a register only makes it unknown.
 */
#ifndef ANALYSIS_IRQS_EFFECTS_H
#define ANALYSIS_IRQS_EFFECTS_H

#include "base/vec.h"

/* After x0 to x30. */
enum {
	REGISTER_SP = 31,
	REGISTER_ZERO,
	/* Never known, whatever is written to it. */
	REGISTER_NONE,
	REGISTER_DAIF,
	REGISTER_PMR,
	REGISTER_SPSR,
	REGISTER_COUNT,
};

/* In DAIF and SPSR: set while IRQs are masked. */
#define DAIF_I 0x80

enum effect_kind {
	/* @target = @base + @operand. */
	EFFECT_ADD,
	/* The same with other operators. Only the low byte counts, and whether AND keeps more. */
	EFFECT_AND,
	EFFECT_OR,
	EFFECT_XOR,
	/* @target to or from the memory at @base + @operand. */
	EFFECT_LOAD,
	EFFECT_STORE,
	/* A branch has shown whether @base is set, as @operand says: all of it if @size_bytes, else
	 * I. */
	EFFECT_TEST,
	/* Registers from @target up, to or from @size_bytes of memory at SP + @operand. */
	EFFECT_RESTORE,
	EFFECT_SAVE,
};

struct effect {
	/* The registers, up to SP, that become unknown first. */
	uint32_t clobbered;
	int32_t operand;
	uint8_t kind, target, base, size_bytes;
};

/* All zeros is empty. */
struct effects {
	VEC(struct effect) list;
	/* The registers that become unknown after the last of the list. */
	uint32_t clobbered;
	bool out_of_memory;
};

/* Appends those of one instruction. Returns whether it can mask or unmask interrupts. */
bool effects_add(struct effects *effects, uint32_t word);

/* A branch that could be testing saved flags. */
struct flag_test {
	/* REGISTER_NONE if the instruction is no such branch. */
	uint8_t tested;
	/* It compares the whole register with zero, rather than testing bit 7. */
	bool is_whole;
	bool taken_if_set;
};

struct flag_test effects_flag_test(uint32_t word);

/* These two join the effects of several blocks. The first appends some that are in the list. */
void effects_repeat(struct effects *effects, size_t first, size_t count, uint32_t clobbered_after);
void effects_add_test(struct effects *effects, struct flag_test test, bool taken);
/* Drops those from @first on that can make no difference, and joins neighbours. */
void effects_prune(struct effects *effects, size_t first);

#endif
