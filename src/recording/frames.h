/* Stripping the CoreSight formatter's 16-byte frames, which interleave the bytes of many sources.
 */
#ifndef RECORDING_FRAMES_H
#define RECORDING_FRAMES_H

#include "recording/recording.h"

#define FRAME_BYTES 16
/* The most that one call strips. It is small enough for the output to stay in the cache. */
#define FRAMES_CHUNK_BYTES ((size_t)16 << 10)
#define TRACE_ID_PADDING 0
/* Ids from here up belong to the formatter itself. */
#define TRACE_ID_RESERVED 0x70
/* Ours, for bytes that come before any id. No frame can name it. */
#define TRACE_ID_NONE 0x7f

struct frames {
	/* The id that the next byte belongs to. */
	uint8_t id;
	bool vector;
	/* The last call stopped after a barrier, where the sink lost trace. */
	bool barrier;
	/* What the last call gave: which ids have bytes, in the order of their first, and how many.
	 */
	uint8_t ids[TRACE_ID_COUNT];
	unsigned id_count;
	uint32_t size_bytes[TRACE_ID_COUNT];
	/* The padding keeps a vector store within its row, and the rows off each other's cache
	 * sets. */
	uint8_t bytes[TRACE_ID_COUNT][FRAMES_CHUNK_BYTES + 64];
};

/* NULL when memory runs out; release it with free(). @vector allows vector instructions. */
struct frames *frames_create(bool vector);

/*
 * Strips up to a chunk of whole frames, and returns how many bytes it used: 0 if
 * there is not a whole frame. Frame syncs between frames are skipped.
 */
size_t frames_strip(struct frames *frames, const uint8_t *bytes, size_t size_bytes);

/* Finds the id in force after these whole frames. False if they never name one. */
bool frames_last_id(const uint8_t *bytes, size_t size_bytes, uint8_t *ret);

#endif
