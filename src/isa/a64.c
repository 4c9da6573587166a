#include "isa/encoding.h"

static int32_t imm26(uint32_t word)
{
	return sign_extend(bit_field(word, 25, 0), 26) * 4;
}

static int32_t imm19(uint32_t word)
{
	return sign_extend(bit_field(word, 23, 5), 19) * 4;
}

static int32_t imm14(uint32_t word)
{
	return sign_extend(bit_field(word, 18, 5), 14) * 4;
}

static int32_t imm9(uint32_t word)
{
	return sign_extend(bit_field(word, 13, 5), 9) * 4;
}

/* Commonest first. */
static const struct encoding encodings[] = {
	/* B.cond and BC.cond; the conditions AL and NV always hold. */
	{ 0xff00000e, 0x5400000e, INSN_DIRECT, 0, 0, imm19 },
	{ 0xff000000, 0x54000000, INSN_DIRECT, INSN_CONDITIONAL, 0, imm19 },
	/* B, BL */
	{ 0xfc000000, 0x14000000, INSN_DIRECT, 0, 0, imm26 },
	{ 0xfc000000, 0x94000000, INSN_DIRECT, INSN_CALL, 0, imm26 },
	/* CBZ and CBNZ, TBZ and TBNZ */
	{ 0x7e000000, 0x34000000, INSN_DIRECT, INSN_CONDITIONAL, 0, imm19 },
	{ 0x7e000000, 0x36000000, INSN_DIRECT, INSN_CONDITIONAL, 0, imm14 },
	/* RET, BR, BLR */
	{ 0xfffffc1f, 0xd65f0000, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0xfffffc1f, 0xd61f0000, INSN_INDIRECT, 0, 0, NULL },
	{ 0xfffffc1f, 0xd63f0000, INSN_INDIRECT, INSN_CALL, 0, NULL },
	/* RETAA and RETAASPPCR, RETAASPPC (whose label is no target); all with either key */
	{ 0xfffffbe0, 0xd65f0be0, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	{ 0xffc0001f, 0x5500001f, INSN_INDIRECT, INSN_RETURN, 0, NULL },
	/* BRAA, BRAAZ, BLRAA, BLRAAZ */
	{ 0xfffff800, 0xd71f0800, INSN_INDIRECT, 0, 0, NULL },
	{ 0xfffff81f, 0xd61f081f, INSN_INDIRECT, 0, 0, NULL },
	{ 0xfffff800, 0xd73f0800, INSN_INDIRECT, INSN_CALL, 0, NULL },
	{ 0xfffff81f, 0xd63f081f, INSN_INDIRECT, INSN_CALL, 0, NULL },
	/* ERET, ERETAA, TEXIT */
	{ 0xffffffff, 0xd69f03e0, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	{ 0xfffffbff, 0xd69f0bff, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	{ 0xfffffbff, 0xd6ff03e0, INSN_INDIRECT, INSN_EXCEPTION_RETURN, 0, NULL },
	/* FEAT_CMPBR: CB<cc> of two registers, CBB<cc> and CBH<cc>, CB<cc> with an immediate */
	{ 0x7f00c000, 0x74000000, INSN_DIRECT, INSN_CONDITIONAL, 0, imm9 },
	{ 0xff008000, 0x74008000, INSN_DIRECT, INSN_CONDITIONAL, 0, imm9 },
	{ 0x7f004000, 0x75000000, INSN_DIRECT, INSN_CONDITIONAL, 0, imm9 },
	/* ISB, WFE and WFI, WFET and WFIT, TSTART */
	{ 0xfffff0ff, 0xd50330df, INSN_BARRIER, 0, 0, NULL },
	{ 0xffffffdf, 0xd503205f, INSN_BARRIER, 0, WAYPOINT_WFX, NULL },
	{ 0xffffffc0, 0xd5031000, INSN_BARRIER, 0, WAYPOINT_WFX, NULL },
	{ 0xffffffe0, 0xd5233060, INSN_BARRIER, 0, WAYPOINT_TSTART, NULL },
};

struct insn a64_decode(unsigned rules, uint32_t word)
{
	if (a64_is_surely_plain(word))
		return (struct insn){ .kind = INSN_PLAIN, .size_bytes = 4 };
	if (!(word >> 16))
		return (struct insn){ .kind = INSN_UNDEFINED, .size_bytes = 4 };
	return encoding_match(encodings, ARRAY_SIZE(encodings), rules, word, 4);
}
