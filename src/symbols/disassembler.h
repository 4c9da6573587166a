/* Instructions as text, from Capstone where the build has it. */
#ifndef SYMBOLS_DISASSEMBLER_H
#define SYMBOLS_DISASSEMBLER_H

#include "base/arena.h"
#include "isa/isa.h"

/* All zeros is ready for use. */
struct disassembler {
	/* Capstone's handles, by instruction set; 0 until one is needed. */
	size_t handles[ISA_T32 + 1];
};

/* What Capstone does not know is ".inst 0x...". NULL when memory runs out. */
const char *disassemble(struct disassembler *disassembler, struct arena *arena, enum isa isa,
			const uint8_t *bytes, size_t size_bytes, uint64_t address);
void disassembler_deinit(struct disassembler *disassembler);

#endif
