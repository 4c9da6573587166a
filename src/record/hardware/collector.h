/*
 * Moving records and trace from the kernel's buffers to the file, and keeping trace coming.
 *
 * A TRBE or SPE stops when its buffer is full, and has to be started again.
 *
 * An ETR is emptied only when the last event that uses it stops, which a busy program's
 * never does. Disabling the events would lose what runs meanwhile. So we preempt the traced
 * threads, which stops their events with nothing left running. The CPUs are taken one at a
 * time, with the events of the others disabled, because the driver loses a buffer when two
 * stop at once, and repeats one when a CPU starts while another copies. If a traced thread
 * does run while its event is disabled, the next AUX record is marked as truncated.
 */
#ifndef RECORD_HARDWARE_COLLECTOR_H
#define RECORD_HARDWARE_COLLECTOR_H

#include "record/hardware/binaries.h"
#include "record/hardware/cpu_holds.h"
#include "record/hardware/descriptors.h"

/* Set the first five, and the rest to zeros. */
struct collector {
	const struct plan *plan;
	struct descriptors *descriptors;
	struct perf_writer *writer;
	struct binaries *binaries;
	struct sl_record_result *result;

	/* One for each ring, and one for each ETR. */
	VEC(struct lane) lanes;
	VEC(struct etr) etrs;
	struct cpu_holds holds;
	/* Records about code, which wait until the trace has been copied. */
	VEC(uint64_t) postponed;
	/* The time of the latest record. */
	uint64_t latest_ns;
	/* How often the kernel said, with no trace, that it could not trace. */
	uint64_t failed_starts;
	/* How often a recorded thread got a CPU that cannot trace. */
	uint64_t untraced_turns;
	/* How often one ran on between the stop of its trace and its hold. */
	uint64_t late_holds;
	/* Processes that have started and not ended, other than the program. */
	int64_t descendants;
	/* More than one thread has been traced; the kernel says which id each CPU traces under. */
	bool has_company, has_trace_ids;
	pid_t own_pid, program_pid;
	bool out_of_memory;
};

/* The descriptors are open. @program_pid is 0 if we start no program. */
struct sl_error *collector_begin(struct collector *collector, pid_t program_pid);
/* How long collector_serve() can wait, if the kernel does not wake us. At most @most_ms. */
int collector_patience_ms(const struct collector *collector, int most_ms);
/* Takes what has come. Trace stays in the buffers of a recording by snapshots. */
void collector_serve(struct collector *collector);
/* Call it now and then: it starts again what the kernel has stopped. */
void collector_retry(struct collector *collector);
/*
 * A snapshot is these three. The first stops the trace, which makes each sink hand it over. If
 * @hold is not NULL, it is called to keep the traced threads from running on meanwhile.
 */
void collector_pause(struct collector *collector, void (*hold)(void *context), void *context);
void collector_save(struct collector *collector);
void collector_resume(struct collector *collector);
/* Stops all events, and takes the rest; its trace only if @saves. @origin is the trailer for the
 * records that it adds. */
struct sl_error *collector_end(struct collector *collector, bool saves,
			       struct record_origin origin);
void collector_deinit(struct collector *collector);

#endif
