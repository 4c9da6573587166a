/*
 * The trace units of the guest's CPUs. Told where each CPU went, they keep the time and
 * write its trace. Each has a clock of its own, which counts its cycles and its sleep.
 *
 * Whenever code or a task changes, the AUX records of all CPUs end together. So no record
 * spans a change, and a reader never has to guess which code it ran. Without timestamps they also
 * end when a task moves to another CPU, as only their order can then tell what it ran first.
 */
#ifndef EMULATE_SYSTEM_UNITS_H
#define EMULATE_SYSTEM_UNITS_H

#include "emulate/machine.h"
#include "emulate/plugin/link.h"

struct unit {
	/* Who runs; only the ids, the CPU and the state of start and stop filters are used. */
	struct task task;
	uint8_t exception_level;
	/* An AUX record is open; and the trace has said where the CPU is. */
	bool has_record, is_placed;
	/* The filters left out the last instruction. */
	bool is_left_out;
	/* There was a gap in execution, or in what is traced, since the last instruction traced. */
	bool has_jumped;
	/* Instructions from @reported up to @reached wait for a waypoint or an exception. */
	uint64_t reported, reached;
	/* Its clock, and the time of the last instruction traced. */
	uint64_t clock_ns, time_ns;
	struct sink sink;
	struct tracer tracer;
};

/* When a task last left a CPU; and a bit for each that it has left since the last cut. */
struct departure {
	uint64_t time_ns;
	unsigned cpus;
};

struct units {
	struct model model;
	struct perf_writer *writer;
	/* By exception level; neither with SPE. */
	bool traces[2];
	bool is_filtered, out_of_memory;
	uint64_t samples;
	/* The last record's time; and one between the AUX records that have ended and the rest. */
	uint64_t record_ns, cut_ns;
	/* By tid. Tasks that share an entry wait for each other. */
	struct departure departures[64];
	struct sink_totals totals;
	struct unit cpus[LINK_CPUS];
};

/* @writer is open. */
void units_init(struct units *units, const struct model *model, struct perf_writer *writer);
void units_use_filters(struct units *units, const struct filters *filters);
/* Ends all trace, and writes it. */
void units_finish(struct units *units);
void units_deinit(struct units *units);

/* Ends the AUX records of all CPUs. */
void units_cut(struct units *units);
/* The same, and writes what their buffers hold. Returns the time. */
uint64_t units_take_snapshot(struct units *units);
/* The trailer for a record about a task that holds for all trace since the last cut. */
struct record_origin units_origin(const struct units *units, int32_t pid, int32_t tid);

/* The CPU is at @address, and did not get there by anything that was traced. */
void unit_jump(struct unit *unit, uint64_t address);
/* The CPU executed @stretch and went on to @next_address. */
void unit_execute(struct units *units, struct unit *unit, const struct stretch *stretch,
		  uint64_t next_address);
/* The CPU touched memory, in a stretch that is yet to be executed, and this is a sample. */
void unit_access(struct units *units, struct unit *unit, const struct data_access *access);
/* The CPU went from where it was to @vector. */
void unit_exception(struct units *units, struct unit *unit, enum etm_exception_type type,
		    uint64_t vector);
/* The CPU has been idle until the guest's clock read @guest_ns. */
void unit_wake(struct unit *unit, uint64_t guest_ns);
void unit_switch(struct units *units, struct unit *unit, int32_t pid, int32_t tid);

#endif
