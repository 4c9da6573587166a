/* Recording through perf_event_open. */
#ifndef RECORD_HARDWARE_SESSION_H
#define RECORD_HARDWARE_SESSION_H

#include "base/error.h"
#include "sightline_record.h"

/* @options is whole, and has its output set. */
struct sl_error *record_live(const struct sl_record_options *options, struct sl_record_result *ret);

#endif
