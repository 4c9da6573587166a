/*
 * The packets of an ETMv4 or ETE trace unit, for A64.
 *
 * The encoder fills a buffer of one synchronisation period. Between any two
 * waypoints or exceptions the caller checks etm_sync_due(); if so, it takes the
 * bytes and calls etm_encode_sync().
 */
#ifndef EMULATE_ETM_ENCODER_H
#define EMULATE_ETM_ENCODER_H

#include "base/util.h"

#define ETM_SYNC_PERIOD_BYTES 4096
#define ETM_RETURN_STACK_DEPTH 8
#define ETM_ATOM_STATES 56
#define ETM_PACE_SYNCS_ONLY 15

enum etm_exception_type {
	ETM_EXCEPTION_HALT = 1,
	ETM_EXCEPTION_CALL = 2,
	ETM_EXCEPTION_TRAP = 3,
	ETM_EXCEPTION_SYSTEM_ERROR = 4,
	ETM_EXCEPTION_INSTRUCTION_DEBUG = 6,
	ETM_EXCEPTION_DATA_DEBUG = 7,
	ETM_EXCEPTION_ALIGNMENT = 10,
	ETM_EXCEPTION_INSTRUCTION_FAULT = 11,
	ETM_EXCEPTION_DATA_FAULT = 12,
	ETM_EXCEPTION_IRQ = 14,
	ETM_EXCEPTION_FIQ = 15,
};

struct etm_features {
	bool is_ete, context_ids, timestamps, return_stack;
	/* The kernel's N: a request every 2^(N-1) cycles. With 0, only where they are needed. */
	uint8_t timestamp_pace;
	/* 0 for no cycle counts. */
	uint32_t cycle_threshold;
	/* TRCIDR8: how many atoms and exceptions can wait for a commit. */
	uint32_t max_speculation;
};

struct etm_context {
	uint32_t id;
	uint8_t exception_level;
};

struct etm_encoder {
	struct etm_features features;
	uint32_t size_bytes;
	/* Atoms and exceptions that wait for a commit. */
	uint32_t uncommitted;
	/* The atoms not yet in a packet, and what one more makes of them. */
	uint8_t atoms;
	struct {
		uint8_t packet, atoms;
	} after[ETM_ATOM_STATES][2];
	/* What the decoder is sure to know: nothing from before the last sync. */
	uint64_t addresses[3], timestamp;
	unsigned address_count;
	uint64_t returns[ETM_RETURN_STACK_DEPTH];
	unsigned return_top, return_count;
	uint8_t bytes[ETM_SYNC_PERIOD_BYTES + 256];
};

void etm_encoder_init(struct etm_encoder *encoder, const struct etm_features *features);
/* Completes the bytes so far, which stay in @bytes until the next call, and counts them. */
size_t etm_encoder_take(struct etm_encoder *encoder);

/* A-sync and Trace Info. Follow it with the position, or with Trace On. */
void etm_encode_sync(struct etm_encoder *encoder);
void etm_encode_position(struct etm_encoder *encoder, uint64_t address, struct etm_context context);
void etm_encode_trace_on(struct etm_encoder *encoder, uint64_t address, struct etm_context context);
void etm_encode_context(struct etm_encoder *encoder, struct etm_context context);
void etm_encode_address(struct etm_encoder *encoder, uint64_t address);
/* Follows the atom of an indirect branch. The return stack may stand in unless it @links. */
void etm_encode_target(struct etm_encoder *encoder, uint64_t address, bool links);
/* All before @return_address was executed. */
void etm_encode_exception(struct etm_encoder *encoder, enum etm_exception_type type,
			  uint64_t return_address);
/* Follows the atom of an ERET, in ETMv4 but not in ETE. */
void etm_encode_exception_return(struct etm_encoder *encoder);
/* @cycles have passed since the last count. */
void etm_encode_timestamp(struct etm_encoder *encoder, uint64_t timestamp, uint64_t cycles);
/* @cycles is at least the threshold. Returns those that did not fit in the packet. */
uint64_t etm_encode_cycles(struct etm_encoder *encoder, uint64_t cycles);
/* Commits the oldest @count elements; nothing is sent for 0. */
void etm_encode_commit(struct etm_encoder *encoder, uint32_t count);
/* Cancels the newest @count elements. If it @mispredicts, the atom before them is turned. */
void etm_encode_cancel(struct etm_encoder *encoder, uint32_t count, bool mispredicts);

static inline bool etm_has_timestamp_markers(const struct etm_features *features)
{
	return features->is_ete && features->timestamp_pace;
}

static inline bool etm_sync_due(const struct etm_encoder *encoder)
{
	return encoder->size_bytes >= ETM_SYNC_PERIOD_BYTES;
}

static inline void etm_encode_atom(struct etm_encoder *encoder, bool taken)
{
	uint8_t packet = encoder->after[encoder->atoms][taken].packet;
	uint32_t at = encoder->size_bytes;

	encoder->atoms = encoder->after[encoder->atoms][taken].atoms;
	encoder->size_bytes = at + (packet != 0);
	encoder->uncommitted += encoder->features.max_speculation != 0;
	encoder->bytes[at] = packet;
}

/* For a taken branch with link, after its atom and any target. */
static inline void etm_note_call(struct etm_encoder *encoder, uint64_t return_address)
{
	if (!encoder->features.return_stack)
		return;
	encoder->returns[++encoder->return_top % ETM_RETURN_STACK_DEPTH] = return_address;
	encoder->return_count += encoder->return_count < ETM_RETURN_STACK_DEPTH;
}

#endif
