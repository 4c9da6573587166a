/* One sample, whether the kernel wrote it as a record or Arm SPE as packets. */
#ifndef RECORDING_SAMPLE_H
#define RECORDING_SAMPLE_H

#include <linux/perf_event.h>

#include "base/reader.h"
#include "recording/memory.h"

/* An event that may have samples: what its perf_event_attr says about them. */
struct sampled_event {
	/* As recorded, such as "cycles:u"; else made from @type and @config. */
	const char *name;
	/* Its place among the recording's events. */
	uint32_t index;
	uint32_t type;
	uint64_t config, config1, config2;
	/* 0 if it samples at a frequency. */
	uint64_t period;
	uint64_t sample_type, read_format, branch_sample_type;
	uint64_t user_registers, interrupt_registers;
	/* From 0 to 3, as the modifier p counts. */
	uint8_t precise_ip;
	/* For a breakpoint: 1 reads, 2 writes, 4 executes. */
	uint32_t breakpoint_type;
};

/* Numbered as in the recorded architecture's asm/perf_regs.h. */
struct register_set {
	/* 0 if there are none. */
	uint64_t mask;
	/* A u64 for each bit of @mask, from the lowest. */
	const uint8_t *values;
	bool is_32_bit;
};

#define SAMPLE_BRANCH_BYTES 24

/* What Arm SPE says of an operation that is a branch. All zeros is any other. */
struct sampled_branch {
	bool is_branch, is_taken, is_conditional, is_indirect, is_mispredicted;
	/* It did not retire: it was on a wrong path. */
	bool is_speculative;
	/* 0 if it was not given. */
	uint64_t target;
};

/* A field that @fields lacks is zero, empty or ID_UNKNOWN. Pointers last as long as the record. */
struct sample {
	const struct sampled_event *event;
	/* A mask of PERF_SAMPLE_*. */
	uint64_t fields;
	/* PERF_RECORD_MISC_*: the CPU's mode, and whether @ip is exact. */
	uint16_t misc;
	int32_t pid, tid, cpu;
	/* As in a fragment: how many of the recording's events had happened, at least and at most.
	 */
	uint32_t first_event, end_event;
	uint64_t ip, time_ns, period;
	uint64_t address, physical_address;
	/* For a memory access, its latency in cycles; and that of its whole instruction. */
	uint64_t weight;
	uint16_t instruction_weight;
	/* A union perf_mem_data_src. */
	uint64_t data_source;
	struct memory_outcome memory;
	struct sampled_branch branch;
	uint64_t transaction, cgroup, data_page_bytes, code_page_bytes;
	/* As the event's read_format lays them out. */
	struct reader counters;
	/* Addresses, innermost first, among PERF_CONTEXT_* marks. */
	struct reader call_chain;
	/* From, to and flags, newest first. */
	struct reader branches;
	struct reader raw, aux;
	/* What was in use of the user's stack, from its stack pointer up. */
	struct reader stack;
	struct register_set user_registers, interrupt_registers;
};

static inline bool sample_is_guests(const struct sample *sample)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL;
}

static inline bool sample_register(const struct register_set *registers, unsigned number,
				   uint64_t *ret)
{
	if (number >= 64 || !(registers->mask >> number & 1))
		return false;
	size_t index = (size_t)__builtin_popcountll(registers->mask & ((1ULL << number) - 1));

	*ret = load_u64(registers->values + 8 * index);
	return true;
}

#endif
