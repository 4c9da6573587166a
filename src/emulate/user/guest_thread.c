/* From the blocks that a thread began to how each of them ended. */
#include "emulate/user/guest.h"

void cursor_advance(struct cursor *cursor, uint32_t read)
{
	cursor->read = read;
	if (cursor->writer_waits) {
		cursor->writer_waits = false;
		channel_wake(&cursor->read);
	}
}

static uint64_t address_at(const struct stretch *stretch, unsigned index)
{
	return stretch->address + 4ULL * index;
}

/* Brings the recording and the log up to the first @count instructions of the block. */
static ALWAYS_INLINE void account(struct guest *guest, struct emulated_thread *thread,
				  unsigned count)
{
	struct guest_memory *memory = &thread->process->memory;

	if (unlikely(thread->block->state != memory->state) &&
	    !guest_memory_prepare(memory, &thread->task, thread->block))
		guest->out_of_memory = true;
	if (unlikely(guest->log) &&
	    !execution_log_add(guest->log, &thread->task, thread->block, count, false))
		guest->out_of_memory = true;
	if (unlikely(thread->block->triggers) &&
	    guest_block_triggers(thread->block, count, guest->context.snapshots)) {
		thread->hit = thread->block;
		thread->hit_count = count;
	}
}

/* It follows the block, and any exception that ended that. */
static NOINLINE void take_snapshot(struct guest *guest, struct emulated_thread *thread)
{
	uint64_t time_ns = machine_take_snapshot(guest->machine);

	guest_block_list_hits(thread->hit, thread->hit_count, &thread->task, time_ns,
			      guest->context.snapshots);
	thread->hit = NULL;
}

static ALWAYS_INLINE void run_whole(struct guest *guest, struct emulated_thread *thread,
				    uint64_t next_address)
{
	account(guest, thread, thread->block->stretch.count);
	machine_execute(guest->machine, &thread->task, &thread->block->stretch, next_address);
}

static void run_part(struct guest *guest, struct emulated_thread *thread, unsigned count)
{
	if (!count)
		return;
	account(guest, thread, count);
	struct stretch part = stretch_start(&thread->block->stretch, count);

	machine_execute(guest->machine, &thread->task, &part, address_at(&part, count));
}

static enum etm_exception_type fault_type(uint32_t word)
{
	bool is_memory = (word & 0x0a000000) == 0x08000000;

	return is_memory ? ETM_EXCEPTION_DATA_FAULT : ETM_EXCEPTION_TRAP;
}

/* Of the exception that came before the instruction at @address had begun. */
static enum etm_exception_type fetch_type(const struct emulated_thread *thread, uint64_t address)
{
	if (address % 4)
		return ETM_EXCEPTION_ALIGNMENT;
	return guest_memory_is_executable(&thread->process->memory, address) ?
		       ETM_EXCEPTION_IRQ :
		       ETM_EXCEPTION_INSTRUCTION_FAULT;
}

/* Ends the block, which the thread left for @address; with @signalled, by way of a handler. */
static NOINLINE void leave_block(struct guest *guest, struct emulated_thread *thread,
				 uint64_t address, bool signalled)
{
	const struct stretch *stretch = &thread->block->stretch;
	enum etm_exception_type type = ETM_EXCEPTION_IRQ;
	unsigned at = thread->stopped_at;

	if (at == stretch->count - 1U && address == address_at(stretch, stretch->count))
		at = NOWHERE;
	if (at < stretch->count) {
		/* With no signal, QEMU is starting the instruction again, as it does some atomics.
		 */
		signalled |= address != address_at(stretch, at);
		type = fault_type(stretch->words[at]);
		run_part(guest, thread, at);
	} else if (stretch_can_lead_to(stretch, address)) {
		run_whole(guest, thread, address);
		type = fetch_type(thread, address);
	} else {
		/* Where the last instruction led is not known, so it is not reported. */
		signalled = true;
		run_part(guest, thread, stretch->count - 1);
	}
	if (signalled && at < stretch->count)
		machine_fault(guest->machine, &thread->task, type, address_at(stretch, at));
	else if (signalled)
		machine_exception(guest->machine, &thread->task, type);
	thread->block = NULL;
	thread->stopped_at = NOWHERE;
}

void thread_cut_short(struct guest *guest, struct emulated_thread *thread)
{
	const struct ring *ring = thread->ring;
	uint32_t risky = ring->risky;

	if (!thread->block)
		return;
	if (risky)
		thread->stopped_at = risky - 1;
	if (ring->is_fatal && (risky || ring->fatal_address != NO_FATAL_ADDRESS))
		leave_block(guest, thread, ring->fatal_address, true);
	else
		run_part(guest, thread, MIN(thread->stopped_at, thread->block->stretch.count - 1));
	thread->block = NULL;
	thread->stopped_at = NOWHERE;
	if (thread->hit)
		take_snapshot(guest, thread);
}

static void enter_kernel(struct guest *guest, struct emulated_thread *thread,
			 uint64_t syscall_number)
{
	if (thread->block)
		run_whole(guest, thread,
			  address_at(&thread->block->stretch, thread->block->stretch.count));
	thread->block = NULL;
	machine_exception(guest->machine, &thread->task, ETM_EXCEPTION_CALL);
	thread->last_call = (struct call_time){ ++guest->call_count, thread->task.time_ns };
	if (syscall_number != GUEST_NANOSLEEP && syscall_number != GUEST_CLOCK_NANOSLEEP)
		thread->waking_call = thread->last_call;
	thread->has_raised = syscall_number == GUEST_TKILL || syscall_number == GUEST_TGKILL;
	switch (syscall_number) {
	case GUEST_EXIT_GROUP:
		thread->process->is_leaving = true;
		break;
	case GUEST_EXIT:
		thread->exited = true;
		break;
	case GUEST_NANOSLEEP:
	case GUEST_CLOCK_NANOSLEEP:
	case GUEST_SCHED_YIELD:
	case GUEST_WAIT4:
	case GUEST_WAITID:
		machine_deschedule(guest->machine, &thread->task);
		break;
	default:
		break;
	}
}

/*
 * The host's time says how long a sleep, or a wait for the outside, took. A wait for another
 * thread is as long as that thread's modelled work, which emulation makes slower.
 */
void thread_wake(struct guest *guest, struct emulated_thread *thread, uint64_t wait_ns,
		 bool timed_out)
{
	uint64_t since = thread->last_call.serial;
	uint64_t woken_ns = guest->last_exit.serial > since ? guest->last_exit.time_ns : 0;

	vec_for_each(other, &guest->threads) {
		if ((*other)->waking_call.serial > since)
			woken_ns = MAX(woken_ns, (*other)->waking_call.time_ns);
	}
	machine_wake(guest->machine, &thread->task,
		     woken_ns && !timed_out ? woken_ns : thread->last_call.time_ns + wait_ns);
}

static void take_access(struct guest *guest, struct emulated_thread *thread, uint64_t value)
{
	unsigned index = bit_field(value, ACCESS_STORE_SHIFT - 1, ACCESS_INDEX_SHIFT);

	if (!thread->block || index >= thread->block->stretch.count)
		return;
	machine_access(guest->machine, &thread->task,
		       &(struct data_access){ .ip = address_at(&thread->block->stretch, index),
					      .address = value & ((1ULL << ACCESS_INDEX_SHIFT) - 1),
					      .word = thread->block->words[index],
					      .is_store = value >> ACCESS_STORE_SHIFT });
}

/* False if the note must wait for the queue. */
static NOINLINE bool take_note(struct guest *guest, struct emulated_thread *thread,
			       uint32_t position)
{
	const uint32_t *words = thread->ring->words;
	uint64_t value = (uint64_t)words[(position + 2) % RING_WORDS] << 32 |
			 words[(position + 1) % RING_WORDS];

	switch (words[position % RING_WORDS]) {
	case WORD_QUEUE:
		return (int32_t)((uint32_t)value - guest->applied) <= 0;
	case WORD_STOPPED:
		thread->stopped_at = thread->block ? value : NOWHERE;
		break;
	case WORD_ACCESS:
		take_access(guest, thread, value);
		break;
	case WORD_SIGNAL:
		if (thread->block)
			leave_block(guest, thread, value, true);
		break;
	default:
		enter_kernel(guest, thread, value);
	}
	return true;
}

static ALWAYS_INLINE void begin_block(struct guest *guest, struct emulated_thread *thread,
				      struct guest_block *block)
{
	uint64_t address = block->stretch.address;

	if (likely(thread->block)) {
		if (likely(thread->stopped_at == NOWHERE &&
			   stretch_can_lead_to(&thread->block->stretch, address)))
			run_whole(guest, thread, address);
		else
			leave_block(guest, thread, address, false);
	}
	thread->block = block;
}

void thread_read(struct guest *guest, struct emulated_thread *thread)
{
	struct ring *ring = thread->ring;
	uint32_t start = ring->cursor.read, position = start;
	uint32_t end = ring->cursor.written;

	while ((int32_t)(end - position) > 0) {
		uint32_t word = ring->words[position % RING_WORDS];

		if (likely(word < guest->blocks.count && guest->blocks.items[word])) {
			begin_block(guest, thread, guest->blocks.items[word]);
			position++;
		} else if (word < WORD_FIRST_NOTE) {
			position++;
		} else if (take_note(guest, thread, position)) {
			position += NOTE_WORDS;
		} else {
			break;
		}
		if (unlikely(thread->hit))
			take_snapshot(guest, thread);
	}
	if (position != start)
		cursor_advance(&ring->cursor, position);
}
