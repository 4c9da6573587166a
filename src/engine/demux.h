/* The demultiplexer: it reads a stretch of a fragment a chunk at a time, sorted by source. */
#ifndef ENGINE_DEMUX_H
#define ENGINE_DEMUX_H

#include "recording/frames.h"

/* What one source has in a chunk. */
struct source_chunk {
	/* An index into the recording's sources, or SOURCE_UNKNOWN. */
	uint32_t source;
	const uint8_t *bytes;
	size_t size_bytes;
	/* For SOURCE_UNKNOWN: why nobody can decode the bytes. */
	enum gap_reason reason;
};

struct sorted_chunk {
	/* Where it ends: in the fragment, and in the source's bytes. */
	uint64_t offset, position;
	bool lost_after;
};

/* One source's bytes in a fragment, with the frames already stripped. */
struct sorted_stream {
	uint32_t source;
	uint8_t *bytes;
	size_t size_bytes;
	VEC(struct sorted_chunk) chunks;
};

struct demux {
	const struct recording *recording;
	const struct fragment *fragment;
	struct frames *frames;
	size_t offset;
	/* The fragment's size, less the empty end of a buffer that did not fill. */
	size_t used_bytes;
	/* The same by fragment, or 0 until it is known. NULL for a perf.data, which has no such
	 * end. */
	size_t *used_bytes_of;
	/* If the caller sets it, this is read in place of the fragment, which is then read whole.
	 */
	const struct sorted_stream *sorted;
	uint64_t read_bytes;

	/* The last chunk, and whether the sink lost trace after it. */
	struct source_chunk chunks[TRACE_ID_COUNT];
	unsigned chunk_count;
	bool lost_after;
};

/* False when memory runs out. */
bool demux_init(struct demux *demux, const struct recording *recording, bool vector);
void demux_deinit(struct demux *demux);

/* Away from the start of a framed fragment, the trace id in force is a good guess. */
void demux_start(struct demux *demux, const struct fragment *fragment, size_t offset);
/* Takes the next chunk before the offset @end. False if there is none. */
bool demux_next(struct demux *demux, size_t end);
/* What one source has in the last chunk; or all of them, for any number that is none's. */
size_t demux_bytes_of(const struct demux *demux, uint32_t source);

#endif
