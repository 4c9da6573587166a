#include "emulate/user/guest.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>

union payload {
	char text[PAYLOAD_MAX_BYTES + 1];
	uint32_t words[PAYLOAD_MAX_BYTES / 4];
};

static struct process *find_process(const struct guest *guest, int32_t pid)
{
	vec_for_each(process, &guest->processes) {
		if ((*process)->pid == pid)
			return *process;
	}
	return NULL;
}

static struct emulated_thread *find_thread(const struct guest *guest, int32_t tid)
{
	vec_for_each(thread, &guest->threads) {
		if ((*thread)->task.tid == tid)
			return *thread;
	}
	return NULL;
}

static struct process *add_process(struct guest *guest, int32_t pid, int32_t parent_pid)
{
	struct process *process = calloc(1, sizeof(*process));

	if (!process || !vec_push(&guest->processes, process)) {
		free(process);
		return NULL;
	}
	process->pid = pid;
	process->parent_pid = parent_pid;
	process->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	guest_memory_init(&process->memory, &guest->context);
	return process;
}

static struct emulated_thread *add_thread(struct guest *guest, struct process *process,
					  const struct message *message,
					  const struct emulated_thread *creator)
{
	struct emulated_thread *thread = calloc(1, sizeof(*thread));

	if (!thread || !vec_push(&guest->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->process = process;
	thread->ring = &guest->channel->rings[message->ring % CHANNEL_RINGS];
	thread->stopped_at = NOWHERE;
	machine_add_task(guest->machine, &thread->task, process->pid, message->tid,
			 creator ? &creator->task : NULL);
	return thread;
}

/* @ids are as perf_write_task() takes them. */
static void write_task(struct guest *guest, struct emulated_thread *actor, uint32_t type,
		       const int32_t ids[static 4])
{
	struct record_origin origin = machine_origin(&actor->task);

	perf_write_task(guest->machine->writer, &origin, type, ids);
}

static void write_comm(struct guest *guest, struct emulated_thread *thread, const char *comm,
		       bool is_exec)
{
	struct record_origin origin = is_exec ? machine_code_origin(guest->machine, &thread->task) :
						machine_origin(&thread->task);

	perf_write_comm(guest->machine->writer, &origin, comm, is_exec);
}

static void release_ring(struct ring *ring)
{
	ring->risky = 0;
	ring->is_fatal = false;
	ring->cursor.read = ring->cursor.written;
	ring->taken = false;
}

/* Puts the last thread in its place. */
static void end_thread(struct guest *guest, size_t index)
{
	struct emulated_thread *thread = guest->threads.items[index];
	const struct process *process = thread->process;

	thread_cut_short(guest, thread);
	machine_remove_task(guest->machine, &thread->task);
	write_task(guest, thread, PERF_RECORD_EXIT,
		   (int32_t[]){ process->pid, process->parent_pid, thread->task.tid,
				process->parent_pid });
	guest->last_exit = (struct call_time){ ++guest->call_count, thread->task.time_ns };
	release_ring(thread->ring);
	free(thread);
	guest->threads.items[index] = guest->threads.items[--guest->threads.count];
}

static void end_threads(struct guest *guest, const struct process *process,
			const struct emulated_thread *spared)
{
	for (size_t i = guest->threads.count; i--;) {
		if (guest->threads.items[i]->process == process &&
		    guest->threads.items[i] != spared)
			end_thread(guest, i);
	}
}

static void free_process(struct process *process)
{
	if (process->pidfd >= 0)
		close(process->pidfd);
	guest_memory_deinit(&process->memory);
	free(process);
}

/*
 * We are not the parent, and cannot ask how a process ended. One that did not ask to has had a
 * signal. Returns the thread that most likely got it; 0 if all were waiting in the kernel.
 */
static int32_t find_dying_thread(const struct guest *guest, const struct process *process)
{
	unsigned best = 0;
	int32_t tid = 0;

	vec_for_each(item, &guest->threads) {
		const struct emulated_thread *thread = *item;
		unsigned suspicion = thread->ring->is_fatal ? 4 :
				     !thread->block	    ? 3 * thread->has_raised :
				     thread->ring->risky    ? 2 :
							      1;

		if (thread->process == process && !process->is_leaving && suspicion > best) {
			best = suspicion;
			tid = thread->task.tid;
		}
	}
	return tid;
}

static void end_process(struct guest *guest, struct process *process)
{
	struct snapshots *snapshots = guest->context.snapshots;
	struct snapshot_entry crash = { .cause = SNAPSHOT_CRASH, .pid = process->pid };

	if (snapshots->options->snapshot && !guest->channel->closed)
		crash.tid = find_dying_thread(guest, process);
	end_threads(guest, process, NULL);
	if (process->pid == guest->program_pid) {
		guest->dying_tid = crash.tid;
	} else if (crash.tid) {
		crash.time_ns = machine_take_snapshot(guest->machine);
		snapshots_add(snapshots, crash);
	}
	free_process(process);
}

static void end_dead_processes(struct guest *guest)
{
	size_t kept = 0;

	vec_for_each(process, &guest->processes) {
		if ((*process)->dead)
			end_process(guest, *process);
		else
			guest->processes.items[kept++] = *process;
	}
	guest->processes.count = kept;
}

static bool has_died(const struct process *process)
{
	struct pollfd watch = { process->pidfd, POLLIN, 0 };

	if (process->pidfd < 0)
		return kill(process->pid, 0) && errno == ESRCH;
	return poll(&watch, 1, 0) > 0;
}

/* The snapshot of a child's crash must not wait until its parent has overwritten the trace. */
static void on_waited(struct guest *guest, int32_t pid)
{
	for (size_t i = 0; guest->machine->model.overwrites && i < guest->processes.count; i++) {
		struct process *child = guest->processes.items[i];

		if (child->pid != pid || !has_died(child))
			continue;
		guest->processes.items[i] = guest->processes.items[--guest->processes.count];
		end_process(guest, child);
		return;
	}
}

static bool on_exec(struct guest *guest, const struct message *message, const char *name)
{
	struct process *process = find_process(guest, message->pid);
	struct emulated_thread *thread = find_thread(guest, message->tid);

	if (!process && !(process = add_process(guest, message->pid, getpid())))
		return false;
	end_threads(guest, process, thread);
	if (thread) {
		/* The call may have come from another thread. */
		thread_cut_short(guest, thread);
		machine_exception(guest->machine, &thread->task, ETM_EXCEPTION_IRQ);
		release_ring(thread->ring);
		thread->ring = &guest->channel->rings[message->ring % CHANNEL_RINGS];
		thread->fork_count = 0;
	} else if (!(thread = add_thread(guest, process, message, NULL))) {
		return false;
	}
	guest_memory_clear(&process->memory, &thread->task);
	write_comm(guest, thread, name, true);
	guest->started = true;
	return true;
}

static bool on_fork(struct guest *guest, struct emulated_thread *parent,
		    const struct message *message)
{
	if (message->serial <= parent->fork_count)
		return true;
	parent->fork_count = message->serial;
	struct process *child = find_process(guest, message->other);

	/* The pid is being used again, and its last owner's death has gone unnoticed. */
	if (child) {
		end_threads(guest, child, NULL);
		child->pid = ID_UNKNOWN;
		child->dead = true;
	}
	child = add_process(guest, message->other, message->pid);
	write_task(guest, parent, PERF_RECORD_FORK,
		   (int32_t[]){ message->other, message->pid, message->other, message->tid });
	return child && guest_memory_copy(&child->memory, &parent->process->memory);
}

static bool on_thread(struct guest *guest, const struct message *message)
{
	struct process *process = find_process(guest, message->pid);

	/* Its parent was not traced, or was killed in the middle of the fork. */
	if (!process && !(process = add_process(guest, message->pid, ID_UNKNOWN)))
		return false;
	struct emulated_thread *creator = find_thread(guest, message->other);
	struct emulated_thread *thread = add_thread(guest, process, message, creator);

	if (!thread || message->tid == message->pid)
		return thread;
	creator = creator ? creator : thread;
	write_task(guest, creator, PERF_RECORD_FORK,
		   (int32_t[]){ message->pid, message->pid, message->tid, message->other });
	thread->task.time_ns = creator->task.time_ns;
	return true;
}

static bool on_block(struct guest *guest, const struct message *message, const uint32_t *words)
{
	const struct process *process = find_process(guest, message->pid);
	uint32_t count = message->payload_bytes / sizeof(*words);

	if (!process || !count ||
	    message->address % GUEST_PAGE_BYTES + message->payload_bytes > GUEST_PAGE_BYTES)
		return true;
	struct guest_block *block =
		arena_alloc(&guest->arena, sizeof(*block) + message->payload_bytes);

	while (block && guest->blocks.count <= message->serial) {
		if (!vec_push(&guest->blocks, NULL))
			return false;
	}
	if (!block)
		return false;
	memcpy(block->words, words, message->payload_bytes);
	block->number = message->serial;
	block->generation = guest_memory_generation(&process->memory, message->address);
	block->stretch = stretch_of(message->address, block->words, count);
	guest->blocks.items[message->serial] = block;
	return true;
}

/* Raises those of @code that lie from @start up to @end. The program is waiting for us. */
static void raise_semaphores(const struct region *code, const struct message *message,
			     uint64_t start, uint64_t end)
{
	if (!code->triggers)
		return;
	vec_for_each(site, &code->triggers->sites) {
		uint64_t address = code->start - code->offset + site->offset;
		uint64_t semaphore = address + site->semaphore_distance;

		if (site->semaphore_distance && address >= code->start && address < code->end &&
		    semaphore >= start && semaphore < end)
			semaphore_add(message->pid, message->guest_base + semaphore, 1);
	}
}

/* A loader maps a file's data after its code. */
static void after_mapping(const struct guest_memory *memory, const struct region *mapped,
			  const struct message *message)
{
	vec_for_each(code, &memory->regions) {
		if (code->path != mapped->path)
			continue;
		if (message->other && code->start == mapped->start)
			raise_semaphores(code, message, 0, UINT64_MAX);
		else if (mapped->prot & PROT_WRITE && !(mapped->flags & MAP_SHARED))
			raise_semaphores(code, message, mapped->start, mapped->end);
	}
}

static bool on_memory(struct guest *guest, struct emulated_thread *thread,
		      const struct message *message, const char *path)
{
	struct guest_memory *memory = &thread->process->memory;
	struct region region = {
		.start = message->address,
		.end = message->address + message->size_bytes,
		.offset = message->offset,
		.inode = message->inode,
		.prot = message->prot,
		.flags = message->flags,
	};

	if (message->kind == MESSAGE_PROTECT)
		return guest_memory_protect(memory, &thread->task, region.start, region.end,
					    region.prot);
	if (message->kind == MESSAGE_REMAP)
		return guest_memory_move(memory, message->offset, message->old_bytes, region.start,
					 message->size_bytes);
	if (*path && !(region.path = names_intern(&guest->paths, path, PAYLOAD_MAX_BYTES)))
		return false;
	if (!guest_memory_map(memory, &thread->task, region))
		return false;
	if (guest->channel->raises_semaphores && region.path)
		after_mapping(memory, &region, message);
	return true;
}

/* A thread with no ring of its own still changes its process. */
static struct emulated_thread *find_actor(const struct guest *guest, const struct message *message)
{
	struct emulated_thread *actor = find_thread(guest, message->tid);

	for (size_t i = 0; !actor && i < guest->threads.count; i++) {
		if (guest->threads.items[i]->task.pid == message->pid)
			actor = guest->threads.items[i];
	}
	return actor;
}

/* False when memory runs out. */
static bool apply(struct guest *guest, const struct message *message, const union payload *payload)
{
	struct emulated_thread *actor = find_actor(guest, message);
	bool is_sender = actor && actor->task.tid == message->tid;

	switch (message->kind) {
	case MESSAGE_EXEC:
		return on_exec(guest, message, payload->text);
	case MESSAGE_THREAD:
		return on_thread(guest, message);
	case MESSAGE_BLOCK:
		return on_block(guest, message, payload->words);
	case MESSAGE_FORK:
		return !is_sender || on_fork(guest, actor, message);
	case MESSAGE_COMM:
		if (is_sender)
			write_comm(guest, actor, payload->text, false);
		return true;
	case MESSAGE_WOKE:
		if (is_sender)
			thread_wake(guest, actor, message->wait_ns, message->flags);
		return true;
	case MESSAGE_WAITED:
		on_waited(guest, message->other);
		return true;
	case MESSAGE_PAGE:
		return !actor || guest_memory_set_page(&actor->process->memory, message->address,
						       payload->words);
	default:
		return !actor || on_memory(guest, actor, message, payload->text);
	}
}

static void take_from_queue(struct guest *guest, void *to, size_t size_bytes)
{
	size_t at = guest->applied % QUEUE_BYTES;
	size_t first = MIN(size_bytes, QUEUE_BYTES - at);

	memcpy(to, guest->channel->queue + at, first);
	memcpy((uint8_t *)to + first, guest->channel->queue, size_bytes - first);
	guest->applied += size_bytes;
}

static void apply_next(struct guest *guest)
{
	struct message message;
	union payload payload;

	take_from_queue(guest, &message, sizeof(message));
	message.payload_bytes = MIN(message.payload_bytes, PAYLOAD_MAX_BYTES);
	take_from_queue(guest, &payload, message.payload_bytes);
	payload.text[message.payload_bytes] = '\0';
	if (!apply(guest, &message, &payload))
		guest->out_of_memory = true;
}

static void read_threads(struct guest *guest)
{
	for (size_t i = guest->threads.count; i--;) {
		thread_read(guest, guest->threads.items[i]);
		if (guest->threads.items[i]->exited)
			end_thread(guest, i);
	}
}

void guest_read(struct guest *guest)
{
	struct cursor *cursor = &guest->channel->queue_cursor;
	/* Read first: whatever happened before one of these messages is then in the rings. */
	uint32_t end = cursor->written;

	read_threads(guest);
	while ((int32_t)(end - guest->applied) > 0 && !guest->out_of_memory) {
		apply_next(guest);
		read_threads(guest);
	}
	cursor_advance(cursor, guest->applied);
}

void guest_reap(struct guest *guest)
{
	vec_for_each(process, &guest->processes)
		(*process)->dead = (*process)->dead || has_died(*process);
	guest_read(guest);
	end_dead_processes(guest);
}

size_t guest_stop(struct guest *guest)
{
	/* The first round may come upon processes that are new and already dead. */
	guest_reap(guest);
	guest_reap(guest);
	size_t left = guest->processes.count;

	guest->channel->closed = true;
	vec_for_each(process, &guest->processes)
		(*process)->dead = true;
	end_dead_processes(guest);
	return left;
}

void guest_deinit(struct guest *guest)
{
	vec_for_each(thread, &guest->threads) {
		sink_deinit(&(*thread)->task.sink);
		free(*thread);
	}
	vec_for_each(process, &guest->processes)
		free_process(*process);
	vec_deinit(&guest->threads);
	vec_deinit(&guest->processes);
	vec_deinit(&guest->blocks);
	arena_deinit(&guest->arena);
	names_deinit(&guest->paths);
}
