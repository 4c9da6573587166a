/* Arm SPE records for the accesses that the emulator saw. It models no cache, so they have no
 * latency. */
#ifndef EMULATE_SPE_ENCODER_H
#define EMULATE_SPE_ENCODER_H

#include "isa/isa.h"

#define SPE_RECORD_MAX_BYTES 40

struct data_access {
	uint64_t ip, address;
	/* The instruction, and whether the emulator began it with a store. */
	uint32_t word;
	bool is_store;
};

/* Returns the size of the record, which has no context if @tid is negative. */
size_t spe_encode(const struct data_access *access, int32_t tid, uint64_t timestamp,
		  uint8_t record[static SPE_RECORD_MAX_BYTES]);
/* The same for an instruction that makes no access: a @branch that led to @target, or NULL. */
size_t spe_encode_other(uint64_t ip, const struct insn *branch, uint64_t target, int32_t tid,
			uint64_t timestamp, uint8_t record[static SPE_RECORD_MAX_BYTES]);

#endif
