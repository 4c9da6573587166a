/* Inside the isa layer: each instruction set is a table of the encodings that matter to trace. */
#ifndef ISA_ENCODING_H
#define ISA_ENCODING_H

#include "isa/isa.h"

struct encoding {
	uint32_t mask, value;
	uint8_t kind;
	uint8_t flags;
	/* The waypoint_rule without which this row does not apply, or 0. */
	uint8_t rule;
	/* For INSN_DIRECT. */
	int32_t (*displacement)(uint32_t word);
};

/* Classifies @word by the first row that it matches. With no such row it is plain. */
struct insn encoding_match(const struct encoding *rows, size_t row_count, unsigned rules,
			   uint32_t word, uint8_t size_bytes);

static inline int32_t sign_extend(uint32_t value, unsigned bits)
{
	uint32_t sign = 1U << (bits - 1);

	return (int32_t)((value ^ sign) - sign);
}

struct insn a64_decode(unsigned rules, uint32_t word);
struct insn a32_decode(unsigned rules, uint32_t word);
struct insn t32_decode_narrow(unsigned rules, uint16_t halfword);
/* The first halfword is the upper half of @word. */
struct insn t32_decode_wide(unsigned rules, uint32_t word, uint64_t address);

#endif
