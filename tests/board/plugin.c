/*
 * The test board: a plugin that gives QEMU's "virt" machine the devices that Linux's CoreSight and
 * SPE drivers expect. This file follows each CPU from block to block, on that CPU's own thread.
 *
 * Arguments: sink=etr or sink=trbe, and log=FILE.
 */
#include <unistd.h>

#include "emulate/exception.h"
#include "emulate/plugin/link.h"
#include "emulate/plugin/qemu_api.h"
#include "log.h"
#include "qemu.h"
#include "spe.h"
#include "trace_unit.h"

#define ELR_EL1 SYSREG(3, 0, 4, 0, 1)
#define ESR_EL1 SYSREG(3, 0, 5, 2, 0)
#define VBAR_EL1 SYSREG(3, 0, 12, 0, 0)
#define CONTEXTIDR_EL1 SYSREG(3, 0, 13, 0, 1)
#define SYSCALL_EXECVE 221
#define A64_YIELD 0xd503203f
#define A64_WFE 0xd503205f
#define SPINS_BEFORE_SLEEP 512
#define SLEEP_MICROSECONDS 200

struct block {
	struct stretch stretch;
	/* With CPUs in parallel, QEMU does not end a block at WFE, which is a waypoint in ETE. */
	bool has_inner_waypoint;
	uint32_t words[];
};

struct cpu {
	unsigned number, spins;
	/* The block that has begun, or NULL. */
	const struct block *block;
	struct etm_context context;
	/* Those of @page, unless they are NULL. */
	struct log_counts *counts;
	uint64_t page;
	const uint64_t *elr, *esr, *vbar, *contextidr;
} __attribute__((aligned(128)));

int qemu_plugin_version = 1;

static struct cpu cpus[BOARD_CPUS_MAX];
static bool has_trbe;

static struct log_counts *counts_at(struct cpu *cpu, uint64_t address)
{
	uint64_t page = cpu->context.exception_level ? LOG_KERNEL_PAGE : address & LOG_PAGE_MASK;

	if (unlikely(!cpu->counts || page != cpu->page)) {
		cpu->counts = log_counts_of(cpu->number, cpu->context.id, page);
		cpu->page = page;
	}
	return cpu->counts;
}

static void enter(struct cpu *cpu, uint64_t address, unsigned level)
{
	cpu->context = (struct etm_context){ (uint32_t)*cpu->contextidr, level };
	cpu->counts = NULL;
	trace_unit_enter(cpu->number, address, cpu->context);
}

static void execute(struct cpu *cpu, const struct stretch *stretch, uint64_t next_address)
{
	struct log_counts *counts = counts_at(cpu, stretch->address);

	counts->ran += stretch->count;
	counts->traced += trace_unit_execute(cpu->number, stretch, next_address, cpu->context);
	if (has_trbe)
		spe_execute(cpu->number, stretch, next_address, cpu->context);
	if (unlikely(stretch->last.flags & INSN_EXCEPTION_RETURN))
		enter(cpu, next_address, next_address >> 63);
	else if (unlikely(stretch->last.kind == INSN_BARRIER) &&
		 (uint32_t)*cpu->contextidr != cpu->context.id)
		enter(cpu, next_address, cpu->context.exception_level);
}

static struct insn classify(const uint32_t *word)
{
	struct insn insn;

	isa_decode(ISA_A64, has_trbe ? WAYPOINT_WFX : 0, (const uint8_t *)word, sizeof(*word), 0,
		   &insn);
	return insn;
}

/* The first @count instructions of the block, in as many stretches as they have waypoints. */
static NOINLINE void execute_part(struct cpu *cpu, unsigned count, uint64_t next_address)
{
	const struct stretch *whole = &cpu->block->stretch;

	for (unsigned first = 0, end = 1; end <= count; end++) {
		struct insn last = classify(&whole->words[end - 1]);

		if (end < count && last.kind != INSN_BARRIER)
			continue;
		struct stretch part = stretch_of(whole->address + 4ULL * first,
						 whole->words + first, end - first);

		part.last = last;
		execute(cpu, &part, end < count ? whole->address + 4ULL * end : next_address);
		first = end;
	}
}

/* Ends the block before the instruction at @address. False if that is not in it. */
static bool stop_at(struct cpu *cpu, uint64_t address)
{
	uint64_t count = (address - cpu->block->stretch.address) / 4;

	if (count >= cpu->block->stretch.count)
		return false;
	execute_part(cpu, count, address);
	return true;
}

/* Ends the block, which the CPU left for @address. QEMU may give one up, to start it again. */
static ALWAYS_INLINE void leave_for(struct cpu *cpu, uint64_t address)
{
	const struct block *block = cpu->block;

	if (unlikely(!stretch_can_lead_to(&block->stretch, address))) {
		if (!stop_at(cpu, address))
			trace_unit_jump(cpu->number);
	} else if (unlikely(block->has_inner_waypoint)) {
		execute_part(cpu, block->stretch.count, address);
	} else {
		execute(cpu, &block->stretch, address);
	}
}

static void on_block(unsigned number, void *data)
{
	struct cpu *cpu = &cpus[number];
	const struct block *block = data;

	if (likely(cpu->block))
		leave_for(cpu, block->stretch.address);
	cpu->block = block;
}

/* On a busy host, the CPU that a spinning one waits for may need its core. */
static void on_spin(unsigned number, UNUSED void *data)
{
	if (++cpus[number].spins % SPINS_BEFORE_SLEEP == 0)
		usleep(SLEEP_MICROSECONDS);
}

static void take_exception(struct cpu *cpu, uint64_t vector)
{
	enum etm_exception_type type = exception_type_of(vector, (uint32_t)*cpu->esr);
	uint64_t return_address = *cpu->elr;

	if (!exception_is_by_instruction(type) || !stop_at(cpu, return_address))
		leave_for(cpu, return_address);
	unsigned traced = trace_unit_exception(cpu->number, type, return_address, cpu->context);

	counts_at(cpu, cpu->block->stretch.address)->traced += traced;
	if (type == ETM_EXCEPTION_CALL && machine_x(cpu->number, 8) == SYSCALL_EXECVE)
		log_note_exec(cpu->number, cpu->context.id);
	enter(cpu, vector, 1);
	cpu->block = NULL;
}

/* For each of the kernel's blocks that is aligned as a vector is. */
static void on_possible_vector(unsigned number, void *data)
{
	struct cpu *cpu = &cpus[number];
	const struct block *block = data;

	if (cpu->block && block->stretch.address - *cpu->vbar < VECTOR_TABLE_BYTES)
		take_exception(cpu, block->stretch.address);
	on_block(number, data);
}

static void on_access(unsigned number, uint32_t info, uint64_t address, void *data)
{
	spe_access(number, (uintptr_t)data, address, qemu_plugin_mem_is_store(info));
}

static void on_translation(UNUSED uint64_t plugin, struct qemu_block *translated)
{
	size_t count = qemu_plugin_tb_n_insns(translated);
	uint64_t address = qemu_plugin_tb_vaddr(translated);
	const void *bytes =
		count ? qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translated, 0)) : NULL;
	bool is_kernel = address >> 63;

	if (!bytes || address % 4 || address % LINK_PAGE_BYTES + 4 * count > LINK_PAGE_BYTES)
		return;
	struct block *block = board_allocate(sizeof(*block) + count * sizeof(*block->words));

	memcpy(block->words, bytes, count * sizeof(*block->words));
	block->stretch = stretch_of(address, block->words, count);
	block->stretch.last = classify(&block->words[count - 1]);
	for (size_t i = 0; i < count; i++) {
		void *ip = (void *)(address + 4 * i); /* NOLINT(performance-no-int-to-ptr) */

		if (i + 1 < count && !a64_is_surely_plain(block->words[i]))
			block->has_inner_waypoint |=
				classify(&block->words[i]).kind == INSN_BARRIER;
		if (block->words[i] == A64_WFE || block->words[i] == A64_YIELD)
			qemu_plugin_register_vcpu_tb_exec_cb(translated, on_spin, QEMU_NO_REGISTERS,
							     NULL);
		if (spe_needs_accesses(is_kernel) && (block->words[i] & 0x0a000000) == 0x08000000)
			qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(translated, i),
							 on_access, QEMU_NO_REGISTERS,
							 QEMU_LOADS_AND_STORES, ip);
	}
	qemu_plugin_register_vcpu_tb_exec_cb(
		translated,
		is_kernel && address % VECTOR_BYTES == 0 ? on_possible_vector : on_block,
		QEMU_NO_REGISTERS, block);
}

static void add_devices(unsigned cpu_count)
{
	for (unsigned number = 0; number < cpu_count; number++) {
		cpus[number] = (struct cpu){
			.number = number,
			.context.exception_level = 1,
			.elr = machine_sysreg(number, ELR_EL1),
			.esr = machine_sysreg(number, ESR_EL1),
			.vbar = machine_sysreg(number, VBAR_EL1),
			.contextidr = machine_sysreg(number, CONTEXTIDR_EL1),
		};
	}
	log_add_marker();
	trace_units_add(cpu_count, has_trbe);
	if (has_trbe)
		spe_add(cpu_count);
}

int qemu_plugin_install(uint64_t plugin, UNUSED const void *info, int argc, char **argv)
{
	if (argc != 2 || strncmp(argv[1], "log=", 4) != 0)
		board_fail("the plugin's arguments are sink=etr|trbe,log=FILE");
	has_trbe = !strcmp(argv[0], "sink=trbe");
	log_open(argv[1] + 4);
	machine_when_ready(add_devices);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	return 0;
}
