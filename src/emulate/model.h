/* The modelled machine: its trace units, its clock, and how a perf.data describes them. */
#ifndef EMULATE_MODEL_H
#define EMULATE_MODEL_H

#include "emulate/etm_encoder.h"
#include "emulate/plugin/cycles.h"
#include "formats/perf/writer.h"
#include "sightline_record.h"

#define MODEL_CPUS 4
#define MODEL_COMPARATOR_PAIRS 4
/* A cycle takes a nanosecond, and the trace's timestamps count ticks since this time. */
#define MODEL_COUNTER_ZERO_NS 1000000000ULL
#define MODEL_START_NS (2 * MODEL_COUNTER_ZERO_NS)

struct model {
	const char *event_name;
	struct etm_features features;
	enum sl_record_scope scope;
	bool traces_user, traces_kernel;
	/* All CPUs write to one ETR. */
	bool shares_sink;
	/* Buffers are overwritten, and saved by snapshots. */
	bool overwrites;
	/* MODEL_CPUS at most. */
	unsigned cpu_count;
	uint64_t buffer_bytes, time_slice_ns;
	/* If not 0 there is no trace: SPE samples one in so many memory accesses. */
	uint64_t spe_period;
};

struct sl_error *model_from_options(const struct sl_record_options *options, struct model *ret);
/* Opens the file and writes all that precedes the trace. @emulator is its name and version. */
struct sl_error *model_open_file(const struct model *model, const char *path, const char *emulator,
				 const char *const *command, struct perf_writer *ret);

/* Paced timestamps come from a 25 MHz system counter, as on a board. */
static inline unsigned model_tick_ns(const struct etm_features *features)
{
	return features->timestamp_pace ? 40 : 1;
}

/* As perf chooses. */
static inline bool model_has_record_times(const struct model *model)
{
	return model->scope != SL_RECORD_PER_THREAD || model->features.timestamps ||
	       model->spe_period;
}

static inline uint8_t model_trace_id(unsigned cpu)
{
	return 0x10 + 2 * cpu;
}

/* The id of the trace event on a CPU, or of the event that carries the other records. */
static inline uint64_t model_event_id(unsigned cpu, bool is_trace)
{
	return 1 + cpu + (is_trace ? 0 : MODEL_CPUS);
}

#endif
