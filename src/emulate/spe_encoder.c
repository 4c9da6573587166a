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

static uint8_t *begin_record(uint8_t *at, uint64_t ip, int32_t tid)
{
	at = put_packet(at, SPE_HEADER_ADDRESS + SPE_ADDRESS_PC, spe_instruction_address(ip));
	return tid >= 0 ? put_packet(at, SPE_HEADER_CONTEXT, (uint32_t)tid) : at;
}

size_t spe_encode(const struct data_access *access, int32_t tid, uint64_t timestamp,
		  uint8_t record[static SPE_RECORD_MAX_BYTES])
{
	uint8_t *at = begin_record(record, access->ip, tid);

	at = put_packet(at, SPE_HEADER_OPERATION + SPE_CLASS_MEMORY, operation_of(access));
	at = put_packet(at, SPE_HEADER_EVENTS, SPE_RETIRED);
	at = put_packet(at, SPE_HEADER_ADDRESS + SPE_ADDRESS_DATA, access->address);
	at = put_packet(at, SPE_HEADER_TIMESTAMP, timestamp);
	return (size_t)(at - record);
}

size_t spe_encode_other(uint64_t ip, const struct insn *branch, uint64_t target, int32_t tid,
			uint64_t timestamp, uint8_t record[static SPE_RECORD_MAX_BYTES])
{
	enum {
		CLASS_OF_BRANCHES = 2,
		INDEX_OF_TARGET = 1,
		EVENT_NOT_TAKEN = 1 << 6,
	};
	bool is_conditional = branch && branch->flags & INSN_CONDITIONAL;
	bool is_taken = branch && (!is_conditional || target != ip + 4);
	uint8_t *at = begin_record(record, ip, tid);

	at = put_packet(at, SPE_HEADER_OPERATION + (branch ? CLASS_OF_BRANCHES : 0),
			is_conditional | (branch && branch->kind == INSN_INDIRECT) << 1);
	at = put_packet(at, SPE_HEADER_EVENTS,
			SPE_RETIRED | (branch && !is_taken ? EVENT_NOT_TAKEN : 0));
	if (is_taken)
		at = put_packet(at, SPE_HEADER_ADDRESS + INDEX_OF_TARGET,
				spe_instruction_address(target));
	at = put_packet(at, SPE_HEADER_TIMESTAMP, timestamp);
	return (size_t)(at - record);
}
