/* Each CPU's Statistical Profiling Extension. It models no cache, so there is no latency. */
#ifndef BOARD_SPE_H
#define BOARD_SPE_H

#include "emulate/etm_encoder.h"
#include "emulate/stretch.h"

void spe_add(unsigned cpu_count);
/* Whether blocks at this level must report their accesses. That is slow, so not until needed. */
bool spe_needs_accesses(unsigned level);
/* The running block's instruction at @ip accesses @address. */
void spe_access(unsigned cpu, uint64_t ip, uint64_t address, bool is_store);
/* Follows the accesses of @stretch. */
void spe_execute(unsigned cpu, const struct stretch *stretch, uint64_t next_address,
		 struct etm_context context);

#endif
