/*
 * The hardware breakpoints of one thread. Each is a perf event that counts its hits, and sends the
 * thread a SIGSTOP, which no mask holds back, for its tracer to take.
 *
 * They change no code, so the trace stays true to the files. The kernel steps the thread over
 * them, so no other thread can slip past. And they hang on descriptors, so none outlives us.
 */
#ifndef RECORD_HARDWARE_TRIGGER_POINTS_H
#define RECORD_HARDWARE_TRIGGER_POINTS_H

#include <sys/types.h>

#include "record/common/triggers.h"

struct trigger_point {
	uint64_t address;
	/* NULL for the loader's hook. */
	const struct trigger *trigger;
	/* The address of a probe's semaphore, or 0. */
	uint64_t semaphore;
	/* Once it is set: its event, and the count that has been dealt with. */
	int fd;
	uint64_t hits;
};

typedef VEC(struct trigger_point) trigger_points;

/* Lists, without setting them, those that the process of @tid needs for what it has mapped. */
struct sl_error *trigger_points_find(struct triggers *triggers, pid_t tid, trigger_points *ret);
/* Makes @points, which are set in thread @tid, those of @wanted. */
struct sl_error *trigger_points_set(trigger_points *points, pid_t tid,
				    const trigger_points *wanted);
/* Whether it has been hit since the last call that @takes. */
bool trigger_point_was_hit(struct trigger_point *point, bool takes);
void trigger_points_clear(trigger_points *points);

/* Whether a breakpoint sent this signal. */
bool trigger_points_sent(const siginfo_t *info);
/* Whether a stopped thread has yet to step over one. Its tracer must then resume it by a step. */
bool trigger_points_are_stepping(pid_t tid);

#endif
