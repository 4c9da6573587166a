/*
 * What the board takes from inside QEMU. Debian's 7.2 is built with modules, so it exports its own
 * functions, and with them a plugin can add devices and system registers.
 */
#ifndef BOARD_QEMU_H
#define BOARD_QEMU_H

#include "base/util.h"

#define BOARD_CPUS_MAX 4

/* A system register's encoding. */
#define SYSREG(op0, op1, crn, crm, op2) \
	((op0) << 14 | (op1) << 11 | (crn) << 7 | (crm) << 3 | (op2))

/* @number is a page's own, or the CPU that runs the instruction. @at is an offset, or a SYSREG().
 */
struct device {
	uint64_t (*read)(unsigned number, unsigned at);
	void (*write)(unsigned number, unsigned at, uint64_t value);
};

__attribute__((noreturn)) PRINTF_LIKE(1, 2) void board_fail(const char *format, ...);
/* Zeroed, and never freed. */
void *board_allocate(size_t size_bytes);

/* Calls @add_devices once the machine has been made. The rest may be used from then on. */
void machine_when_ready(void (*add_devices)(unsigned cpu_count));
/* The device is called with the lock held. */
void machine_add_page(uint64_t address, const struct device *device, unsigned number);
/* For each CPU. */
void machine_add_sysreg(unsigned sysreg, const struct device *device);
/* Sets bits of ID_AA64DFR0_EL1. */
void machine_add_debug_features(uint64_t bits);
/* Where QEMU keeps one of its own system registers. */
const uint64_t *machine_sysreg(unsigned cpu, unsigned sysreg);
uint64_t machine_x(unsigned cpu, unsigned number);
/* CNTVCT_EL0. */
uint64_t machine_counter(void);
/* QEMU's big lock. Pass what the first returns to the second. */
bool machine_lock(void);
void machine_unlock(bool was_locked);
void machine_set_ppi(unsigned cpu, unsigned ppi, bool level);
void machine_write_physical(uint64_t address, const void *bytes, size_t size_bytes);
/* Through the translation tables of what runs on @cpu now. */
void machine_write_virtual(unsigned cpu, uint64_t address, const void *bytes, size_t size_bytes);
/* Has all code translated afresh. */
void machine_forget_blocks(unsigned cpu);

#endif
