/* The value of `script -F`. */
#ifndef CLI_OPTIONS_EVENT_FIELDS_H
#define CLI_OPTIONS_EVENT_FIELDS_H

#include "options/flags.h"

enum event_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TRACE_ID = 1 << 4,
	FIELD_TIME = 1 << 5,
	FIELD_PERIOD = 1 << 6,
	FIELD_EVENT = 1 << 7,
	FIELD_FLAGS = 1 << 8,
	FIELD_IP = 1 << 9,
	FIELD_ADDR = 1 << 10,
	FIELD_SYM = 1 << 11,
	FIELD_SYMOFF = 1 << 12,
	FIELD_DSO = 1 << 13,
	FIELD_SRCLINE = 1 << 14,
	FIELD_CYCLES = 1 << 15,
	FIELD_NAME = 1 << 16,
	FIELD_INSN = 1 << 17,
	FIELD_DISASM = 1 << 18,
	FIELD_SRCCODE = 1 << 19,
	/* It has no name: a branch's origin is described, as it is unless only `addr` is chosen. */
	FIELD_ORIGIN = 1 << 20,
};

/* Those of `perf script --itrace=b`, and cycles. */
#define FIELDS_OF_TEXT                                                                             \
	(FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_PERIOD | FIELD_EVENT | FIELD_IP | \
	 FIELD_ADDR | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_CYCLES)
#define FIELDS_OF_TABLES \
	((FIELDS_OF_TEXT & ~FIELD_SYMOFF) | FIELD_PID | FIELD_TRACE_ID | FIELD_FLAGS | FIELD_NAME)
/* Those that each instruction has. */
#define FIELDS_OF_INSTRUCTIONS (FIELD_INSN | FIELD_DISASM | FIELD_SRCCODE)

/* Masks of enum event_field. All zeros leaves the defaults alone. */
struct field_choice {
	unsigned added, removed;
};

/* Each of @lists names all the fields, or changes them with +field and -field. */
enum status field_choice_parse(const struct words *lists, struct field_choice *ret);

static inline unsigned fields_chosen(struct field_choice choice, unsigned defaults)
{
	unsigned fields = (defaults & ~choice.removed) | choice.added;

	return fields | ((fields & FIELD_IP) || !(fields & FIELD_ADDR) ? FIELD_ORIGIN : 0);
}

#endif
