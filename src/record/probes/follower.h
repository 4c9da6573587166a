/*
 * Following processes with ptrace, so that probes are in place before any code can
 * reach them. A process stops when it is born, when it execs, and when its loader has
 * changed its libraries. With uprobes a hit stops nothing.
 *
 * The kernel cannot do this by itself: an inherited uprobe loses its BPF program, and
 * one for all processes would slow those that nobody asked about.
 *
 * All calls must come from one thread, whose end lets the processes go.
 */
#ifndef RECORD_PROBES_FOLLOWER_H
#define RECORD_PROBES_FOLLOWER_H

#include "record/probes/uprobes.h"

/* Set the first four, and zero the rest. */
struct process_follower {
	struct selection *selection;
	struct hit_file *file;
	/* NULL to use breakpoints. */
	struct uprobes *uprobes;
	/* Sites are probed in every process, so following only finds more files. */
	bool everywhere;

	VEC(struct task) tasks;
	struct map task_of_tid;
	size_t live_tasks, live_processes;
	/* How many of the selection's files the recording knows. */
	size_t files_added;
	descriptor_list attached_everywhere;
	bool leaving;
};

/* For a child that has yet to exec. */
struct sl_error *follower_adopt(struct process_follower *follower, pid_t pid);
struct sl_error *follower_attach(struct process_follower *follower, pid_t pid);
/* Looks for sites in a file, or in all that a process has mapped, without following it. */
struct sl_error *follower_consider_file(struct process_follower *follower, const char *path,
					const char *name, const struct probe_file **ret);
struct sl_error *follower_consider_process(struct process_follower *follower, pid_t pid);

/* Deals with what waitpid() said of @tid, and lets it go on. */
struct sl_error *follower_handle(struct process_follower *follower, pid_t tid, int status);
/* Leaves the processes that remain as they were, and frees everything. */
void follower_deinit(struct process_follower *follower);

#endif
