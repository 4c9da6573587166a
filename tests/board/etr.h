/* The TMC-ETR that all CPUs share: it frames their trace into a circular buffer in flat memory. */
#ifndef BOARD_ETR_H
#define BOARD_ETR_H

#include "base/util.h"

void etr_add(void);
/* Trace that comes while the sink does not capture is lost. At most ETM_SYNC_PERIOD_BYTES. */
void etr_put(uint8_t trace_id, const uint8_t *bytes, size_t size_bytes);

#endif
