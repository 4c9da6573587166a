/* Which trace id is whose, in the frames of a cs_etm recording. */
#ifndef FORMATS_PERF_TRACE_IDS_H
#define FORMATS_PERF_TRACE_IDS_H

#include "formats/perf/etm.h"
#include "formats/perf/timeline.h"

/*
 * Adds the sinks, and a gap for the CPUs whose trace no id tells apart. Sink 0 has the ids of all
 * sources. @timeline is ordered. @lost_records: the kernel dropped some.
 */
struct sl_error *perf_trace_ids_assign(struct perf_etm *etm, const struct perf_timeline *timeline,
				       bool lost_records, struct recording *recording);

#endif
