#include "program.h"

#define A64_IMAGES 4

struct form {
	/* A 32-bit T32 instruction has its first halfword high, as manuals write it. */
	uint32_t opcode;
	/* Bits that may have any value. */
	uint32_t free_bits;
	unsigned traits;
	/* Of a direct branch: the field of its displacement. */
	unsigned low_bit, bits;
};

/* The first of each list can end an image. */
static const struct form a64_forms[] = {
	{ 0xd65f03c0, 0, INDIRECT, 0, 0 }, /* ret */
	{ 0xd503201f, 0, 0, 0, 0 }, /* nop */
	{ 0x91000000, 0x003fffff, 0, 0, 0 }, /* add */
	{ 0xf9400000, 0x003fffff, 0, 0, 0 }, /* ldr */
	{ 0xd50330bf, 0x00000f00, 0, 0, 0 }, /* dmb */
	{ 0xd5033fdf, 0, BARRIER, 0, 0 }, /* isb */
	{ 0xd503205f, 0x00000020, WAITS, 0, 0 }, /* wfe, wfi */
	{ 0x14000000, 0, DIRECT, 0, 26 }, /* b */
	{ 0x94000000, 0, DIRECT | CALLS, 0, 26 }, /* bl */
	{ 0x54000000, 0x0000000b, DIRECT | CONDITIONAL, 5, 19 }, /* b.cond */
	{ 0x34000000, 0x8100001f, DIRECT | CONDITIONAL, 5, 19 }, /* cbz, cbnz */
	{ 0x36000000, 0x81f8001f, DIRECT | CONDITIONAL, 5, 14 }, /* tbz, tbnz */
	{ 0xd61f0000, 0x000003e0, INDIRECT, 0, 0 }, /* br */
	{ 0xd63f0000, 0x000003e0, INDIRECT | CALLS, 0, 0 }, /* blr */
	{ 0xd71f0800, 0x000007ff, INDIRECT, 0, 0 }, /* braa, brab */
	{ 0xd73f0800, 0x000007ff, INDIRECT | CALLS, 0, 0 }, /* blraa, blrab */
	{ 0xd65f0bff, 0x00000400, INDIRECT, 0, 0 }, /* retaa, retab */
	{ 0xd69f03e0, 0, INDIRECT | LEAVES_EXCEPTION, 0, 0 }, /* eret */
};

static const struct form a32_forms[] = {
	{ 0xe12fff10, 0x0000000e, INDIRECT, 0, 0 }, /* bx */
	{ 0xe320f000, 0, 0, 0, 0 }, /* nop */
	{ 0x02800000, 0x70077fff, 0, 0, 0 }, /* add<cond> */
	{ 0xf57ff06f, 0, BARRIER, 0, 0 }, /* isb */
	{ 0xea000000, 0, DIRECT, 0, 24 }, /* b */
	{ 0x0a000000, 0x70000000, DIRECT | CONDITIONAL, 0, 24 }, /* b<cond> */
	{ 0x0b000000, 0x70000000, DIRECT | CONDITIONAL | CALLS, 0, 24 }, /* bl<cond> */
	{ 0x012fff30, 0x70000007, INDIRECT | CONDITIONAL | CALLS, 0, 0 }, /* blx<cond> */
	{ 0x08bd8010, 0x70001fff, INDIRECT | CONDITIONAL, 0, 0 }, /* pop<cond> {..., pc} */
	{ 0xe590f000, 0x00070ffc, INDIRECT, 0, 0 }, /* ldr pc */
	{ 0xe1a0f000, 0x0000000e, INDIRECT, 0, 0 }, /* mov pc */
};

static const struct form t32_forms[] = {
	{ 0x4700, 0x0070, INDIRECT, 0, 0 }, /* bx */
	{ 0xbf00, 0, 0, 0, 0 }, /* nop */
	{ 0xf1000000, 0x040777ff, 0, 0, 0 }, /* add.w */
	{ 0xf3bf8f6f, 0, BARRIER, 0, 0 }, /* isb */
	{ 0xe000, 0, DIRECT, 0, 11 }, /* b */
	{ 0xd000, 0x0700, DIRECT | CONDITIONAL, 0, 8 }, /* b<cond> */
	{ 0xf000b800, 0, DIRECT, 0, 11 }, /* b.w */
	{ 0xf000f800, 0, DIRECT | CALLS, 0, 11 }, /* bl */
	{ 0x4780, 0x0038, INDIRECT | CALLS, 0, 0 }, /* blx */
	{ 0xbd00, 0x00ff, INDIRECT, 0, 0 }, /* pop {..., pc} */
	{ 0xe8d0f000, 0x00070017, INDIRECT, 0, 0 }, /* tbb, tbh */
};

static const struct instruction_set {
	const struct form *forms;
	size_t form_count;
	/* A displacement counts in units of so many bytes, from so far after its branch. */
	int64_t unit_bytes, ahead_bytes;
} sets[] = {
	[ISA_A64] = { a64_forms, ARRAY_SIZE(a64_forms), 4, 0 },
	[ISA_A32] = { a32_forms, ARRAY_SIZE(a32_forms), 4, 8 },
	[ISA_T32] = { t32_forms, ARRAY_SIZE(t32_forms), 2, 4 },
};

static uint32_t encode(const struct form *form, const struct instruction *instruction,
		       uint8_t noise)
{
	const struct instruction_set *set = &sets[instruction->isa];
	bool is_wide_t32 = instruction->isa == ISA_T32 && instruction->size_bytes == 4;
	uint32_t word = form->opcode | (noise * 0x9e3779b1U & form->free_bits);

	if (instruction->target) {
		int64_t units = ((int64_t)(instruction->target->address - instruction->address) -
				 set->ahead_bytes) /
				set->unit_bytes;

		word |= ((uint32_t)units & ((1U << form->bits) - 1)) << form->low_bit;
		/* The sign, and the high part of the displacement. */
		word |= is_wide_t32 && units < 0 ? 0x07ff0000 : 0;
	}
	return is_wide_t32 ? word << 16 | word >> 16 : word;
}

static void make_image(struct reader *choices, uint64_t address, enum isa isa, struct image *image)
{
	const struct form *forms[IMAGE_INSTRUCTIONS_MAX];
	const size_t count = 1 + choose(choices, IMAGE_INSTRUCTIONS_MAX);

	*image = (struct image){ .count = count };
	for (size_t i = 0; i < count; i++) {
		forms[i] =
			&sets[isa].forms[i + 1 < count ? choose(choices, sets[isa].form_count) : 0];
		image->instructions[i] = (struct instruction){
			.address = address + image->size_bytes,
			.size_bytes = forms[i]->opcode >> 16 ? 4 : 2,
			.traits = forms[i]->traits,
			.isa = isa,
		};
		image->size_bytes += image->instructions[i].size_bytes;
	}
	for (size_t i = 0; i < count; i++) {
		struct instruction *instruction = &image->instructions[i];
		uint8_t noise = read_u8(choices);
		uint32_t word;

		if (instruction->traits & DIRECT)
			instruction->target = &image->instructions[noise % count];
		word = encode(forms[i], instruction, noise);
		memcpy(image->bytes + (instruction->address - address), &word,
		       instruction->size_bytes);
	}
}

void program_make(struct reader *choices, struct image images[static IMAGE_COUNT])
{
	/* Each is across a boundary at which an address needs a longer form. */
	static const uint64_t addresses[IMAGE_COUNT] = {
		0x4001e0, 0x41ffe0, 0xffffffe0, 0xffff800010000000, 0x5001e0, 0x50ffee,
	};

	for (size_t i = 0; i < IMAGE_COUNT; i++)
		make_image(choices, addresses[i],
			   i < A64_IMAGES  ? ISA_A64 :
			   i == A64_IMAGES ? ISA_A32 :
					     ISA_T32,
			   &images[i]);
}

const struct instruction *program_choose(struct reader *choices,
					 const struct image images[static IMAGE_COUNT],
					 bool is_64_bit)
{
	unsigned choice = read_u8(choices),
		 count = is_64_bit ? A64_IMAGES : IMAGE_COUNT - A64_IMAGES;
	const struct image *image = &images[(is_64_bit ? 0 : A64_IMAGES) + choice % count];

	return &image->instructions[choice / count % image->count];
}
