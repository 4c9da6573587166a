#include "emulate/spe_encoder.h"

#include "decode/spe/packet.h"

static unsigned operation_of(const struct data_access *access)
{
	uint32_t word = access->word;
	bool compares = (word & 0x3fa07c00) == 0x08a07c00 || (word & 0xbfa07c00) == 0x08207c00;
	bool is_ldapr = (word & 0x3fe0fc00) == 0x38a0c000;

	if (compares || ((word & 0x3f200c00) == 0x38200000 && !is_ldapr))
		return SPE_MEMORY_EXTENDED | SPE_MEMORY_ATOMIC | SPE_MEMORY_STORE;
	/* The emulator begins an exclusive store by loading. */
	if ((word & 0x3f800000) == 0x08000000)
		return SPE_MEMORY_EXTENDED | SPE_MEMORY_EXCLUSIVE |
		       (bit_field(word, 22, 22) ? 0 : SPE_MEMORY_STORE);
	return access->is_store ? SPE_MEMORY_STORE : 0;
}

static ALWAYS_INLINE uint8_t *put_packet(uint8_t *at, uint8_t header, uint64_t payload)
{
	*at = header;
	memcpy(at + 1, &payload, spe_payload_bytes(header));
	return at + 1 + spe_payload_bytes(header);
}

/* The kernel's addresses are at EL1. */
static uint64_t spe_instruction_address(uint64_t address)
{
	return (address & SPE_ADDRESS_MASK) | address >> 63 << 61 | SPE_NON_SECURE;
}

size_t spe_encode(const struct data_access *access, int32_t tid, uint64_t timestamp,
		  uint8_t record[static SPE_RECORD_MAX_BYTES])
{
	uint8_t *at = record;

	at = put_packet(at, SPE_HEADER_ADDRESS + SPE_ADDRESS_PC,
			spe_instruction_address(access->ip));
	if (tid >= 0)
		at = put_packet(at, SPE_HEADER_CONTEXT, (uint32_t)tid);
	at = put_packet(at, SPE_HEADER_OPERATION + SPE_CLASS_MEMORY, operation_of(access));
	at = put_packet(at, SPE_HEADER_EVENTS, SPE_RETIRED);
	at = put_packet(at, SPE_HEADER_ADDRESS + SPE_ADDRESS_DATA, access->address);
	at = put_packet(at, SPE_HEADER_TIMESTAMP, timestamp);
	return (size_t)(at - record);
}
