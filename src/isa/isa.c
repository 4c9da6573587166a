#include "isa/encoding.h"

/* A T32 halfword from here up is the first half of a 32-bit instruction. */
#define T32_FIRST_WIDE 0xe800

struct insn encoding_match(const struct encoding *rows, size_t row_count, unsigned rules,
			   uint32_t word, uint8_t size_bytes)
{
	for (const struct encoding *row = rows; row < rows + row_count; row++) {
		if ((word & row->mask) != row->value || (row->rule & ~rules))
			continue;
		return (struct insn){
			.kind = row->kind,
			.flags = row->flags,
			.size_bytes = size_bytes,
			.displacement = row->displacement ? row->displacement(word) : 0,
		};
	}
	return (struct insn){ .kind = INSN_PLAIN, .size_bytes = size_bytes };
}

bool isa_decode(enum isa isa, unsigned rules, const uint8_t *bytes, size_t size_bytes,
		uint64_t address, struct insn *ret)
{
	if (isa == ISA_T32 && size_bytes >= 2 && load_u16(bytes) < T32_FIRST_WIDE) {
		*ret = t32_decode_narrow(rules, load_u16(bytes));
		return true;
	}
	if (size_bytes < 4)
		return false;
	if (isa == ISA_A64)
		*ret = a64_decode(rules, load_u32(bytes));
	else if (isa == ISA_A32)
		*ret = a32_decode(rules, load_u32(bytes));
	else
		*ret = t32_decode_wide(rules, (uint32_t)load_u16(bytes) << 16 | load_u16(bytes + 2),
				       address);
	return true;
}
