/* The callbacks. */
#include "emulate/plugin/plugin.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "emulate/plugin/qemu_api.h"

#define CHANNEL_OPTION "channel="
#define ERRNO_MAX 4095
#define THREAD_PATIENCE_SECONDS 10

int qemu_plugin_version;

static bool program_announced;
static _Atomic int32_t last_cloner;
static sem_t threads_begun;

/* QEMU reads the version after loading us. Up to 8.2 it refuses 2, and from 9.0 it refuses 1. */
__attribute__((constructor)) static void choose_version(void)
{
	qemu_plugin_version = qemu_plugin_read_register ? 2 : 1;
}

static void *as_data(uint64_t value)
{
	return (void *)(uintptr_t)value; /* NOLINT(performance-no-int-to-ptr) */
}

static void begin_if_new(void)
{
	if (self.ring)
		return;
	thread_begin((struct message){ .kind = MESSAGE_THREAD, .other = last_cloner }, NULL);
	sem_post(&threads_begun);
}

/*
 * A thread's clock starts from its creator's. If that had run on, the host's scheduling would
 * decide which accesses are close in time.
 */
static void wait_for_thread(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += THREAD_PATIENCE_SECONDS;
	(void)TEMP_FAILURE_RETRY(sem_timedwait(&threads_begun, &deadline));
}

/* Notes all that must precede the thread's next word. */
static void catch_up(void)
{
	begin_if_new();
	ring_make_room();
	uint32_t length = channel->queue_cursor.written;

	if (length != self.queue_seen)
		ring_note(WORD_QUEUE, length);
	self.queue_seen = length;
}

static NOINLINE void on_unusual_block(uint32_t number, uint32_t address_low)
{
	uint64_t return_address;

	catch_up();
	bool signalled = handler_hints[handler_hint(address_low)] &&
			 signals_entered_handler(address_low, &return_address);

	if (self.ring->risky)
		ring_note(WORD_STOPPED, self.ring->risky - 1);
	self.ring->risky = 0;
	if (signalled)
		ring_note(WORD_SIGNAL, return_address);
	ring_put(number);
}

/* @data is the block's number, under the low half of its address. */
static void on_block(UNUSED unsigned vcpu, void *data)
{
	uint32_t number = (uint32_t)(uintptr_t)data, address_low = (uintptr_t)data >> 32;
	struct ring *ring = self.ring;

	if (likely(ring)) {
		uint32_t written =
			atomic_load_explicit(&ring->cursor.written, memory_order_relaxed);

		if (likely((int32_t)(self.room_until - written) > 0 && !ring->risky &&
			   self.queue_seen == channel->queue_cursor.written &&
			   !handler_hints[handler_hint(address_low)])) {
			ring->words[written % RING_WORDS] = number;
			atomic_store_explicit(&ring->cursor.written, written + 1,
					      memory_order_release);
			return;
		}
	}
	on_unusual_block(number, address_low);
}

static void on_risk_change(UNUSED unsigned vcpu, void *data)
{
	atomic_store_explicit(&self.ring->risky, (uint32_t)(uintptr_t)data, memory_order_relaxed);
}

/* QEMU reports a pair or a vector in parts. The first part stands for the instruction. */
static void on_access(UNUSED unsigned vcpu, uint32_t info, uint64_t address, void *data)
{
	uint64_t index = (uintptr_t)data;

	if (!self.ring ||
	    (index == self.access_index && self.ring->cursor.written == self.access_written))
		return;
	ring_make_room();
	ring_note(WORD_ACCESS,
		  (address & ((1ULL << ACCESS_INDEX_SHIFT) - 1)) | index << ACCESS_INDEX_SHIFT |
			  (uint64_t)qemu_plugin_mem_is_store(info) << ACCESS_STORE_SHIFT);
	self.access_index = (uint32_t)index;
	self.access_written = self.ring->cursor.written;
}

static bool may_fault(uint32_t word, bool is_last)
{
	bool is_branch_or_system = (word & 0x1c000000) == 0x14000000;
	bool is_system = (word & 0xfe000000) == 0xd4000000;
	bool is_svc = (word & 0xffe0001f) == 0xd4000001;
	bool is_hint_or_barrier = (word & 0xffffe01f) == 0xd503201f;
	bool is_memory = (word & 0x0a000000) == 0x08000000;
	bool is_sve_or_sme = (word & 0x18000000) == 0;

	if (is_branch_or_system)
		return is_system && !is_svc && !is_hint_or_barrier;
	/* An undefined instruction ends its block. */
	return is_memory || is_sve_or_sme || is_last;
}

/* Keeps the ring's @risky up to date, so that a fault's place is known even if it kills. */
static void watch_for_faults(struct qemu_block *block, const uint32_t *words, size_t count)
{
	size_t safe_from = 0;

	for (size_t i = 0; i < count; i++) {
		if (!may_fault(words[i], i == count - 1))
			continue;
		qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(block, i),
						       on_risk_change, QEMU_NO_REGISTERS,
						       as_data(i + 1));
		if (channel->wants_accesses)
			qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i),
							 on_access, QEMU_NO_REGISTERS,
							 QEMU_LOADS_AND_STORES, as_data(i));
		safe_from = i + 1;
	}
	if (safe_from && safe_from < count)
		qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(block, safe_from),
						       on_risk_change, QEMU_NO_REGISTERS, NULL);
}

static void announce_program(uint64_t entry_address)
{
	const char *path = qemu_plugin_path_to_binary();
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

	thread_begin((struct message){ .kind = MESSAGE_EXEC,
				       .payload_bytes = strnlen(name, COMM_BYTES - 1) },
		     name);
	mappings_send_initial(entry_address);
	program_announced = true;
}

static void on_translation(UNUSED uint64_t plugin, struct qemu_block *block)
{
	size_t count = qemu_plugin_tb_n_insns(block);
	const uint32_t *words =
		count ? qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0)) : NULL;
	struct message message = {
		.kind = MESSAGE_BLOCK,
		.address = qemu_plugin_tb_vaddr(block),
		.payload_bytes = count * sizeof(*words),
	};

	/* A misaligned address executes nothing: it faults. */
	if (!words || message.address % sizeof(*words))
		return;
	if (!program_announced) {
		guest_base = (uintptr_t)words - message.address;
		announce_program(message.address);
	}
	begin_if_new();
	message.serial = channel->block_count++;
	mappings_send_page(message.address);
	send_message(message, words);
	qemu_plugin_register_vcpu_tb_exec_cb(block, on_block,
					     qemu_plugin_read_register ? QEMU_READS_REGISTERS :
									 QEMU_NO_REGISTERS,
					     as_data(message.address << 32 | message.serial));
	watch_for_faults(block, words, count);
}

static void on_syscall(UNUSED uint64_t plugin, UNUSED unsigned vcpu, int64_t number, uint64_t a0,
		       uint64_t a1, uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5,
		       UNUSED uint64_t a6, UNUSED uint64_t a7)
{
	const uint64_t args[] = { a0, a1, a2, a3, a4, a5 };

	memcpy(self.args, args, sizeof(args));
	registers_find(number);
	catch_up();
	ring_note(WORD_SYSCALL, number);
	waits_begin(number);
	switch (number) {
	case GUEST_SIGACTION:
		signals_note_action(a0, a1);
		break;
	case GUEST_SIGRETURN:
	case GUEST_SIGPROCMASK:
		/* The handler is left, by returning or by siglongjmp(). */
		self.frame = 0;
		break;
	case GUEST_CLONE:
		last_cloner = self.tid;
		break;
	case GUEST_EXECVE:
		exec_under_emulator();
		break;
	case GUEST_EXIT:
		/* The recorder frees the ring. Should QEMU restart the call, this is a new thread.
		 */
		self.ring = NULL;
		break;
	default:
		break;
	}
}

/* Parent and child both report it, so that it precedes whatever either does next. */
static void after_fork(int32_t child)
{
	send_message((struct message){ .kind = MESSAGE_FORK,
				       .other = child ? child : getpid(),
				       .serial = ++self.fork_count },
		     NULL);
	if (child)
		return;
	self.fork_count = 0;
	thread_begin((struct message){ .kind = MESSAGE_THREAD, .other = self.tid }, NULL);
}

static void send_name(void)
{
	const char *name = from_guest(self.args[1]);

	send_message((struct message){ .kind = MESSAGE_COMM,
				       .payload_bytes = strnlen(name, COMM_BYTES - 1) },
		     name);
}

static void on_return(UNUSED uint64_t plugin, UNUSED unsigned vcpu, int64_t number, int64_t result)
{
	waits_end(number, result);
	if (result < 0 && result >= -ERRNO_MAX)
		return;
	/* QEMU turns vfork into fork. */
	if (number == GUEST_CLONE && (!(self.args[0] & CLONE_VM) || (self.args[0] & CLONE_VFORK)))
		after_fork((int32_t)result);
	else if (number == GUEST_CLONE && channel->wants_accesses)
		wait_for_thread();
	else if (number == GUEST_PRCTL && self.args[0] == PR_SET_NAME)
		send_name();
	else
		mappings_send_change(number, result);
}

int qemu_plugin_install(uint64_t plugin, UNUSED const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], CHANNEL_OPTION, strlen(CHANNEL_OPTION)) != 0 ||
	    !channel_attach(argv[0] + strlen(CHANNEL_OPTION)) || !death_watch(plugin))
		return 1;
	sem_init(&threads_begun, 0, 0);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_vcpu_syscall_cb(plugin, on_syscall);
	qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_return);
	return 0;
}
