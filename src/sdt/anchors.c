#include "sdt/anchors.h"

#define SEARCH_BYTES 2048
#define FIRST_PRESERVED_REGISTER 19

static bool is_adrp(uint32_t word, unsigned base)
{
	return (word & 0x9f00001f) == (0x90000000 | base);
}

/* Whether the next instruction may be out of reach, or see another value in @base. */
static bool ends_run(uint32_t word, unsigned base)
{
	bool is_call = (word & 0xfc000000) == 0x94000000 || (word & 0xfeff0000) == 0xd63f0000;
	bool is_jump = (word & 0xfc000000) == 0x14000000 || (word & 0xfe000000) == 0xd6000000;
	bool is_pair_load = (word & 0x3a400000) == 0x28400000;
	bool is_test = (word & 0x7c000000) == 0x34000000 || (word & 0xff000000) == 0x54000000;

	if (is_call)
		return base < FIRST_PRESERVED_REGISTER;
	return is_jump || (is_pair_load && bit_field(word, 14, 10) == base) ||
	       (!is_test && bit_field(word, 4, 0) == base);
}

/* Whether it adds a constant to @base: as an add, or as a load or store of a general register. */
static bool adds_to(uint32_t word, unsigned base, uint64_t *ret)
{
	bool is_add = (word & 0xffc00000) == 0x91000000,
	     is_access = (word & 0x3f000000) == 0x39000000;

	*ret = (uint64_t)bit_field(word, 21, 10) << (is_access ? word >> 30 : 0);
	return (is_add || is_access) && bit_field(word, 9, 5) == base;
}

struct anchor_clues anchor_clues_at(const struct elf_file *file, const struct sdt_site *site,
				    unsigned base)
{
	struct anchor_clues clues = { 0 };
	uint64_t at = site->offset, end = MIN(at + SEARCH_BYTES, file->size_bytes), low_bits;
	uint32_t word;

	do {
		if (at < 4 || site->offset - at >= SEARCH_BYTES)
			return clues;
		at -= 4;
		word = load_u32(file->bytes + at);
	} while (!ends_run(word, base));
	if (!is_adrp(word, base))
		return clues;
	uint64_t pages =
		sdt_extend(bit_field(word, 23, 5) << 2 | bit_field(word, 30, 29), 21, true);

	clues.page = (((site->address - (site->offset - at)) >> 12) + pages) << 12;
	/* The compiler cannot know what else shares the page, so it adds only this label's bits. */
	for (at += 4; at + 4 <= end; at += 4) {
		word = load_u32(file->bytes + at);
		if (adds_to(word, base, &low_bits))
			clues.address = clues.page + low_bits;
		if (clues.address || ends_run(word, base))
			break;
	}
	return clues;
}
