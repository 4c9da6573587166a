/* Cutting the AUX buffers of a cs_etm recording into fragments, one for each AUX record. */
#ifndef FORMATS_PERF_FRAGMENTS_H
#define FORMATS_PERF_FRAGMENTS_H

#include "formats/perf/buffers.h"
#include "formats/perf/etm.h"
#include "formats/perf/timeline.h"

/*
 * Adds the fragments, and gaps for the trace that was announced but is not there.
 * @buffers are finished, @timeline is ordered, and @etm has its sinks. Without
 * @etm, the buffers hold SPE data: raw, and of no trace unit.
 */
struct sl_error *perf_fragments_add(const struct perf_buffers *buffers,
				    struct perf_timeline *timeline, const struct perf_etm *etm,
				    struct recording *recording);

#endif
