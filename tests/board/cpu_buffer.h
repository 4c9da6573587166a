/*
 * A CPU's own buffer in the kernel's virtual memory. A TRBE and SPE each have one, with the same
 * limit, pointer and status registers. It stops when it is full, and raises an interrupt.
 */
#ifndef BOARD_CPU_BUFFER_H
#define BOARD_CPU_BUFFER_H

#include "base/vec.h"

/* The op2 of each register. Only a TRBE has a base. */
enum cpu_buffer_register {
	BUFFER_LIMIT = 0,
	BUFFER_POINTER = 1,
	BUFFER_BASE = 2,
	BUFFER_STATUS = 3,
	BUFFER_ID = 7,
};

struct cpu_buffer {
	unsigned cpu;
	bool is_trbe;
	uint64_t registers[8];
	/* What comes before the pointer. EL0 cannot reach the buffer, so it waits for the kernel.
	 */
	VEC(uint8_t) held;
};

void cpu_buffer_init(struct cpu_buffer *buffer, unsigned cpu, bool is_trbe);
bool cpu_buffer_is_collecting(const struct cpu_buffer *buffer);
/* What does not fit is lost. */
void cpu_buffer_put(struct cpu_buffer *buffer, const uint8_t *bytes, size_t size_bytes);
uint64_t cpu_buffer_read(struct cpu_buffer *buffer, unsigned op2);
void cpu_buffer_write(struct cpu_buffer *buffer, unsigned op2, uint64_t value);

#endif
