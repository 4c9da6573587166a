#include "packets.h"

enum address_form {
	SHORT_1,
	SHORT_2,
	LONG_32,
	LONG_64,
	FORM_COUNT,
};

void put_byte(struct packets *packets, unsigned byte)
{
	append_uint(&packets->bytes, byte, 1);
}

static void put_varint(struct packets *packets, uint64_t count)
{
	for (; count >= 0x80; count >>= 7)
		put_byte(packets, (unsigned)count | 0x80);
	put_byte(packets, (unsigned)count);
}

void put_count(struct packets *packets, unsigned header, uint64_t count)
{
	put_byte(packets, header);
	put_varint(packets, count);
}

void put_sync(struct packets *packets, bool counts_cycles)
{
	append(&packets->bytes, "\0\0\0\0\0\0\0\0\0\0\0\x80\x01", 13);
	put_count(packets, counts_cycles ? 0x09 : 0x01, counts_cycles);
	if (counts_cycles)
		put_byte(packets, CYCLE_THRESHOLD);
	memset(packets->history, 0, sizeof(packets->history));
	packets->timestamp = 0;
}

/* The header that stands for exactly the first @count atoms, or 0. */
static unsigned atom_header(uint32_t atoms, unsigned count)
{
	static const uint8_t of_few[] = { 0, 0xf6, 0xd8, 0xf8 };
	static const uint8_t of_4[16] = { [0xe] = 0xdc, [0x0] = 0xdd, [0xa] = 0xde, [0x5] = 0xdf };
	static const uint8_t of_5[32] = {
		[0x00] = 0xd5, [0x0a] = 0xd6, [0x15] = 0xd7, [0x1e] = 0xf5
	};
	uint32_t last = 1U << (count - 1);

	atoms &= 2 * last - 1;
	if (count < 4)
		return of_few[count] | atoms;
	if ((atoms & ~last) == last - 1)
		return (atoms & last ? 0xc0 : 0xe0) | (count - 4);
	return count == 4 ? of_4[atoms] : count == 5 ? of_5[atoms] : 0;
}

void put_atoms(struct packets *packets, uint64_t atoms, unsigned count)
{
	while (count) {
		unsigned part = 24 - choose(packets->choices, 24);

		part = MIN(part, count);
		while (part > 1 && !atom_header((uint32_t)atoms, part))
			part--;
		put_byte(packets, atom_header((uint32_t)atoms, part));
		atoms >>= part;
		count -= part;
	}
}

static void remember(struct packets *packets, const struct instruction *at)
{
	memmove(packets->history + 1, packets->history, 2 * sizeof(*packets->history));
	packets->history[0].address = at->address;
	packets->history[0].is_thumb = at->isa == ISA_T32;
}

/* In @form, or a longer one if it must. @headers are those for A32 and A64, by form. */
static void put_bits(struct packets *packets, const struct instruction *at, enum address_form form,
		     const uint8_t headers[static FORM_COUNT])
{
	bool is_thumb = at->isa == ISA_T32;
	const unsigned bits[] = { 9 - is_thumb, 17 - is_thumb, 32 };
	uint64_t low = at->address >> (is_thumb ? 1 : 2);

	while (form < LONG_64 && (at->address ^ packets->history[0].address) >> bits[form])
		form++;
	put_byte(packets, headers[form] + is_thumb);
	put_byte(packets, (low & 0x7f) | (form == SHORT_2 ? 0x80 : 0));
	if (form != SHORT_1)
		put_byte(packets, low >> 7 & (form == SHORT_2 || is_thumb ? 0xff : 0x7f));
	if (form >= LONG_32)
		append_uint(&packets->bytes, at->address >> 16, form == LONG_32 ? 2 : 6);
	remember(packets, at);
}

static void put_any_form(struct packets *packets, const struct instruction *at,
			 unsigned match_header, const uint8_t headers[static FORM_COUNT])
{
	unsigned choice = read_u8(packets->choices);

	for (unsigned i = 0; i < ARRAY_SIZE(packets->history) && choice < 0x80; i++) {
		if (packets->history[i].address == at->address &&
		    packets->history[i].is_thumb == (at->isa == ISA_T32)) {
			put_byte(packets, match_header + i);
			remember(packets, at);
			return;
		}
	}
	put_bits(packets, at, choice % FORM_COUNT, headers);
}

void put_address(struct packets *packets, const struct instruction *at)
{
	put_any_form(packets, at, 0x90, (const uint8_t[]){ 0x95, 0x95, 0x9a, 0x9d });
}

void put_source_address(struct packets *packets, const struct instruction *at)
{
	put_any_form(packets, at, 0xb0, (const uint8_t[]){ 0xb4, 0xb4, 0xb6, 0xb8 });
}

static void put_context_fields(struct packets *packets, const struct instruction *at,
			       unsigned level, uint32_t context_id)
{
	put_byte(packets, 0xa0 | (at->isa == ISA_A64) << 4 | level);
	append_uint(&packets->bytes, context_id, sizeof(context_id));
}

void put_context(struct packets *packets, const struct instruction *at, unsigned level,
		 uint32_t context_id)
{
	put_byte(packets, 0x81);
	put_context_fields(packets, at, level, context_id);
}

void put_address_and_context(struct packets *packets, const struct instruction *at, unsigned level,
			     uint32_t context_id)
{
	unsigned choice = read_u8(packets->choices);

	if (choice & 1) {
		put_context(packets, at, level, context_id);
		put_address(packets, at);
		return;
	}
	put_bits(packets, at, choice & 2 ? LONG_64 : LONG_32,
		 (const uint8_t[]){ 0, 0, 0x82, 0x85 });
	put_context_fields(packets, at, level, context_id);
}

void put_timestamp(struct packets *packets, uint64_t value, bool with_cycles)
{
	/* The first after a Trace Info is whole. */
	uint64_t changed = packets->timestamp ? value ^ packets->timestamp : UINT64_MAX;
	unsigned shift = 0;

	put_byte(packets, 0x02 | with_cycles);
	for (; shift < 56 && changed >> (shift + 7); shift += 7)
		put_byte(packets, (unsigned)(value >> shift) | 0x80);
	put_byte(packets, value >> shift & (shift == 56 ? 0xff : 0x7f));
	if (with_cycles)
		put_byte(packets, choose(packets->choices, 0x80));
	packets->timestamp = value;
}

void put_cycles(struct packets *packets, uint32_t over_threshold)
{
	unsigned format = 1 + choose(packets->choices, 3);

	if (format == 3 && over_threshold < 4)
		put_byte(packets, 0x10 | over_threshold);
	else
		put_count(packets, format > 1 && over_threshold < 16 ? 0x0c : 0x0e, over_threshold);
}

void put_committing_cycles(struct packets *packets, uint32_t over_threshold, unsigned commits,
			   unsigned max_speculation)
{
	unsigned format = 1 + choose(packets->choices, 3);

	if (format == 3 && over_threshold < 4 && commits - 1 < 4) {
		put_byte(packets, 0x10 | (commits - 1) << 2 | over_threshold);
	} else if (format > 1 && over_threshold < 16 && commits - 1 < 16) {
		put_byte(packets, 0x0c);
		put_byte(packets, (commits - 1) << 4 | over_threshold);
	} else if (format > 1 && over_threshold < 16 && commits && max_speculation - commits < 16) {
		put_byte(packets, 0x0d);
		put_byte(packets, (commits + 15 - max_speculation) << 4 | over_threshold);
	} else {
		put_count(packets, 0x0e, commits);
		put_varint(packets, over_threshold);
	}
}
