/* The cycle model. The plugin of an emulated system shares it, for the guest's clock. */
#ifndef EMULATE_PLUGIN_CYCLES_H
#define EMULATE_PLUGIN_CYCLES_H

#include "base/util.h"

#define CYCLE_MODEL "load 4, multiply 3, divide 12, floating point and vector 2, other 1"

/* What an A64 instruction costs. */
static inline unsigned model_cycles(uint32_t word)
{
	bool is_memory = (word & 0x0a000000) == 0x08000000;
	bool is_literal = (word & 0x3b000000) == 0x18000000;
	/* For single registers, any opc but 0 loads; 128-bit stores are the exception. */
	bool extends_sign = (word & 0x3c800000) == 0x38800000;

	if (is_memory)
		return bit_field(word, 22, 22) || is_literal || extends_sign ? 4 : 1;
	if ((word & 0x7f000000) == 0x1b000000)
		return 3;
	if ((word & 0x7fe0f800) == 0x1ac00800)
		return 12;
	return (word & 0x0e000000) == 0x0e000000 || (word & 0x1e000000) == 0x04000000 ? 2 : 1;
}

#endif
