/*
 * The modelled CPUs at work: told what each task executed, they schedule it,
 * keep the time and trace it as the hardware and the kernel together would.
 * Each task has a clock, which counts its cycles and its waits, also those for a CPU.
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
	uint64_t time_ns, slice_left_ns;
	/* The machine's next task. */
	struct task *next;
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
	/* When it last traced an instruction, and when its last AUX record ended. */
	uint64_t time_ns, free_ns;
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
	struct task *tasks;
	/* The latest time at which a task was removed. */
	uint64_t exited_ns;
	uint32_t thread_buffers;
	/* Those of ended threads, with trace that the next snapshot is to save. */
	VEC(struct sink) orphans;
	struct sink_totals totals;
	/* For SPE: the records made, and the accesses to pass over until the next. */
	uint64_t samples, accesses_to_skip;
	struct core cores[MODEL_CPUS];
};

void machine_init(struct machine *machine, const struct model *model, struct perf_writer *writer);
/* Call when all tasks have been removed. */
void machine_drain(struct machine *machine);
/* Ends all AUX records and writes what the buffers hold. Returns the latest time of any task. */
uint64_t machine_take_snapshot(struct machine *machine);
/* Leaves a gap in the recording for each of these. */
void machine_note_untraced(struct machine *machine, uint64_t threads);
void machine_deinit(struct machine *machine);

/* @task stays where it is until it is removed. @creator may be NULL. */
void machine_add_task(struct machine *machine, struct task *task, int32_t pid, int32_t tid,
		      const struct task *creator);
void machine_remove_task(struct machine *machine, struct task *task);

/* The task executed @stretch and went on to @next_address. */
void machine_execute(struct machine *machine, struct task *task, const struct stretch *stretch,
		     uint64_t next_address);
/* The task touched memory, in a stretch that is yet to be executed. Only for SPE. */
void machine_access(struct machine *machine, struct task *task, const struct data_access *access);
/* The task entered the kernel. It may come back anywhere. */
void machine_exception(struct machine *machine, struct task *task, enum etm_exception_type type);
/* The same for the instruction at @address, which may be the first since it was last there. */
void machine_fault(struct machine *machine, struct task *task, enum etm_exception_type type,
		   uint64_t address);
/* The task leaves its CPU for a while. */
void machine_deschedule(struct machine *machine, struct task *task);
/* The task has waited in the kernel until this time, unless its clock is already past it. */
void machine_wake(struct machine *machine, struct task *task, uint64_t time_ns);
/* Ends every open AUX record that may hold trace of the process. */
void machine_end_records(struct machine *machine, int32_t pid);
/* The trailer for a record about tasks that this one causes now. */
struct record_origin machine_origin(struct task *task);
/*
 * The same for a change to its process's code. That comes after all that the process has
 * executed and before all that it will, so its tasks wait for the one that is furthest on.
 */
struct record_origin machine_code_origin(struct machine *machine, const struct task *task);

#endif
