#include "symbols/disassembler.h"

#include "config.h"

static const char *as_number(struct arena *arena, enum isa isa, const uint8_t *bytes,
			     size_t size_bytes)
{
	if (size_bytes == 2)
		return arena_format(arena, ".inst 0x%04x", load_u16(bytes));
	if (isa == ISA_T32)
		return arena_format(arena, ".inst 0x%04x%04x", load_u16(bytes),
				    load_u16(bytes + 2));
	return arena_format(arena, ".inst 0x%08x", load_u32(bytes));
}

#if HAVE_CAPSTONE
#include <capstone.h>

const char *disassemble(struct disassembler *disassembler, struct arena *arena, enum isa isa,
			const uint8_t *bytes, size_t size_bytes, uint64_t address)
{
	csh *handle = &disassembler->handles[isa];
	const char *text;
	cs_insn *insn;

	if ((!*handle && cs_open(isa == ISA_A64 ? CS_ARCH_ARM64 : CS_ARCH_ARM,
				 isa == ISA_T32 ? CS_MODE_THUMB : CS_MODE_ARM, handle)) ||
	    !cs_disasm(*handle, bytes, size_bytes, address, 1, &insn))
		return as_number(arena, isa, bytes, size_bytes);
	text = arena_format(arena, "%s%s%s", insn->mnemonic, insn->op_str[0] ? " " : "",
			    insn->op_str);
	cs_free(insn, 1);
	return text;
}

void disassembler_deinit(struct disassembler *disassembler)
{
	for (size_t isa = 0; isa < ARRAY_SIZE(disassembler->handles); isa++)
		if (disassembler->handles[isa])
			cs_close(&disassembler->handles[isa]);
}
#else
const char *disassemble(UNUSED struct disassembler *disassembler, struct arena *arena, enum isa isa,
			const uint8_t *bytes, size_t size_bytes, UNUSED uint64_t address)
{
	return as_number(arena, isa, bytes, size_bytes);
}

void disassembler_deinit(UNUSED struct disassembler *disassembler)
{
}
#endif
