/* Formatter frames that hold several sources' trace, in short bursts, as a funnel passes it on. */
#ifndef EMULATE_FUNNEL_H
#define EMULATE_FUNNEL_H

#include "base/util.h"

#define FRAME_BYTES ((size_t)16)
#define FRAME_PAYLOAD_BYTES 15
/* A formatter repeats the source's id, so that a reader can start anywhere. */
#define FRAMES_PER_ID 16

struct funnel_input {
	uint8_t trace_id;
	const uint8_t *bytes;
	size_t left_bytes;
};

/* The most that @size_bytes of trace can take. At worst each byte has an id before it. */
static inline size_t funnel_bound(size_t size_bytes)
{
	return (size_bytes / (FRAME_PAYLOAD_BYTES / 2) + 2) * FRAME_BYTES;
}

/* Uses up the inputs, and returns the size of the frames. */
size_t funnel_format(uint8_t *frames, struct funnel_input *inputs, unsigned input_count);

#endif
