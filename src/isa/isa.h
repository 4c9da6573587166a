/* What the trace needs to know about an instruction: its size, and where control goes next. */
#ifndef ISA_ISA_H
#define ISA_ISA_H

#include "base/util.h"

enum isa {
	ISA_A64,
	ISA_A32,
	ISA_T32,
};

/* Which instructions beyond the branches are waypoints. ISB always is. */
enum waypoint_rule {
	/* WFI, WFE, WFIT and WFET (TRCIDR2.WFXMODE). */
	WAYPOINT_WFX = 1 << 0,
	/* TSTART (ETE). */
	WAYPOINT_TSTART = 1 << 1,
	/* The low-overhead loop instructions of Armv8.1-M. */
	WAYPOINT_M_PROFILE = 1 << 2,
};

enum insn_kind {
	/* Not a waypoint: it has no atom. */
	INSN_PLAIN,
	INSN_DIRECT,
	INSN_INDIRECT,
	/* A waypoint that goes on to the next instruction whichever atom it has, such as ISB. */
	INSN_BARRIER,
	/* Permanently undefined, as zero padding is: it can only raise an exception. */
	INSN_UNDEFINED,
};

enum insn_flag {
	INSN_CONDITIONAL = 1 << 0,
	/* Branch with link. */
	INSN_CALL = 1 << 1,
	INSN_RETURN = 1 << 2,
	INSN_EXCEPTION_RETURN = 1 << 3,
	/* A direct branch between A32 and T32. */
	INSN_EXCHANGE = 1 << 4,
};

struct insn {
	uint8_t kind;
	uint8_t flags;
	uint8_t size_bytes;
	/* For a T32 IT instruction, how many of the following ones it makes conditional. */
	uint8_t it_count;
	/* For INSN_DIRECT, the target's address minus this instruction's. */
	int32_t displacement;
};

/*
 * Classifies the instruction at @bytes. Only bit 1 of @address matters, for BLX
 * from T32. False if it does not fit in @size_bytes.
 */
bool isa_decode(enum isa isa, unsigned rules, const uint8_t *bytes, size_t size_bytes,
		uint64_t address, struct insn *ret);

/*
 * Whether an A64 instruction is sure to be INSN_PLAIN: it is not UDF, and not in the group
 * "branches, exception generating and system", which holds every waypoint.
 */
static inline bool a64_is_surely_plain(uint32_t word)
{
	return (word >> 26 & 7) != 5 && word >> 16;
}

#endif
