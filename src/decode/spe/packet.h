/* The packets of Arm's Statistical Profiling Extension. */
#ifndef DECODE_SPE_PACKET_H
#define DECODE_SPE_PACKET_H

#include "base/reader.h"

enum spe_kind {
	SPE_BAD,
	SPE_PADDING,
	SPE_END,
	SPE_TIMESTAMP,
	SPE_EVENTS,
	SPE_DATA_SOURCE,
	SPE_CONTEXT,
	SPE_OPERATION,
	SPE_ADDRESS,
	SPE_COUNTER,
};

/* First bytes, before an index is added. Events and sources may have payloads of other sizes. */
enum spe_header {
	SPE_HEADER_END = 0x01,
	SPE_HEADER_OPERATION = 0x48,
	SPE_HEADER_EVENTS = 0x52,
	SPE_HEADER_CONTEXT = 0x64,
	SPE_HEADER_TIMESTAMP = 0x71,
	SPE_HEADER_COUNTER = 0x98,
	SPE_HEADER_ADDRESS = 0xb0,
};

/* The indexes of each kind. */
enum {
	SPE_ADDRESS_PC = 0,
	SPE_ADDRESS_TARGET = 1,
	SPE_ADDRESS_DATA = 2,
	SPE_ADDRESS_PHYSICAL = 3,
	SPE_COUNTER_TOTAL = 0,
	SPE_CLASS_MEMORY = 1,
	SPE_CLASS_BRANCH = 2,
};

/* The payload of a memory operation. The last two bits count only with the one before. */
enum spe_memory_bit {
	SPE_MEMORY_STORE = 1 << 0,
	SPE_MEMORY_EXTENDED = 1 << 1,
	SPE_MEMORY_ATOMIC = 1 << 2,
	SPE_MEMORY_EXCLUSIVE = 1 << 3,
};

/* The payload of a branch operation. */
enum spe_branch_bit {
	SPE_BRANCH_CONDITIONAL = 1 << 0,
	SPE_BRANCH_INDIRECT = 1 << 1,
};

enum spe_event {
	SPE_RETIRED = 1 << 1,
	SPE_L1_ACCESS = 1 << 2,
	SPE_L1_REFILL = 1 << 3,
	SPE_TLB_ACCESS = 1 << 4,
	SPE_TLB_WALK = 1 << 5,
	SPE_NOT_TAKEN = 1 << 6,
	SPE_MISPREDICTED = 1 << 7,
	SPE_LLC_ACCESS = 1 << 8,
	SPE_LLC_MISS = 1 << 9,
	SPE_REMOTE = 1 << 10,
	SPE_L2_ACCESS = 1 << 19,
	SPE_L2_MISS = 1 << 20,
};

#define SPE_ADDRESS_MASK ((1ULL << 56) - 1)
#define SPE_NON_SECURE (1ULL << 63)

struct spe_packet {
	enum spe_kind kind;
	unsigned index;
	uint64_t payload;
};

static inline unsigned spe_payload_bytes(uint8_t header)
{
	return 1U << bit_field(header, 5, 4);
}

static ALWAYS_INLINE struct spe_packet spe_classify(uint8_t header)
{
	if ((header & 0xf8) == SPE_HEADER_ADDRESS)
		return (struct spe_packet){ SPE_ADDRESS, header & 7U, 0 };
	if ((header & 0xf8) == SPE_HEADER_COUNTER)
		return (struct spe_packet){ SPE_COUNTER, header & 7U, 0 };
	if ((header & 0xfc) == SPE_HEADER_OPERATION)
		return (struct spe_packet){ SPE_OPERATION, header & 3U, 0 };
	if ((header & 0xfc) == SPE_HEADER_CONTEXT)
		return (struct spe_packet){ SPE_CONTEXT, header & 3U, 0 };
	if ((header & 0xce) == 0x42)
		return (struct spe_packet){ header & 1 ? SPE_DATA_SOURCE : SPE_EVENTS, 0, 0 };
	return (struct spe_packet){ header == SPE_HEADER_TIMESTAMP ? SPE_TIMESTAMP : SPE_BAD, 0,
				    0 };
}

/* Steps over at least one byte. A packet that is cut short leaves @from overrun. */
static ALWAYS_INLINE struct spe_packet spe_read_packet(struct reader *from)
{
	uint8_t header = read_u8(from);
	struct spe_packet packet;
	unsigned high_index = 0;
	bool extended = (header & 0xfc) == 0x20;

	if (unlikely(extended)) {
		high_index = (header & 3U) << 3;
		header = read_u8(from);
	}
	/* After a prefix, 0 asks for alignment, and the bytes up to there are padding too. */
	if (!header)
		return (struct spe_packet){ .kind = SPE_PADDING };
	if (header == SPE_HEADER_END && !extended)
		return (struct spe_packet){ .kind = SPE_END };
	packet = spe_classify(header);
	if (unlikely(!packet.kind || (extended && packet.kind < SPE_ADDRESS)))
		return (struct spe_packet){ .kind = SPE_BAD };
	packet.index += high_index;
	unsigned size_bytes = spe_payload_bytes(header);

	if (likely(from->left >= 8)) {
		packet.payload = load_u64(from->at) & UINT64_MAX >> (64 - 8 * size_bytes);
		read_bytes(from, size_bytes);
	} else {
		packet.payload = read_uint(from, size_bytes);
	}
	return packet;
}

/* Returns the name of the packet's kind, and writes its fields. */
const char *spe_describe(const struct spe_packet *packet, char *text, size_t size_bytes);

#endif
