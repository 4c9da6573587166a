/* What a protocol's back end looks like to the layer that feeds it. */
#ifndef DECODE_DECODER_H
#define DECODE_DECODER_H

#include "decode/walker.h"

/* Turns one source's bytes, free of frames, into calls on a walker. A back end embeds it. */
struct decoder {
	/* The bytes may begin and end anywhere, even inside a packet. */
	void (*feed)(struct decoder *decoder, const uint8_t *bytes, size_t size_bytes);
	/* Ends the stream. What is fed next is a new one, and positions count on. */
	void (*finish)(struct decoder *decoder);
	void (*destroy)(struct decoder *decoder);
	/* Of the next byte to be fed. feed() advances it; the caller zeroes it for a new fragment.
	 */
	uint64_t position;
};

#endif
