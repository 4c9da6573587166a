/*
 * The plugin that runs inside qemu-system-aarch64. It reports what happens and judges nothing.
 *
 * The plugin interface of QEMU 7.2 gives neither registers nor memory. A QEMU built with
 * modules, as Debian's is, exports the functions that its debugger stub uses for both.
 * They are right only between blocks, which is where all callbacks here run.
 */
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulate/plugin/clocks.h"
#include "emulate/plugin/cycles.h"
#include "emulate/plugin/link.h"
#include "emulate/plugin/qemu_api.h"
#include "emulate/plugin/sampling.h"

#define BUFFER_WORDS (1U << 15)
#define REGISTER_SYSCALL 8
#define REGISTER_PSTATE 33
#define PSTATE_IRQ_MASK 0x80
#define SVC_0 0xd4000001
#define SVC_0_SYNDROME 0x56000000
#define VECTOR_SYNC_FROM_USER (8 * VECTOR_BYTES)
#define SYSCALL_WRITE 64

void qemu_plugin_reset(uint64_t plugin, void (*done)(uint64_t plugin));
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*callback)(uint64_t plugin, void *data),
				    void *data);
__attribute__((weak)) void *qemu_get_cpu(int index);
__attribute__((weak)) int aarch64_cpu_gdb_read_register(void *cpu, struct glib_array *to,
							int number);
__attribute__((weak)) int cpu_memory_rw_debug(void *cpu, uint64_t address, void *bytes,
					      size_t size_bytes, bool writes);

int qemu_plugin_version = 1;

static uint64_t plugin_id;
static bool reports_blocks, reports_masks;
static uint32_t buffer[BUFFER_WORDS], buffer_count, block_count;
static unsigned current_cpu;
/* The data of the last call of on_block(). */
static void *last_block;
/* The instruction that last touched memory in that block, or NULL. */
static void *last_accessor;
static uint64_t sample_period, sample_count, accesses_to_skip;
static void *cpus[LINK_CPUS];
static struct glib_array *register_bytes;
static uint64_t watches[LINK_WATCHES_MAX];
static unsigned watch_count;
static uint8_t pages[LINK_PAGE_SLOTS][LINK_PAGE_BYTES];
/* Where the last system call would return to, until @fields is known. */
static uint64_t svc_return;
/* Where a CPU object holds ELR_EL1, ESR_EL1 and VBAR_EL1, in 64-bit words; 0 until found. */
static struct {
	size_t elr, esr, vbar;
} fields;

/* Without the recorder, the guest has no purpose. */
static void send_all(const void *bytes, size_t size_bytes)
{
	while (size_bytes) {
		ssize_t sent = send(LINK_FD, bytes, size_bytes, MSG_NOSIGNAL);

		if (sent < 0 && errno == EINTR)
			continue;
		if (sent < 0)
			_exit(1);
		bytes = (const uint8_t *)bytes + sent;
		size_bytes -= sent;
	}
}

static void flush(void)
{
	send_all(buffer, buffer_count * sizeof(*buffer));
	buffer_count = 0;
}

static void put_note(struct link_note note, const void *payload)
{
	size_t words = (sizeof(note) + note.payload_bytes + 3) / 4;

	if (buffer_count + words >= BUFFER_WORDS)
		flush();
	memcpy(buffer + buffer_count, &note, sizeof(note));
	if (note.payload_bytes)
		memcpy(buffer + buffer_count + sizeof(note) / 4, payload, note.payload_bytes);
	buffer_count += words;
}

static void *cpu_object(unsigned cpu)
{
	if (!cpus[cpu])
		cpus[cpu] = qemu_get_cpu((int)cpu);
	return cpus[cpu];
}

static uint64_t read_register(unsigned cpu, int number)
{
	register_bytes->count = 0;
	return aarch64_cpu_gdb_read_register(cpu_object(cpu), register_bytes, number) == 8 ?
		       load_u64(register_bytes->items) :
		       load_u32(register_bytes->items);
}

static bool read_memory(unsigned cpu, uint64_t address, void *to, size_t size_bytes)
{
	return !cpu_memory_rw_debug(cpu_object(cpu), address, to, size_bytes, false);
}

static void enter_cpu(unsigned cpu)
{
	if (likely(cpu == current_cpu))
		return;
	current_cpu = cpu;
	put_note((struct link_note){ .kind = NOTE_CPU, .cpu = cpu }, NULL);
}

static ALWAYS_INLINE void pass_time(unsigned cpu, uint32_t cycles)
{
	uint64_t resumed_ns = clocks_run(cpu, cycles);

	if (unlikely(resumed_ns))
		put_note((struct link_note){ .kind = NOTE_TIME, .count = resumed_ns }, NULL);
}

static void send_memory(const struct link_request *request)
{
	static uint8_t bytes[LINK_PAYLOAD_MAX_BYTES];
	bool readable = request->size_bytes <= sizeof(bytes) &&
			read_memory(current_cpu, request->address, bytes, request->size_bytes);

	put_note((struct link_note){ .kind = NOTE_MEMORY,
				     .payload_bytes = readable ? request->size_bytes : 0 },
		 bytes);
}

static void register_callbacks(uint64_t plugin);

static void begin_reporting(uint64_t plugin)
{
	if (!clocks_start()) {
		(void)fputs("sightline: this QEMU's clock cannot be replaced\n", stderr);
		_exit(1);
	}
	reports_blocks = true;
	register_callbacks(plugin);
}

static void stop(struct link_note note, const void *payload)
{
	struct link_request request;

	put_note(note, payload);
	for (;;) {
		flush();
		ssize_t got = recv(LINK_FD, &request, sizeof(request), MSG_WAITALL);

		if (got < 0 && errno == EINTR)
			continue;
		if (got != sizeof(request))
			_exit(1);
		if (request.kind == REQUEST_RESUME)
			return;
		if (request.kind == REQUEST_MEMORY) {
			send_memory(&request);
		} else if (request.kind == REQUEST_ACCESSES) {
			sample_period = request.address;
		} else if (request.kind != REQUEST_WATCH) {
			reports_masks = request.kind == REQUEST_BLOCKS_WITH_MASKS;
			/* It throws away every block translated so far. */
			qemu_plugin_reset(plugin_id, begin_reporting);
		} else if (watch_count < LINK_WATCHES_MAX) {
			watches[watch_count++] = request.address;
		}
	}
}

/* @data is the block's word, under its cycles. */
static void on_block(unsigned cpu, void *data)
{
	uint32_t word = (uint32_t)(uintptr_t)data;

	last_block = data;
	last_accessor = NULL;
	enter_cpu(cpu);
	pass_time(cpu, (uintptr_t)data >> 32);
	if (unlikely(reports_masks) && read_register(cpu, REGISTER_PSTATE) & PSTATE_IRQ_MASK)
		word++;
	buffer[buffer_count++] = word;
	if (unlikely(buffer_count == BUFFER_WORDS))
		flush();
}

/*
 * While it counts instructions, QEMU gives up a block where that touches a device, and runs
 * that instruction as a block of its own, for which it reports nothing but the access.
 */
static void on_lone_access(unsigned cpu, UNUSED uint32_t info, UNUSED uint64_t address, void *data)
{
	if (data == last_block)
		return;
	enter_cpu(cpu);
	put_note((struct link_note){ .kind = NOTE_RESTART, .count = (uint32_t)(uintptr_t)data / 2 },
		 NULL);
	on_block(cpu, data);
}

/* QEMU reports a pair or a vector in parts. The first part stands for the instruction. */
static void on_access(UNUSED unsigned cpu, uint32_t info, uint64_t address, void *data)
{
	if (data == last_accessor)
		return;
	last_accessor = data;
	if (accesses_to_skip) {
		accesses_to_skip--;
		return;
	}
	accesses_to_skip = sampling_skip(sample_count++, sample_period);
	put_note((struct link_note){ .kind = NOTE_ACCESS,
				     .address = address,
				     .count = (uintptr_t)data,
				     .slot = qemu_plugin_mem_is_store(info) },
		 NULL);
}

static void on_watched(unsigned cpu, void *data)
{
	uint64_t arguments[LINK_ARGUMENTS];

	for (int i = 0; i < LINK_ARGUMENTS; i++)
		arguments[i] = read_register(cpu, i);
	stop((struct link_note){ .kind = NOTE_WATCHED,
				 .address = (uintptr_t)data,
				 .payload_bytes = sizeof(arguments) },
	     arguments);
}

static void on_svc(UNUSED unsigned cpu, void *data)
{
	svc_return = (uintptr_t)data;
}

/* The first word of a CPU object that holds @value, or 0; with @alone, it must be the only one. */
static size_t find_field(void *object, uint64_t value, bool alone)
{
	const uint64_t *words = object;
	size_t found = 0;

	for (size_t i = malloc_usable_size(object) / sizeof(*words) - 1; i > 0; i--) {
		if (words[i] != value)
			continue;
		if (found && alone)
			return 0;
		found = i;
	}
	return found;
}

/* On entering a system call, all three registers have values that are known. */
static bool find_fields(unsigned cpu, uint64_t vector)
{
	if (!svc_return || vector % VECTOR_TABLE_BYTES != VECTOR_SYNC_FROM_USER)
		return false;
	fields.esr = find_field(cpu_object(cpu), SVC_0_SYNDROME, false);
	fields.vbar = find_field(cpu_object(cpu), vector - VECTOR_SYNC_FROM_USER, true);
	if (fields.esr && fields.vbar)
		fields.elr = find_field(cpu_object(cpu), svc_return, true);
	svc_return = 0;
	return fields.elr;
}

static void report_write(unsigned cpu)
{
	struct link_note note = { .kind = NOTE_WRITE,
				  .address = read_register(cpu, 1),
				  .count = read_register(cpu, 2) };
	char start[sizeof(LINK_MARK) - 1];

	if (!reports_blocks || (read_memory(cpu, note.address, start, sizeof(start)) &&
				!memcmp(start, LINK_MARK, sizeof(start))))
		stop(note, NULL);
}

/* For every block that is aligned as a vector is. */
static void on_possible_vector(unsigned cpu, void *data)
{
	uint64_t address = (uintptr_t)data;
	const uint64_t *state = cpu_object(cpu);

	if ((!fields.elr && !find_fields(cpu, address)) ||
	    address - state[fields.vbar] >= VECTOR_TABLE_BYTES)
		return;
	struct link_note note = { .kind = NOTE_EXCEPTION,
				  .address = state[fields.elr],
				  .vector = address,
				  .syndrome = (uint32_t)state[fields.esr] };

	enter_cpu(cpu);
	if (reports_blocks) {
		pass_time(cpu, 0);
		put_note(note, NULL);
	}
	if (address % VECTOR_TABLE_BYTES == VECTOR_SYNC_FROM_USER &&
	    SYNDROME_CLASS(note.syndrome) == CLASS_SVC &&
	    read_register(cpu, REGISTER_SYSCALL) == SYSCALL_WRITE &&
	    read_register(cpu, 0) == STDOUT_FILENO)
		report_write(cpu);
}

static void call_at(struct qemu_block *block, qemu_executed_fn *callback, uint64_t data)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	qemu_plugin_register_vcpu_tb_exec_cb(block, callback, QEMU_NO_REGISTERS, (void *)data);
}

static void send_block(uint64_t address, const uint8_t *bytes, size_t count)
{
	const uint8_t *page = bytes - address % LINK_PAGE_BYTES;
	uint32_t slot = (uintptr_t)page / LINK_PAGE_BYTES % LINK_PAGE_SLOTS;

	if (memcmp(pages[slot], page, LINK_PAGE_BYTES) != 0) {
		memcpy(pages[slot], page, LINK_PAGE_BYTES);
		put_note((struct link_note){ .kind = NOTE_PAGE,
					     .slot = slot,
					     .payload_bytes = LINK_PAGE_BYTES },
			 page);
	}
	put_note(
		(struct link_note){
			.kind = NOTE_BLOCK, .address = address, .count = count, .slot = slot },
		NULL);
}

static bool is_load_or_store(uint32_t word)
{
	return (word & 0x0a000000) == 0x08000000;
}

static void call_at_access(struct qemu_block *block, size_t index, qemu_accessed_fn *callback,
			   uint64_t data)
{
	qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, index), callback,
					 QEMU_NO_REGISTERS, QEMU_LOADS_AND_STORES,
					 (void *)data); /* NOLINT(performance-no-int-to-ptr) */
}

/* A block's callbacks run in the order in which they are registered. */
static void on_translation(UNUSED uint64_t plugin, struct qemu_block *block)
{
	size_t count = qemu_plugin_tb_n_insns(block);
	uint64_t address = qemu_plugin_tb_vaddr(block);
	const uint8_t *bytes =
		count ? qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0)) : NULL;
	bool is_kernel = address >> 63;

	if (!bytes || address % 4 || address % LINK_PAGE_BYTES + 4 * count > LINK_PAGE_BYTES)
		return;
	if (is_kernel && address % VECTOR_BYTES == 0)
		call_at(block, on_possible_vector, address);
	if (!fields.elr && !is_kernel && load_u32(bytes + 4 * (count - 1)) == SVC_0)
		call_at(block, on_svc, address + 4 * count);
	if (!reports_blocks)
		return;
	send_block(address, bytes, count);
	uintptr_t word = 2ULL * block_count++;

	for (size_t i = 0; i < count; i++)
		word += (uintptr_t)model_cycles(load_u32(bytes + 4 * i)) << 32;
	call_at(block, on_block, word);
	if (count == 1 && is_load_or_store(load_u32(bytes)))
		call_at_access(block, 0, on_lone_access, word);
	for (size_t i = 0; sample_period && i < count; i++) {
		if (is_load_or_store(load_u32(bytes + 4 * i)))
			call_at_access(block, i, on_access, address + 4 * i);
	}
	for (unsigned i = 0; i < watch_count; i++) {
		if (watches[i] == address)
			call_at(block, on_watched, address);
	}
}

static void on_end(UNUSED uint64_t plugin, UNUSED void *data)
{
	flush();
}

static void register_callbacks(uint64_t plugin)
{
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_atexit_cb(plugin, on_end, NULL);
}

int qemu_plugin_install(uint64_t plugin, UNUSED const void *info, UNUSED int argc,
			UNUSED char **argv)
{
	if (!clocks_are_possible() || !aarch64_cpu_gdb_read_register || !cpu_memory_rw_debug) {
		(void)fputs(
			"sightline: this QEMU hides its registers from plugins; use Debian's qemu-system-arm, or one configured with --enable-modules\n",
			stderr);
		return 1;
	}
	plugin_id = plugin;
	register_bytes = g_byte_array_sized_new(sizeof(uint64_t));
	register_callbacks(plugin);
	return 0;
}
