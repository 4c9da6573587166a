/*
 * The time of an emulated system. Each CPU has a clock that counts its modelled cycles, and the
 * CPUs take turns that are short enough to keep those clocks together. The guest's own clock,
 * which drives its counter and its timers, is the latest of them. While all CPUs idle, QEMU skips
 * to the next timer, and every clock skips with it.
 *
 * QEMU 7.2 has no interface for this, so its accelerator is given another function for the time.
 */
#ifndef EMULATE_PLUGIN_CLOCKS_H
#define EMULATE_PLUGIN_CLOCKS_H

#include "base/util.h"

/* Before the machine runs: whether this QEMU shows all that is needed. */
bool clocks_are_possible(void);
/* Only while no CPU runs. False if QEMU's clock cannot be replaced. */
bool clocks_start(void);
/*
 * The CPU begins a block that takes @cycles. If it has been idle, returns its clock before the
 * block, in nanoseconds since clocks_start(); otherwise 0.
 */
uint64_t clocks_run(unsigned cpu, uint32_t cycles);

#endif
