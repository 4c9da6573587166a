/* The trace units of a cs_etm recording. */
#ifndef FORMATS_PERF_ETM_H
#define FORMATS_PERF_ETM_H

#include "base/reader.h"
#include "recording/recording.h"

struct hw_id {
	uint64_t value;
	int32_t cpu;
};

/* All zeros is empty. */
struct perf_etm {
	uint32_t pmu_type;
	bool snapshot_mode;
	VEC(struct hw_id) hw_ids;
	struct map source_of_cpu;
	/* Only for CPUs whose buffers do not go by the ids of sink 0. */
	struct map sink_of_cpu;
};

/* Adds the sources that the words of an AUXTRACE_INFO record describe. */
struct sl_error *perf_etm_read_info(struct perf_etm *etm, struct reader words,
				    struct recording *recording);
/* The index of a CPU's source, or MAP_NONE. */
uint32_t perf_etm_source(const struct perf_etm *etm, int32_t cpu);
/* A fragment's origin, or MAP_NONE if no source can be told to have made it. */
uint32_t perf_etm_origin(const struct perf_etm *etm, enum framing framing, int32_t cpu);
void perf_etm_deinit(struct perf_etm *etm);

#endif
