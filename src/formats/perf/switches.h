/* The table of who came to each CPU and when, from SWITCH, ITRACE_START and EXIT records. */
#ifndef FORMATS_PERF_SWITCHES_H
#define FORMATS_PERF_SWITCHES_H

#include "formats/perf/timeline.h"

/* Takes in a SWITCH or SWITCH_CPU_WIDE record. */
struct sl_error *perf_switches_add(const struct perf_record *record, const struct sample_id *id,
				   struct recording *recording);
/* Completes and sorts the table. */
struct sl_error *perf_switches_finish(const struct perf_timeline *timeline,
				      struct recording *recording);

#endif
