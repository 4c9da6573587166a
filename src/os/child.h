/* The program to record: forked first, and held until its events are open. */
#ifndef OS_CHILD_H
#define OS_CHILD_H

#include <sys/types.h>

#include "base/error.h"

/* All zeros is no child. */
struct child {
	const char *name;
	/* 0 once it has been waited for. */
	pid_t pid;
	/* A byte to it lets the child go, and it answers only if it cannot exec. */
	int socket;
	/* Readable once it has ended; -1 before Linux 5.3. */
	int pidfd;
	int wait_status;
};

/* @setting, NAME=VALUE or NULL, is added to its environment unless the name is there. */
struct sl_error *child_fork(struct child *child, const char *const *command, const char *setting);
/* Returns when the program has replaced the child. */
struct sl_error *child_release(struct child *child);
/* Its two halves, for a tracer: that must not wait while the child may be stopped. */
struct sl_error *child_start(struct child *child);
struct sl_error *child_check_started(struct child *child);
bool child_has_ended(struct child *child);
/* Kills the program if it still runs. */
void child_deinit(struct child *child);

/* All zeros has not asked yet. */
struct stop_request {
	uint64_t kill_ms;
};

/*
 * For each turn of a recorder's loop. The first @signal that is not 0 is passed on to @pid, which
 * is killed if it still runs a second later.
 */
void stop_then_kill(struct stop_request *request, pid_t pid, int signal);

#endif
