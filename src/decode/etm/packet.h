/* The packets of ETMv4 and ETE instruction trace. */
#ifndef DECODE_ETM_PACKET_H
#define DECODE_ETM_PACKET_H

#include "decode/etm/config.h"
#include "decode/tape.h"

/* No packet is longer. */
#define PACKET_MAX_BYTES 32
#define ASYNC_ZEROS 11
#define ASYNC_END 0x80
#define FIRST_ATOM_HEADER 0xc0
#define PACKET_MAX_ATOMS 24
#define ADDRESS_HISTORY 3

enum packet_type {
	PACKET_BAD,
	PACKET_ASYNC,
	PACKET_TRACE_INFO,
	PACKET_TRACE_ON,
	PACKET_OVERFLOW,
	PACKET_DISCARD,
	PACKET_IGNORE,
	PACKET_ATOMS,
	/* It may carry a context too. */
	PACKET_ADDRESS,
	PACKET_SOURCE_ADDRESS,
	PACKET_CONTEXT,
	/* Its address follows in a packet of its own, except for a reset. */
	PACKET_EXCEPTION,
	PACKET_EXCEPTION_RETURN,
	PACKET_FUNCTION_RETURN,
	PACKET_Q,
	PACKET_COMMIT,
	/* Adds atoms, then cancels elements, then turns the newest atom; each is optional. */
	PACKET_CANCEL,
	PACKET_CYCLES,
	PACKET_TIMESTAMP,
	PACKET_TIMESTAMP_MARKER,
	PACKET_EVENT,
	PACKET_TRANSACTION,
	PACKET_INSTRUMENTATION,
};

struct packet {
	uint8_t type;
	bool has_address, is_thumb, has_context;
	/* An exception's address comes next; and it is also the last branch's target. */
	bool needs_address, address_is_target;
	bool mispredicts, in_transaction;
	/* A timestamp gives only the low seven bits. */
	bool is_slight;
	uint8_t atom_count;
	/* The oldest is bit 0. */
	uint32_t atoms;
	/* Elements committed or cancelled; for Trace Info, those still speculative. */
	uint32_t elements;
	/* For cycle counts and Trace Info. */
	uint32_t threshold;
	uint64_t address;
	/* Cycles, timestamp, exception number, Q count, events, enum transaction or operand. */
	uint64_t value;
	struct context context;
};

/* What packets are compressed against. All zeros is the state at the start. */
struct packet_history {
	uint64_t addresses[ADDRESS_HISTORY];
	/* Bit N is set if address N is T32. */
	unsigned thumb_bits;
	bool is_32_bit;
	uint32_t cycle_threshold;
	uint64_t timestamp;
};

/*
 * Parses the packet at @bytes, updates @history and returns the packet's size.
 * If it needs more bytes, it returns 0 and leaves @history alone.
 */
size_t packet_parse(const struct etm_config *config, struct packet_history *history,
		    const uint8_t *bytes, size_t size_bytes, struct packet *ret);

extern const uint32_t atom_table[0x100 - FIRST_ATOM_HEADER];

/* The atoms of a header from FIRST_ATOM_HEADER up, oldest in bit 0. Returns how many. */
static inline unsigned packet_atoms(uint8_t header, uint32_t *ret)
{
	uint32_t entry = atom_table[header - FIRST_ATOM_HEADER];

	*ret = entry >> 8;
	return entry & 0xff;
}

#endif
