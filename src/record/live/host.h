/* The features of a perf.data that describe this machine. */
#ifndef RECORD_LIVE_HOST_H
#define RECORD_LIVE_HOST_H

#include "record/live/plan.h"

struct sl_error *host_describe(struct plan *plan, struct perf_writer *writer);

#endif
