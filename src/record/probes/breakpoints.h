/* Catching hits without privileges: a trap over each site's nop, in a process that we trace. */
#ifndef RECORD_PROBES_BREAKPOINTS_H
#define RECORD_PROBES_BREAKPOINTS_H

#include "record/probes/hit_file.h"

/* A file in a process: its byte at offset N stands at address N + @bias, within the mapping. */
struct load {
	const struct probe_file *file;
	uint64_t start, end, bias;
};

/* All zeros has none. */
struct breakpoints {
	/* Of /proc/PID/mem, or 0. */
	int memory_fd;
	/* As of the latest change. */
	VEC(struct load) loads;
};

enum trap {
	TRAP_NOT_OURS,
	TRAP_HIT,
	/* The loader's hook: libraries have changed. */
	TRAP_HOOK,
};

/* For a new process, and after an exec. */
struct sl_error *breakpoints_open(struct breakpoints *breakpoints, pid_t pid);
/* Sets or removes every trap of the loads, and counts semaphores to match. It may be repeated. */
void breakpoints_set(const struct breakpoints *breakpoints, bool on);
/* For a thread that has stopped with a SIGTRAP. If it is ours, moves the thread past it. */
enum trap breakpoints_take(const struct breakpoints *breakpoints, pid_t pid, pid_t tid,
			   struct hit_file *file);
void breakpoints_deinit(struct breakpoints *breakpoints);

#endif
