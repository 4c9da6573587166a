/* The features of a perf.data that describe this machine. */
#ifndef RECORD_HARDWARE_HOST_H
#define RECORD_HARDWARE_HOST_H

#include "record/hardware/plan.h"

struct sl_error *host_describe(struct plan *plan, struct perf_writer *writer);

#endif
