/*
 * In snapshot mode the SPE driver keeps its head within the ring, so the offsets of AUX records
 * and of snapshots start again at each lap. This makes them count from the buffer's start.
 */
#ifndef FORMATS_PERF_SPE_SNAPSHOTS_H
#define FORMATS_PERF_SPE_SNAPSHOTS_H

#include "formats/perf/buffers.h"
#include "formats/perf/timeline.h"

/* @timeline is ordered, and the payloads of @buffers are still in the file's order. */
struct sl_error *perf_spe_snapshots_unwrap(struct perf_buffers *buffers,
					   struct perf_timeline *timeline);

#endif
