#include "decode/etm/stream.h"

/* ETE's Ignore packet, with which TRBE pads its buffer. */
#define IGNORE_HEADER 0x70

void stream_feed(struct stream *stream, const uint8_t *bytes, size_t size_bytes, uint64_t position)
{
	stream->at = bytes;
	stream->end = bytes + size_bytes;
	stream->end_position = position + size_bytes;
}

void stream_desynchronise(struct stream *stream)
{
	stream->synchronised = false;
	stream->history = (struct packet_history){ 0 };
}

/* Returns whether @byte ends an A-sync. */
static bool search_byte(struct stream *stream, uint8_t byte)
{
	if (byte == ASYNC_END && stream->zeros >= ASYNC_ZEROS)
		return true;
	if (!byte) {
		stream->zeros++;
		return false;
	}
	/* Padding counts only between bytes that are not. */
	if (stream->skipped_bytes)
		stream->skipped_bytes += stream->zeros;
	stream->skipped_bytes += byte != IGNORE_HEADER;
	stream->zeros = 0;
	return false;
}

static bool search(struct stream *stream, struct stream_packet *ret)
{
	static const uint8_t async[ASYNC_ZEROS + 1] = { [ASYNC_ZEROS] = ASYNC_END };

	while (stream->at < stream->end) {
		if (!search_byte(stream, *stream->at++))
			continue;
		*ret = (struct stream_packet){ .packet.type = PACKET_ASYNC,
					       .bytes = async,
					       .size_bytes = sizeof(async),
					       .position = stream_position(stream) - sizeof(async),
					       .skipped_bytes = stream->skipped_bytes };
		stream->synchronised = true;
		stream->skipped_bytes = stream->zeros = 0;
		return true;
	}
	return false;
}

static bool parse(struct stream *stream, struct stream_packet *ret)
{
	size_t left = (size_t)(stream->end - stream->at), held = stream->partial_bytes;
	size_t added = MIN(left, PACKET_MAX_BYTES - held);

	if (!left)
		return false;
	ret->bytes = held ? stream->partial : stream->at;
	ret->position = stream_position(stream) - held;
	ret->skipped_bytes = 0;
	if (held)
		memcpy(stream->partial + held, stream->at, added);
	ret->size_bytes = packet_parse(&stream->config, &stream->history, ret->bytes, held + added,
				       &ret->packet);
	if (!ret->size_bytes) {
		memcpy(stream->partial + held, stream->at, added);
		stream->partial_bytes += added;
		stream->at += added;
		return false;
	}
	stream->partial_bytes = 0;
	/* A packet shorter than what was held is a stray zero, and the rest are zeros too. */
	if (ret->size_bytes < held)
		stream->zeros = held - ret->size_bytes;
	else
		stream->at += ret->size_bytes - held;
	return true;
}

/* A zero that starts no packet is padding if enough zeros follow it, as at the end of a buffer. */
static bool is_padding(const struct stream *stream, const struct stream_packet *packet)
{
	size_t zeros = 1 + stream->zeros;

	for (const uint8_t *at = stream->at; at < stream->end && !*at && zeros <= ASYNC_ZEROS; at++)
		zeros++;
	return !packet->bytes[0] && zeros > ASYNC_ZEROS;
}

bool stream_next(struct stream *stream, struct stream_packet *ret)
{
	if (!stream->synchronised)
		return search(stream, ret);
	if (!parse(stream, ret))
		return false;
	if (ret->packet.type != PACKET_BAD)
		return true;
	if (!is_padding(stream, ret)) {
		stream_desynchronise(stream);
		return true;
	}
	stream->synchronised = false;
	return search(stream, ret);
}

uint64_t stream_leftover_bytes(const struct stream *stream)
{
	for (size_t i = 0; i < stream->partial_bytes; i++) {
		if (stream->partial[i])
			return stream->partial_bytes;
	}
	return stream->skipped_bytes;
}
