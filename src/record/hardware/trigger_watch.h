/*
 * Taking a snapshot when the recorded program reaches a trigger, or is about to die of a fault.
 *
 * A buffer lasts for milliseconds, so the program must not run on until we get round to it. We
 * are its ptrace tracer. A breakpoint stops the thread that hits it, inside the kernel; we stop
 * the trace and the other threads, and let them go once the trace runs again. As the tracer we
 * also see each new thread, exec and library before its code runs, and each fatal signal.
 *
 * A thread of ours does this, and blocks in waitid(). Its end lets the program go.
 */
#ifndef RECORD_HARDWARE_TRIGGER_WATCH_H
#define RECORD_HARDWARE_TRIGGER_WATCH_H

#include <pthread.h>
#include <semaphore.h>

#include "os/child.h"
#include "record/common/snapshots.h"
#include "record/hardware/collector.h"
#include "record/hardware/trigger_points.h"

/* Set the first three, and zero the rest. */
struct trigger_watch {
	struct collector *collector;
	struct snapshots *snapshots;
	struct child *child;

	/* The child is watched, so only we may wait for it. Its pid becomes 0 when it has ended. */
	bool waits_for_child;
	/* What has ended the watch. */
	struct sl_error *error;

	bool is_started;
	pthread_t thread;
	pthread_mutex_t lock;
	sem_t ready;
	/* A child of the thread that only waits. Its death is what wakes the thread to end. */
	struct child waker;
	VEC(struct watched_thread) threads;
	/* Those that we have raised. */
	VEC(struct raised_semaphore) semaphores;
	bool is_disarmed, is_leaving;
};

/* Returns once running targets have their breakpoints. The child has yet to exec. */
struct sl_error *trigger_watch_start(struct trigger_watch *watch);
/* From then on, hold the lock to use the collector, its file, the snapshots or the child. */
void trigger_watch_lock(struct trigger_watch *watch);
void trigger_watch_unlock(struct trigger_watch *watch);
/* Leaves the program as it was. Like the two above, it does nothing unless the watch runs. */
struct sl_error *trigger_watch_stop(struct trigger_watch *watch);

#endif
