/*
 * Running effects on what little is known of a CPU's registers and of the stack.
 *
 * A value is some known bits of a low byte, an address on a stack, or a symbolic flag: saved flags
 * whose I bit is unknown, but which a later branch or interrupt may give away. No address is ever
 * known, so a stack is only a number, and a new one is made up whenever SP is lost. A store to an
 * unknown address is taken to miss the slots that we follow.
 */
#ifndef ANALYSIS_IRQS_VALUES_H
#define ANALYSIS_IRQS_VALUES_H

#include "analysis/irqs/effects.h"

#define STACK_SLOTS 8192
#define SYMBOLIC_FLAG_ANSWERS 64

typedef uint64_t value_t;

/* All zeros knows nothing. */
struct registers {
	/* One bit for each of @values. */
	uint64_t known;
	value_t values[REGISTER_COUNT];
};

/* What all CPUs share, as threads move between them. All zeros knows nothing. */
struct memory {
	/* Each takes the place of any other that falls on it. */
	struct stack_slot {
		value_t address, value;
	} slots[STACK_SLOTS];
	struct {
		uint32_t symbolic_flag;
		bool is_set;
	} answers[SYMBOLIC_FLAG_ANSWERS];
	uint32_t last_name;
};

enum bit {
	BIT_UNKNOWN,
	BIT_CLEAR,
	BIT_SET,
};

void values_run(struct registers *registers, struct memory *memory, const struct effect *effects,
		size_t count, uint32_t clobbered_after);

/* The I bit of the flags in a register. */
enum bit values_i_bit(const struct registers *registers, const struct memory *memory,
		      unsigned index);
/* A register's low byte, or -1 if any of it is unknown. */
int values_byte(const struct registers *registers, unsigned index);
void values_set_byte(struct registers *registers, unsigned index, uint8_t byte);
void values_copy(struct registers *registers, unsigned target, unsigned source);

/* Learns the I bit of a register, and so of all its copies. */
void values_learn(struct registers *registers, struct memory *memory, unsigned index, bool is_set);
/* Learns what it can from the way that a branch went. Returns whether that was anything. */
bool values_learn_from_branch(struct registers *registers, struct memory *memory,
			      struct flag_test test, bool taken);

#endif
