/* Cutting a source's bytes into packets: finding synchronisation, and joining split packets. */
#ifndef DECODE_ETM_STREAM_H
#define DECODE_ETM_STREAM_H

#include "decode/etm/packet.h"

/* All zeros but for @config is a stream at its start. */
struct stream {
	struct etm_config config;
	struct packet_history history;
	/* What is left of the bytes being fed, and the position of their end. */
	const uint8_t *at, *end;
	uint64_t end_position;

	bool synchronised;
	/* While not synchronised: the bytes passed over that are not padding, and the zeros since.
	 */
	uint64_t skipped_bytes, zeros;

	/* The start of a packet that the last bytes ended in. */
	uint8_t partial[PACKET_MAX_BYTES];
	size_t partial_bytes;
};

/* A packet and its bytes, which last until the next call. */
struct stream_packet {
	struct packet packet;
	const uint8_t *bytes;
	size_t size_bytes;
	uint64_t position;
	/* For the A-sync that ends a search: how many bytes of trace it passed over. */
	uint64_t skipped_bytes;
};

static inline uint64_t stream_position(const struct stream *stream)
{
	return stream->end_position - (uint64_t)(stream->end - stream->at);
}

/* @position is that of the first byte. */
void stream_feed(struct stream *stream, const uint8_t *bytes, size_t size_bytes, uint64_t position);
/* False when the bytes are used up. A bad packet ends synchronisation. */
bool stream_next(struct stream *stream, struct stream_packet *ret);
/* Gives up on the packets until the next A-sync. */
void stream_desynchronise(struct stream *stream);
/* How many bytes are left that never became a packet, not counting padding. */
uint64_t stream_leftover_bytes(const struct stream *stream);

#endif
