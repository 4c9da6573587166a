/* The recorder's picture of the emulated processes, kept up by reading the channel. */
#ifndef EMULATE_USER_GUEST_H
#define EMULATE_USER_GUEST_H

#include "emulate/execution_log.h"
#include "emulate/plugin/channel.h"

struct process {
	int32_t pid, parent_pid;
	/* Readable once it has died; -1 if there is none to be had. */
	int pidfd;
	bool dead;
	/* It has asked to end. */
	bool is_leaving;
	struct guest_memory memory;
};

struct call_time {
	/* Calls are numbered from 1, in the order in which the recorder met them. */
	uint64_t serial, time_ns;
};

struct emulated_thread {
	struct task task;
	struct process *process;
	struct ring *ring;
	/* The block that it began last, until what follows shows how that ended. */
	struct guest_block *block;
	/* The instruction of @block that may have faulted, or NOWHERE. */
	uint16_t stopped_at;
	/* A block of which it ran @hit_count instructions, a trigger among them; or NULL. */
	const struct guest_block *hit;
	uint16_t hit_count;
	/* Its last system call sent a signal to a thread, as abort() does. */
	bool has_raised;
	bool exited;
	uint32_t fork_count;
	/* Its last system call, and the last that may have woken another thread. */
	struct call_time last_call, waking_call;
};

struct guest {
	struct channel *channel;
	struct machine *machine;
	/* NULL if none is wanted. */
	struct execution_log *log;
	struct memory_context context;
	VEC(struct process *) processes;
	VEC(struct emulated_thread *) threads;
	/* By number; NULL where an emulator died before it had said. */
	VEC(struct guest_block *) blocks;
	uint64_t call_count;
	/* The last end of a thread. */
	struct call_time last_exit;
	/* The first process; and if a signal seems to have ended it, the thread that got that. */
	int32_t program_pid, dying_tid;
	/* How much of the queue has been acted on. */
	uint32_t applied;
	bool started, out_of_memory;
	struct arena arena;
	struct names paths;
};

/* Acts on all that is in the channel. */
void guest_read(struct guest *guest);
/* The same, and then ends the processes that had died. */
void guest_reap(struct guest *guest);
/* Ends every process where it is, and returns how many were left. */
size_t guest_stop(struct guest *guest);
void guest_deinit(struct guest *guest);

/* guest_thread.c */

/* Traces what is in the thread's ring, up to a message not yet applied. */
void thread_read(struct guest *guest, struct emulated_thread *thread);
/* Traces what is known of the last block of a thread that was killed. */
void thread_cut_short(struct guest *guest, struct emulated_thread *thread);
/* For MESSAGE_WOKE. */
void thread_wake(struct guest *guest, struct emulated_thread *thread, uint64_t wait_ns,
		 bool timed_out);
/* Tells the writer that there is room. */
void cursor_advance(struct cursor *cursor, uint32_t read);

#endif
