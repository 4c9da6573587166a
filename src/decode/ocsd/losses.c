#include "decode/ocsd/losses.h"

/* ETE's Ignore packet, with which a TRBE buffer is filled. */
#define FILLER_BYTE 0x70

enum packet_class {
	PACKET_ORDINARY,
	PACKET_ASYNC,
	PACKET_BAD,
	PACKET_CUT,
	PACKET_OVERFLOW,
	/* After these, too, libopencsd waits for an A-sync. */
	PACKET_DISCARD,
	PACKET_UNSYNCHRONISED,
};

static enum packet_class classify_etm4(const ocsd_etmv4_i_pkt *packet)
{
	switch (packet->type) {
	case ETM4_PKT_I_ASYNC:
		return PACKET_ASYNC;
	case ETM4_PKT_I_BAD_SEQUENCE:
	case ETM4_PKT_I_BAD_TRACEMODE:
	case ETM4_PKT_I_RESERVED:
	case ETM4_PKT_I_RESERVED_CFG:
		return PACKET_BAD;
	case ETM4_PKT_I_INCOMPLETE_EOT:
		return PACKET_CUT;
	case ETM4_PKT_I_OVERFLOW:
		return PACKET_OVERFLOW;
	case ETM4_PKT_I_DISCARD:
		return PACKET_DISCARD;
	case ETM4_PKT_I_NOTSYNC:
		return PACKET_UNSYNCHRONISED;
	default:
		return PACKET_ORDINARY;
	}
}

static enum packet_class classify_etm3(const ocsd_etmv3_pkt *packet)
{
	switch (packet->type) {
	case ETM3_PKT_A_SYNC:
		return PACKET_ASYNC;
	case ETM3_PKT_BAD_SEQUENCE:
	case ETM3_PKT_BAD_TRACEMODE:
	case ETM3_PKT_RESERVED:
		return PACKET_BAD;
	case ETM3_PKT_INCOMPLETE_EOT:
		return PACKET_CUT;
	case ETM3_PKT_NOTSYNC:
		return PACKET_UNSYNCHRONISED;
	default:
		return PACKET_ORDINARY;
	}
}

static enum packet_class classify_ptm(const ocsd_ptm_pkt *packet)
{
	switch (packet->type) {
	case PTM_PKT_A_SYNC:
		return PACKET_ASYNC;
	case PTM_PKT_BAD_SEQUENCE:
	case PTM_PKT_RESERVED:
		return PACKET_BAD;
	case PTM_PKT_INCOMPLETE_EOT:
		return PACKET_CUT;
	case PTM_PKT_NOTSYNC:
		return PACKET_UNSYNCHRONISED;
	default:
		return PACKET_ORDINARY;
	}
}

static enum packet_class classify(enum trace_protocol protocol, const void *fields)
{
	if (protocol == PROTOCOL_ETMV3)
		return classify_etm3(fields);
	return protocol == PROTOCOL_PTM ? classify_ptm(fields) : classify_etm4(fields);
}

static bool is_padding(const struct tree_packet *packet)
{
	for (size_t i = 0; i < packet->size_bytes; i++)
		if (packet->bytes[i] && packet->bytes[i] != FILLER_BYTE)
			return false;
	return true;
}

static void write_gap(struct losses *losses, enum gap_reason reason, uint64_t position,
		      uint64_t size_bytes)
{
	walker_set_position(losses->walker, position);
	walker_lose(losses->walker, reason, size_bytes);
}

static void write_pending(struct losses *losses)
{
	if (losses->pending)
		write_gap(losses, losses->pending, losses->pending_position, losses->pending_bytes);
	losses->pending = GAP_NONE;
}

static void write_skipped(struct losses *losses)
{
	if (losses->skipped_trace && !losses->cause)
		write_gap(losses, GAP_NO_SYNC, losses->skipped_position, losses->skipped_bytes);
	else if (losses->skipped_trace)
		walker_mark(losses->walker, (struct mark){ .kind = MARK_GAP,
							   .reason = losses->cause,
							   .gap = { .amount = losses->skipped_bytes,
								    .repeated = true } });
	losses->cause = GAP_NONE;
	losses->skipped_bytes = 0;
	losses->skipped_trace = false;
}

static void skip(struct losses *losses, const struct tree_packet *packet)
{
	if (!losses->skipped_bytes)
		losses->skipped_position = packet->position;
	losses->skipped_bytes += packet->size_bytes;
	losses->skipped_trace |= !is_padding(packet);
}

static void lose(struct losses *losses, enum gap_reason reason, uint64_t position,
		 uint64_t size_bytes)
{
	losses->synchronised = false;
	losses->pending = losses->cause = reason;
	losses->pending_position = position;
	losses->pending_bytes = size_bytes;
}

void losses_see_packet(struct losses *losses, enum trace_protocol protocol,
		       const struct tree_packet *packet)
{
	enum packet_class class = classify(protocol, packet->fields);

	write_pending(losses);
	if (class == PACKET_ASYNC) {
		write_skipped(losses);
		losses->synchronised = true;
	} else if (!losses->synchronised || class == PACKET_UNSYNCHRONISED) {
		losses->synchronised = false;
		skip(losses, packet);
	} else if (class == PACKET_OVERFLOW) {
		lose(losses, GAP_OVERFLOW, packet->position, 0);
	} else if (class == PACKET_DISCARD || (class != PACKET_ORDINARY && is_padding(packet))) {
		losses->synchronised = false;
	} else if (class != PACKET_ORDINARY) {
		lose(losses, class == PACKET_BAD ? GAP_BAD_PACKET : GAP_CUT_PACKET,
		     packet->position, packet->size_bytes);
	}
}

void losses_see_failure(struct losses *losses, uint64_t position)
{
	if (losses->synchronised)
		lose(losses, GAP_BAD_PACKET, position, 0);
}

void losses_finish(struct losses *losses)
{
	write_pending(losses);
	write_skipped(losses);
	losses->synchronised = false;
}
