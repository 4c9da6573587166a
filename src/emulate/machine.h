/*
 * The modelled CPUs at work: told what each task executed, they schedule it,
 * keep the time and trace it as the hardware and the kernel together would.
 * There is one clock, which every block advances, so no two events tie.
 */
#ifndef EMULATE_MACHINE_H
#define EMULATE_MACHINE_H

#include "emulate/model.h"
#include "emulate/sink.h"
#include "emulate/spe_encoder.h"
#include "emulate/tracer.h"

struct task {
	int32_t pid, tid;
	unsigned cpu;
	/* Its next instruction, while it is being traced. */
	uint64_t address;
	uint64_t slice_left_ns;
	/* Between a start filter and a stop filter. */
	bool started;
	/* Used in per-thread mode. */
	struct sink sink;
};

struct core {
	struct task *task;
	/* Of the open AUX record, if there is one. */
	struct sink *sink;
	/* Trace On has been sent, and no exception or filter has ended it. */
	bool tracing;
	/* Instructions were executed that the next waypoint or exception will report. */
	bool mid_range;
	/* When it last executed. */
	uint64_t time_ns;
	unsigned task_count;
	struct sink own_sink;
	struct tracer tracer;
};

struct machine {
	struct model model;
	struct perf_writer *writer;
	/* There are filters; and there is a start filter, so tasks begin untraced. */
	bool filtered, waits_for_start;
	bool out_of_memory;
	uint64_t time_ns;
	uint32_t thread_buffers;
	struct sink_totals totals;
	/* For SPE: the records made, and the accesses to pass over until the next. */
	uint64_t samples, accesses_to_skip;
	struct core cores[MODEL_CPUS];
};

void machine_init(struct machine *machine, const struct model *model, struct perf_writer *writer);
/* Call when all tasks have been removed. */
void machine_drain(struct machine *machine);
void machine_deinit(struct machine *machine);

/* @task stays where it is until it is removed. */
void machine_add_task(struct machine *machine, struct task *task, int32_t pid, int32_t tid);
void machine_remove_task(struct machine *machine, struct task *task);

/* The task executed @stretch and went on to @next_address. */
void machine_execute(struct machine *machine, struct task *task, const struct stretch *stretch,
		     uint64_t next_address);
/* The task touched memory, in a stretch that is yet to be executed. Only for SPE. */
void machine_access(struct machine *machine, struct task *task, const struct data_access *access);
/* The task entered the kernel. It may come back anywhere. */
void machine_exception(struct machine *machine, struct task *task, enum etm_exception_type type);
/* The task leaves its CPU for a while. */
void machine_deschedule(struct machine *machine, struct task *task);
/* Ends every open AUX record that may hold trace of the process. */
void machine_end_records(struct machine *machine, int32_t pid);
/* The trailer for a record that the task causes now, other than about its trace. */
struct record_origin machine_origin(struct machine *machine, const struct task *task);

#endif
