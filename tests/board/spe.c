#include "spe.h"

#include <stdatomic.h>

#include "base/map.h"
#include "cpu_buffer.h"
#include "decode/spe/packet.h"
#include "emulate/spe_encoder.h"
#include "qemu.h"

#define PMSCR_EL1 SYSREG(3, 0, 9, 9, 0)
#define PMBLIMITR_EL1 SYSREG(3, 0, 9, 10, 0)
/* ID_AA64DFR0_EL1's PMSVer. */
#define SPE_FEATURE (1ULL << 32)
#define RECORD_BYTES 64
/* No block of QEMU's is longer. */
#define BLOCK_MAX_INSTRUCTIONS 512

/* The op2 of each register. */
enum {
	PMSCR = 0,
	PMSICR = 2,
	PMSIRR = 3,
	PMSFCR = 4,
	PMSEVFR = 5,
	PMSLATFR = 6,
	PMSIDR = 7,
};

#define PMSCR_LEVELS 3
#define PMSCR_CONTEXT (1 << 3)
#define PMSCR_TIMESTAMPS (1 << 5)
#define PMSIRR_JITTER 1
#define PMSFCR_BY_EVENT (1 << 0)
#define PMSFCR_BY_TYPE (1 << 1)
#define PMSFCR_BY_LATENCY (1 << 2)
#define PMSFCR_BRANCHES (1 << 16)
#define PMSFCR_LOADS (1 << 17)
#define PMSFCR_STORES (1 << 18)

struct spe {
	uint64_t registers[8], draws;
	struct cpu_buffer buffer;
	/* The first access of each instruction of the running block, by its address. */
	struct data_access accesses[BLOCK_MAX_INSTRUCTIONS];
};

static struct spe spes[BOARD_CPUS_MAX];
static atomic_uint levels_ever_sampled;

static uint64_t read_register(unsigned cpu, unsigned sysreg)
{
	return sysreg < PMBLIMITR_EL1 ? spes[cpu].registers[sysreg - PMSCR_EL1] :
					cpu_buffer_read(&spes[cpu].buffer, sysreg - PMBLIMITR_EL1);
}

static void write_register(unsigned cpu, unsigned sysreg, uint64_t value)
{
	unsigned levels = sysreg == PMSCR_EL1 ? value & PMSCR_LEVELS : 0;

	if (sysreg < PMBLIMITR_EL1)
		spes[cpu].registers[sysreg - PMSCR_EL1] = value;
	else
		cpu_buffer_write(&spes[cpu].buffer, sysreg - PMBLIMITR_EL1, value);
	if (levels & ~atomic_fetch_or(&levels_ever_sampled, levels))
		machine_forget_blocks(cpu);
}

void spe_add(unsigned cpu_count)
{
	static const struct device device = { read_register, write_register };

	for (unsigned cpu = 0; cpu < cpu_count; cpu++) {
		/* All three filters, intervals from 256, records of 64 bytes, 12-bit counters. */
		spes[cpu].registers[PMSIDR] = 0x26007;
		cpu_buffer_init(&spes[cpu].buffer, cpu, false);
	}
	machine_add_debug_features(SPE_FEATURE);
	for (unsigned sysreg = PMSCR_EL1; sysreg < PMBLIMITR_EL1 + 8; sysreg++)
		machine_add_sysreg(sysreg, &device);
}

bool spe_needs_accesses(unsigned level)
{
	return levels_ever_sampled >> level & 1;
}

static struct data_access *access_at(struct spe *spe, uint64_t ip)
{
	return &spe->accesses[ip / 4 % BLOCK_MAX_INSTRUCTIONS];
}

/* The block has not been counted yet, so its sample is the one that the counter is short of. */
void spe_access(unsigned cpu, uint64_t ip, uint64_t address, bool is_store)
{
	struct spe *spe = &spes[cpu];
	struct data_access *access = access_at(spe, ip);

	if (spe->registers[PMSICR] <= BLOCK_MAX_INSTRUCTIONS && access->ip != ip)
		*access =
			(struct data_access){ .ip = ip, .address = address, .is_store = is_store };
}

static bool passes_filters(const struct spe *spe, uint64_t type)
{
	uint64_t filters = spe->registers[PMSFCR];

	return (!(filters & PMSFCR_BY_TYPE) || filters & type) &&
	       (!(filters & PMSFCR_BY_EVENT) || !(spe->registers[PMSEVFR] & ~SPE_RETIRED)) &&
	       (!(filters & PMSFCR_BY_LATENCY) || !spe->registers[PMSLATFR]);
}

static void sample(struct spe *spe, const struct stretch *stretch, unsigned index,
		   uint64_t next_address, struct etm_context context)
{
	uint64_t ip = stretch->address + 4ULL * index, control = spe->registers[PMSCR];
	int32_t tid = control & PMSCR_CONTEXT ? (int32_t)context.id : -1;
	struct data_access access = *access_at(spe, ip);
	bool is_branch = index + 1 == stretch->count &&
			 (stretch->last.kind == INSN_DIRECT || stretch->last.kind == INSN_INDIRECT);
	uint64_t type = access.ip != ip ? is_branch * PMSFCR_BRANCHES :
			access.is_store ? PMSFCR_STORES :
					  PMSFCR_LOADS;
	uint8_t record[RECORD_BYTES] = { 0 };
	size_t size_bytes;

	if (!passes_filters(spe, type))
		return;
	if (access.ip == ip) {
		access.word = stretch->words[index];
		size_bytes = spe_encode(&access, tid, machine_counter(), record);
	} else {
		size_bytes = spe_encode_other(ip, is_branch ? &stretch->last : NULL, next_address,
					      tid, machine_counter(), record);
	}
	if (!(control & PMSCR_TIMESTAMPS)) {
		uint8_t *end = record + size_bytes - 1 - spe_payload_bytes(SPE_HEADER_TIMESTAMP);

		memset(end, 0, record + size_bytes - end);
		*end = SPE_HEADER_END;
	}
	cpu_buffer_put(&spe->buffer, record, sizeof(record));
}

static uint64_t next_interval(struct spe *spe)
{
	uint64_t interval = spe->registers[PMSIRR];

	return MAX(interval & 0xffffff00, 256) +
	       (interval & PMSIRR_JITTER ? hash_pair(spe->draws++, 0) >> 56 : 0);
}

void spe_execute(unsigned cpu, const struct stretch *stretch, uint64_t next_address,
		 struct etm_context context)
{
	struct spe *spe = &spes[cpu];
	/* The sampled instruction, counting from 1. The driver writes 0 to start afresh. */
	uint64_t *due = &spe->registers[PMSICR];
	bool has_accesses = *due <= BLOCK_MAX_INSTRUCTIONS;

	if (spe->registers[PMSCR] >> context.exception_level & 1 &&
	    cpu_buffer_is_collecting(&spe->buffer)) {
		if (!*due)
			*due = next_interval(spe);
		for (; *due <= stretch->count; *due += next_interval(spe))
			sample(spe, stretch, *due - 1, next_address, context);
		*due -= stretch->count;
	}
	for (unsigned i = 0;
	     has_accesses && spe_needs_accesses(context.exception_level) && i < stretch->count; i++)
		access_at(spe, stretch->address + 4ULL * i)->ip = 0;
}
