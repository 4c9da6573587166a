/* Names for the ways into a kernel, and the functions of Linux that tell them apart. */
#ifndef ANALYSIS_ENTRIES_H
#define ANALYSIS_ENTRIES_H

#include "recording/recording.h"

/* As ETMv4 numbers the exceptions of A- and R-profile cores. */
enum {
	EXCEPTION_CALL = 2,
	EXCEPTION_IRQ = 14,
	EXCEPTION_FIQ = 15,
};

/* Such as "syscall", "data_fault" or "irq"; NULL if the number has none on @source's core. */
const char *exception_name(const struct trace_source *source, unsigned number, bool from_kernel);

enum kernel_role {
	ROLE_NONE,
	/* It only takes or drops a lock, or the mask, for its caller. */
	ROLE_HELPER,
	/* What it calls through a pointer is an interrupt's handler. */
	ROLE_CALLS_IRQ_HANDLER,
	/* It acknowledges or ends an interrupt at the controller, so it is no handler. */
	ROLE_OF_IRQ_CHIP,
	/* What it calls is the handler of a synchronous exception. */
	ROLE_CALLS_EXCEPTION_HANDLER,
	/* What it calls through a pointer is a system call. It is of a task too. */
	ROLE_CALLS_SYSCALL,
	/* Softirqs run until it returns. */
	ROLE_RUNS_SOFTIRQS,
	/* It runs only on behalf of a task, even if an interrupt has yet to return. */
	ROLE_OF_TASK,
};

/* @symbol may be NULL. */
enum kernel_role kernel_role_of(const char *symbol);

#endif
