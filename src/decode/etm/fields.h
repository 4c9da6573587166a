/* Reading what follows the header of the packets that the parser and the fast paths both take. */
#ifndef DECODE_ETM_FIELDS_H
#define DECODE_ETM_FIELDS_H

#include "base/reader.h"
#include "decode/etm/config.h"

#define COUNT_MAX_BYTES 5
#define CYCLES_MAX_BYTES 3

enum {
	HEADER_TIMESTAMP = 0x02,
	HEADER_TIMESTAMP_CYCLES = 0x03,
	HEADER_CYCLES_2 = 0x0c,
	HEADER_CYCLES_1 = 0x0e,
	HEADER_CYCLES_UNKNOWN = 0x0f,
	HEADER_CYCLES_3 = 0x10,
	HEADER_CYCLES_LAST = 0x1f,
	HEADER_COMMIT = 0x2d,
	HEADER_CANCEL_1 = 0x2e,
	HEADER_MISPREDICT = 0x30,
	HEADER_CANCEL_2 = 0x34,
	HEADER_CANCEL_3 = 0x38,
	HEADER_CANCEL_LAST = 0x3f,
	HEADER_TIMESTAMP_MARKER = 0x88,
	HEADER_ADDRESS_MATCH = 0x90,
	HEADER_ADDRESS_SHORT = 0x95,
	HEADER_ADDRESS_32 = 0x9a,
	HEADER_ADDRESS_64 = 0x9d,
};

static inline bool is_timestamp_header(uint8_t header)
{
	return header == HEADER_TIMESTAMP || header == HEADER_TIMESTAMP_CYCLES;
}

static inline bool is_cycles_header(uint8_t header)
{
	return header >= HEADER_CYCLES_2 && header <= HEADER_CYCLES_LAST;
}

/* @timestamp is the one before. */
static ALWAYS_INLINE uint64_t read_timestamp(struct reader *in, uint8_t header, uint64_t timestamp)
{
	/* Each byte replaces seven bits, and the ninth eight. */
	for (unsigned shift = 0; shift <= 56; shift += 7) {
		uint64_t mask = shift == 56 ? 0xff : 0x7f, byte = read_u8(in);

		timestamp = (timestamp & ~(mask << shift)) | (byte & mask) << shift;
		if (!(byte & 0x80))
			break;
	}
	/* The count places the timestamp within its window; it is not more cycles. */
	if (header == HEADER_TIMESTAMP_CYCLES)
		read_varint(in, CYCLES_MAX_BYTES);
	return timestamp;
}

/* How many elements a cycle-count packet commits. It comes before read_cycles(). */
static ALWAYS_INLINE uint32_t read_cycle_commits(struct reader *in, uint8_t header,
						 const struct etm_config *config)
{
	/* In format 2, the count shares the byte. */
	struct reader ahead = *in;

	if (!config->cycles_commit)
		return 0;
	if (header >= HEADER_CYCLES_3)
		return bit_field(header, 3, 2) + 1;
	if (header >= HEADER_CYCLES_1)
		return (uint32_t)read_varint(in, COUNT_MAX_BYTES);
	return (read_u8(&ahead) >> 4) + (header & 1 ? config->max_speculation - 15 : 1);
}

/* It is 0 if the unit lost count. */
static ALWAYS_INLINE uint64_t read_cycles(struct reader *in, uint8_t header, uint64_t threshold)
{
	if (header >= HEADER_CYCLES_3)
		return threshold + (header & 3);
	if (header < HEADER_CYCLES_1)
		return threshold + (read_u8(in) & 0xf);
	return header & 1 ? 0 : threshold + read_varint(in, CYCLES_MAX_BYTES);
}

/* The same, with no branch between the common formats. There is a byte to read in any case. */
static ALWAYS_INLINE uint64_t read_short_cycles(struct reader *in, uint8_t header,
						uint64_t threshold)
{
	uint64_t next = *in->at;
	bool is_alone = header >= HEADER_CYCLES_3, is_field = header == HEADER_CYCLES_1;

	if (unlikely((header == HEADER_CYCLES_UNKNOWN) | (is_field & next >> 7)))
		return read_cycles(in, header, threshold);
	in->at += !is_alone;
	in->left -= !is_alone;
	return threshold +
	       select_bits(is_alone, header & 3, next & select_bits(is_field, 0x7f, 0xf));
}

/* It adds atoms, then cancels elements, then turns the newest atom; each is optional. */
struct cancel {
	uint32_t elements;
	uint8_t atoms, atom_count;
	bool mispredicts;
};

static ALWAYS_INLINE struct cancel read_cancel(struct reader *in, uint8_t header)
{
	static const uint8_t atoms[] = { 0, 1, 3, 0 }, atom_counts[] = { 0, 1, 2, 1 };
	unsigned pattern = header & (header >= HEADER_CANCEL_3 ? 1 : 3);

	if (header < HEADER_MISPREDICT)
		return (struct cancel){ .elements = (uint32_t)read_varint(in, COUNT_MAX_BYTES),
					.mispredicts = header != HEADER_CANCEL_1 };
	return (struct cancel){ header >= HEADER_CANCEL_3 ? bit_field(header, 2, 1) + 2 :
							    header >= HEADER_CANCEL_2,
				atoms[pattern], atom_counts[pattern], true };
}

#endif
