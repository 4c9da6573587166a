/* Records for the processes that were running before the recording began, made from /proc. */
#ifndef RECORD_HARDWARE_RUNNING_H
#define RECORD_HARDWARE_RUNNING_H

#include "record/hardware/binaries.h"

/* Describes the plan's targets, or if it is CPU-wide every process. @origin is the trailer. */
struct sl_error *running_describe(const struct plan *plan, struct record_origin origin,
				  struct binaries *binaries, struct perf_writer *writer);

#endif
