#include "isa/encoding.h"

#define CONDITION_ALWAYS 14
/* Not a condition: it marks a space of encodings of its own. */
#define CONDITION_NONE 15

static int32_t imm24(uint32_t word)
{
	return 8 + sign_extend(bit_field(word, 23, 0), 24) * 4;
}

static int32_t imm24_half(uint32_t word)
{
	return imm24(word) + (int32_t)bit_field(word, 24, 24) * 2;
}

static const struct encoding without_condition[] = {
	/* BLX to a label, RFE, ISB */
	{ 0xfe000000, 0xfa000000, INSN_DIRECT, INSN_CALL | INSN_EXCHANGE, 0, imm24_half },
	{ 0xfe500000, 0xf8100000, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	{ 0xfff000f0, 0xf5700060, INSN_BARRIER, 0, 0, NULL },
};

static const struct encoding with_condition[] = {
	/* B, BL */
	{ 0x0f000000, 0x0a000000, INSN_DIRECT, 0, 0, imm24 },
	{ 0x0f000000, 0x0b000000, INSN_DIRECT, INSN_CALL, 0, imm24 },
	/* BX LR, BX, BXJ, BLX, ERET */
	{ 0x0ff000ff, 0x0120001e, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0x0ff000f0, 0x01200010, INSN_INDIRECT, 0, 0, NULL },
	{ 0x0ff000f0, 0x01200020, INSN_INDIRECT, 0, 0, NULL },
	{ 0x0ff000f0, 0x01200030, INSN_INDIRECT, INSN_CALL, 0, NULL },
	{ 0x0fffffff, 0x0160006e, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	/* LDM with PC in its list: as POP, with ^, any other */
	{ 0x0fff8000, 0x08bd8000, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0x0e508000, 0x08508000, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	{ 0x0e508000, 0x08108000, INSN_INDIRECT, 0, 0, NULL },
	/* LDR PC: as POP, with an immediate, with a register */
	{ 0x0ffff000, 0x049df000, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0x0e50f000, 0x0410f000, INSN_INDIRECT, 0, 0, NULL },
	{ 0x0e50f010, 0x0610f000, INSN_INDIRECT, 0, 0, NULL },
	/* WFE and WFI, CP15ISB, UDF */
	{ 0x0ffffffe, 0x0320f002, INSN_BARRIER, 0, WAYPOINT_WFX, NULL },
	{ 0x0fff0fff, 0x0e070f95, INSN_BARRIER, 0, 0, NULL },
	{ 0xfff000f0, 0xe7f000f0, INSN_UNDEFINED, 0, 0, NULL },
	/*
	 * These share the data-processing space but write no PC: comparisons, MSR
	 * and hints; multiplies and the extra loads and stores.
	 */
	{ 0x0d800000, 0x01000000, INSN_PLAIN, 0, 0, NULL },
	{ 0x0e000090, 0x00000090, INSN_PLAIN, 0, 0, NULL },
	/* Data processing into PC: MOV PC, LR; setting flags, as SUBS PC, LR does; any other */
	{ 0x0ff0ffff, 0x01a0f00e, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0x0c10f000, 0x0010f000, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	{ 0x0c10f000, 0x0000f000, INSN_INDIRECT, 0, 0, NULL },
};

struct insn a32_decode(unsigned rules, uint32_t word)
{
	uint32_t condition = bit_field(word, 31, 28);
	struct insn insn;

	if (condition == CONDITION_NONE)
		return encoding_match(without_condition, ARRAY_SIZE(without_condition), rules, word,
				      4);
	insn = encoding_match(with_condition, ARRAY_SIZE(with_condition), rules, word, 4);
	if (condition != CONDITION_ALWAYS)
		insn.flags |= INSN_CONDITIONAL;
	return insn;
}
