#include "emulate/stretch.h"

#include "emulate/model.h"

struct stretch stretch_of(uint64_t address, const uint32_t *words, unsigned count)
{
	struct stretch stretch = { .address = address, .count = count, .words = words };

	for (unsigned i = 0; i < count; i++)
		stretch.cycles += model_cycles(words[i]);
	/* QEMU ends a block at every branch and ISB. */
	isa_decode(ISA_A64, 0, (const uint8_t *)&words[count - 1], sizeof(*words), 0,
		   &stretch.last);
	return stretch;
}

struct stretch stretch_start(const struct stretch *whole, unsigned count)
{
	struct stretch part = *whole;

	while (part.count > count)
		part.cycles -= model_cycles(part.words[--part.count]);
	part.last = (struct insn){ .kind = INSN_PLAIN };
	return part;
}
