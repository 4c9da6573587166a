/*
 * A machine's CoreSight devices, as sysfs describes them. Reading judges nothing:
 * what is absent is left absent, for the recorder or the doctor to explain.
 */
#ifndef RECORD_HARDWARE_CORESIGHT_H
#define RECORD_HARDWARE_CORESIGHT_H

#include "os/sysfs.h"
#include "recording/recording.h"

#define SYSFS_CORESIGHT "/sys/bus/coresight/devices"

/* From worst to best, as the kernel ranks them. */
enum sink_kind {
	/* A TPIU leads off the chip, so nothing can be recorded from it. */
	SINK_PORT,
	/* A little SRAM: an ETB, an ETF or an UltraSoc SMB. */
	SINK_SRAM,
	/* Main memory, shared between CPUs. */
	SINK_ETR,
	/* Main memory, one for each CPU. */
	SINK_TRBE,
};

struct coresight_sink {
	const char *name;
	enum sink_kind kind;
	/* For the event's sinkid term. */
	uint32_t id;
	/* Of a SINK_SRAM; 0 if unknown. */
	uint64_t size_bytes;
	/* A source that was enabled through sysfs and traces into it, which bars perf; or NULL. */
	const char *holder;
};

struct coresight_route {
	const struct coresight_sink *sink;
	/* Such as "etm0 > funnel0 > tmc_etf0". */
	const char *path;
};

struct coresight_unit {
	const char *name;
	unsigned cpu;
	enum trace_protocol protocol;
	/* For ETMv4 and ETE. */
	uint32_t idr0, idr1, idr2, idr4, idr8, authstatus, devarch;
	/* For ETMv3 and PTM. */
	uint32_t etmccer, etmidr;
	/* 1 if timestamps come from the virtual counter; all ones if unknown. */
	uint64_t timestamp_source;

	/* What the registers say. */
	bool allowed_by_firmware;
	bool has_cycle_counts, has_timestamps, has_return_stack, has_branch_broadcast;
	/* It can trace a thread's id from CONTEXTIDR_EL1, and from CONTEXTIDR_EL2. */
	bool has_context_ids, has_el2_context_ids;
	unsigned comparator_pairs;
	/* It was enabled through sysfs, which bars perf. */
	bool is_held;

	/* The sinks that it reaches, nearest first; all, where sysfs shows no connections. */
	VEC(struct coresight_route) routes;
	/* The best of them that can record, or NULL. */
	const struct coresight_route *best;
};

/* An enabled cpuidle state past the first, which may power a core down. */
struct idle_state {
	const char *name;
	uint64_t latency_us;
};

struct coresight {
	/* The cs_etm PMU exists, which it does as soon as the core driver is loaded. */
	bool has_pmu;
	struct cpu_set online;
	/* By CPU; online ones only. */
	VEC(struct coresight_unit) units;
	VEC(struct coresight_sink) sinks;
	/* Of all CPUs, each name once. */
	VEC(struct idle_state) deep_idle_states;
	/* The ETMv4 driver saves and restores a unit's registers around a power-down. */
	bool saves_state;
	/* The kernel, being older than 6.3, makes each trace id from the CPU's number. */
	bool has_fixed_ids;
	struct arena arena;
};

/* @root stands before /sys: "" for this machine. Deinitialise @ret even after a failure. */
struct sl_error *coresight_read(const char *root, struct coresight *ret);
void coresight_deinit(struct coresight *coresight);

/* NULL if @unit does not reach a sink called @name. */
const struct coresight_route *coresight_route_to(const struct coresight_unit *unit,
						 const char *name);
/* The source in sysfs mode that keeps @unit from tracing into @sink, or NULL. */
const char *coresight_holder(const struct coresight_unit *unit, const struct coresight_sink *sink);
/* Whether @unit's trace in @sink would have an id that is reserved, null or another CPU's. */
bool coresight_id_is_bad(const struct coresight *coresight, const struct coresight_unit *unit,
			 const struct coresight_sink *sink);
/* Whether a deep idle state could cost trace that goes to @sink. */
bool coresight_idle_is_unsafe(const struct coresight *coresight, const struct coresight_sink *sink);

#endif
