/* INSN_CONDITIONAL here means the instruction's own condition. IT blocks are the caller's. */
#include "isa/encoding.h"

/* PC reads as the instruction's address plus this. */
#define PC_AHEAD_BYTES 4

static int32_t imm8(uint32_t word)
{
	return PC_AHEAD_BYTES + sign_extend(bit_field(word, 7, 0), 8) * 2;
}

static int32_t imm11(uint32_t word)
{
	return PC_AHEAD_BYTES + sign_extend(bit_field(word, 10, 0), 11) * 2;
}

static int32_t imm6_forward(uint32_t word)
{
	return PC_AHEAD_BYTES + (int32_t)(bit_field(word, 9, 9) << 5 | bit_field(word, 7, 3)) * 2;
}

static int32_t imm20(uint32_t word)
{
	uint32_t halfwords = bit_field(word, 26, 26) << 19 | bit_field(word, 11, 11) << 18 |
			     bit_field(word, 13, 13) << 17 | bit_field(word, 21, 16) << 11 |
			     bit_field(word, 10, 0);

	return PC_AHEAD_BYTES + sign_extend(halfwords, 20) * 2;
}

static int32_t imm24(uint32_t word)
{
	uint32_t sign = bit_field(word, 26, 26);
	uint32_t i1 = bit_field(word, 13, 13) == sign, i2 = bit_field(word, 11, 11) == sign;
	uint32_t halfwords = sign << 23 | i1 << 22 | i2 << 21 | bit_field(word, 25, 16) << 11 |
			     bit_field(word, 10, 0);

	return PC_AHEAD_BYTES + sign_extend(halfwords, 24) * 2;
}

static int32_t loop_bytes(uint32_t word)
{
	return (int32_t)(bit_field(word, 10, 1) << 1 | bit_field(word, 11, 11)) * 2;
}

static int32_t loop_forward(uint32_t word)
{
	return PC_AHEAD_BYTES + loop_bytes(word);
}

static int32_t loop_backward(uint32_t word)
{
	return PC_AHEAD_BYTES - loop_bytes(word);
}

static const struct encoding narrow[] = {
	/* UDF and SVC take the place of two conditions of B<c>. */
	{ 0xff00, 0xde00, INSN_UNDEFINED, 0, 0, NULL },
	{ 0xff00, 0xdf00, INSN_PLAIN, 0, 0, NULL },
	/* B<c>, B, CBZ and CBNZ */
	{ 0xf000, 0xd000, INSN_DIRECT, INSN_CONDITIONAL, 0, imm8 },
	{ 0xf800, 0xe000, INSN_DIRECT, 0, 0, imm11 },
	{ 0xf500, 0xb100, INSN_DIRECT, INSN_CONDITIONAL, 0, imm6_forward },
	/* BX LR, BX, BLX; each with its Non-secure form */
	{ 0xfff8, 0x4770, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0xff80, 0x4700, INSN_INDIRECT, 0, 0, NULL },
	{ 0xff80, 0x4780, INSN_INDIRECT, INSN_CALL, 0, NULL },
	/* POP with PC; MOV PC, LR; any other MOV or ADD into PC */
	{ 0xff00, 0xbd00, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0xffff, 0x46f7, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0xfd87, 0x4487, INSN_INDIRECT, 0, 0, NULL },
	/* WFE and WFI */
	{ 0xffef, 0xbf20, INSN_BARRIER, 0, WAYPOINT_WFX, NULL },
};

static const struct encoding wide[] = {
	/* B, BL, BLX */
	{ 0xf800d000, 0xf0009000, INSN_DIRECT, 0, 0, imm24 },
	{ 0xf800d000, 0xf000d000, INSN_DIRECT, INSN_CALL, 0, imm24 },
	{ 0xf800d001, 0xf000c000, INSN_DIRECT, INSN_CALL | INSN_EXCHANGE, 0, imm24 },
	/* BXJ, SUBS PC, LR and ERET, ISB, WFE and WFI, UDF */
	{ 0xfff0d000, 0xf3c08000, INSN_INDIRECT, 0, 0, NULL },
	{ 0xfff0d000, 0xf3d08000, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	{ 0xfffffff0, 0xf3bf8f60, INSN_BARRIER, 0, 0, NULL },
	{ 0xfffffffe, 0xf3af8002, INSN_BARRIER, 0, WAYPOINT_WFX, NULL },
	{ 0xfff0f000, 0xf7f0a000, INSN_UNDEFINED, 0, 0, NULL },
	/* The other control instructions, which take the place of two conditions of B<c>; B<c> */
	{ 0xfb80d000, 0xf3808000, INSN_PLAIN, 0, 0, NULL },
	{ 0xf800d000, 0xf0008000, INSN_DIRECT, INSN_CONDITIONAL, 0, imm20 },
	/* TBB and TBH, RFEDB, RFEIA, POP with PC, any other LDM with PC */
	{ 0xfff0ffe0, 0xe8d0f000, INSN_INDIRECT, 0, 0, NULL },
	{ 0xffd00000, 0xe8100000, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	{ 0xffd00000, 0xe9900000, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	{ 0xffff8000, 0xe8bd8000, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	/* CLRM, whose list names APSR where that of LDM names PC */
	{ 0xffff0000, 0xe89f0000, INSN_PLAIN, 0, 0, NULL },
	{ 0xfe508000, 0xe8108000, INSN_INDIRECT, 0, 0, NULL },
	/* LDR PC: as POP, any other */
	{ 0xffffff00, 0xf85dfb00, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0xff70f000, 0xf850f000, INSN_INDIRECT, 0, 0, NULL },
	/* CP15ISB */
	{ 0xffff0fff, 0xee070f95, INSN_BARRIER, 0, 0, NULL },
	/* LE with no counter, which loops for ever; LE and LETP; WLS; WLSTP */
	{ 0xfffff001, 0xf02fc001, INSN_DIRECT, 0, WAYPOINT_M_PROFILE, loop_backward },
	{ 0xffeff001, 0xf00fc001, INSN_DIRECT, INSN_CONDITIONAL, WAYPOINT_M_PROFILE,
	  loop_backward },
	{ 0xfff0f001, 0xf040c001, INSN_DIRECT, INSN_CONDITIONAL, WAYPOINT_M_PROFILE, loop_forward },
	{ 0xffc0f001, 0xf000c001, INSN_DIRECT, INSN_CONDITIONAL, WAYPOINT_M_PROFILE, loop_forward },
	/* BXAUT */
	{ 0xfff00ff0, 0xfb500f10, INSN_INDIRECT, INSN_RETURN, WAYPOINT_M_PROFILE, NULL },
};

struct insn t32_decode_narrow(unsigned rules, uint16_t halfword)
{
	struct insn insn = encoding_match(narrow, ARRAY_SIZE(narrow), rules, halfword, 2);
	uint32_t it_mask = bit_field(halfword, 3, 0);

	/* The lowest set bit of IT's mask ends its block. With none, this is a hint. */
	if (halfword >> 8 == 0xbf && it_mask)
		insn.it_count = (uint8_t)(4 - __builtin_ctz(it_mask));
	return insn;
}

struct insn t32_decode_wide(unsigned rules, uint32_t word, uint64_t address)
{
	struct insn insn = encoding_match(wide, ARRAY_SIZE(wide), rules, word, 4);

	/* BLX counts from PC rounded down to a word. */
	if (insn.flags & INSN_EXCHANGE)
		insn.displacement -= (int32_t)(address & 2);
	return insn;
}
