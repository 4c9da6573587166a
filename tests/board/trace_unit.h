/*
 * Each CPU's trace unit, as a device: an ETMv4 that feeds the ETR, or an ETE with its TRBE. Its
 * registers decide what is traced, and the emulator's tracer writes the packets.
 */
#ifndef BOARD_TRACE_UNIT_H
#define BOARD_TRACE_UNIT_H

#include "emulate/tracer.h"

void trace_units_add(unsigned cpu_count, bool is_ete);

/*
 * A CPU's own thread tells of all that it runs; @context is the one that it ran in. The first two
 * return how many instructions this puts in the trace, those since the last waypoint included.
 */
unsigned trace_unit_execute(unsigned cpu, const struct stretch *stretch, uint64_t next_address,
			    struct etm_context context);
unsigned trace_unit_exception(unsigned cpu, enum etm_exception_type type, uint64_t return_address,
			      struct etm_context context);
/* After an exception, a return from one or a change of context id, the CPU goes on in @context. */
void trace_unit_enter(unsigned cpu, uint64_t address, struct etm_context context);
/* The CPU goes on at a place that nothing led to, as it does when it is powered on. */
void trace_unit_jump(unsigned cpu);

#endif
