/* Writing valid ETMv4 and ETE packets. A fuzzer chooses among the forms that can say a thing. */
#ifndef FUZZ_PACKETS_H
#define FUZZ_PACKETS_H

#include "program.h"

#define CYCLE_THRESHOLD 4

struct packets {
	struct reader *choices;
	byte_list bytes;
	/* What a trace unit keeps to compress them. */
	struct {
		uint64_t address;
		bool is_thumb;
	} history[3];
	uint64_t timestamp;
};

void put_byte(struct packets *packets, unsigned byte);
/* @header, then a count of seven bits a byte. */
void put_count(struct packets *packets, unsigned header, uint64_t count);
/* An A-sync and a Trace Info. */
void put_sync(struct packets *packets, bool counts_cycles);
/* The oldest is bit 0. */
void put_atoms(struct packets *packets, uint64_t atoms, unsigned count);
void put_address(struct packets *packets, const struct instruction *at);
void put_source_address(struct packets *packets, const struct instruction *at);
void put_context(struct packets *packets, const struct instruction *at, unsigned level,
		 uint32_t context_id);
/* As one packet or as two. */
void put_address_and_context(struct packets *packets, const struct instruction *at, unsigned level,
			     uint32_t context_id);
void put_timestamp(struct packets *packets, uint64_t value, bool with_cycles);
/* For a unit whose cycle counts commit nothing. */
void put_cycles(struct packets *packets, uint32_t over_threshold);
void put_committing_cycles(struct packets *packets, uint32_t over_threshold, unsigned commits,
			   unsigned max_speculation);

#endif
