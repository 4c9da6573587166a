#include "engine/demux.h"

#include "base/bisect.h"

/* How far to look for the frame that last named a trace id. */
#define ID_SEARCH_BYTES ((size_t)16 << 10)
#define HOLE_BYTES 512

bool demux_init(struct demux *demux, const struct recording *recording, bool vector)
{
	*demux = (struct demux){ .recording = recording, .frames = frames_create(vector) };
	if (recording->kind == RECORDING_PERF)
		return demux->frames;
	demux->used_bytes_of = calloc(recording->fragments.count + 1, sizeof(size_t));
	return demux->frames && demux->used_bytes_of;
}

void demux_deinit(struct demux *demux)
{
	free(demux->frames);
	free(demux->used_bytes_of);
}

static size_t count_used_bytes(struct demux *demux, const struct fragment *fragment)
{
	size_t used = fragment->size_bytes, *known;

	if (!demux->used_bytes_of)
		return used;
	known = &demux->used_bytes_of[fragment - demux->recording->fragments.items];
	if (*known)
		return *known;
	while (used && !fragment->bytes[used - 1])
		used--;
	demux->read_bytes += fragment->size_bytes - used;
	return *known = used ? used : fragment->size_bytes;
}

void demux_start(struct demux *demux, const struct fragment *fragment, size_t offset)
{
	size_t search_bytes = MIN(offset, ID_SEARCH_BYTES);
	uint8_t *id = &demux->frames->id;

	demux->used_bytes = count_used_bytes(demux, fragment);
	demux->fragment = fragment;
	demux->offset = offset;
	*id = TRACE_ID_NONE;
	/* A stream that goes on so long without naming its id most likely has only one. */
	if (offset && fragment->framing == FRAMING_FRAMES &&
	    !frames_last_id(fragment->bytes + offset - search_bytes, search_bytes, id))
		frames_last_id(fragment->bytes, search_bytes, id);
}

/* Zeros are only filler, whoever they belong to. */
static void add_lost(struct demux *demux, const uint8_t *bytes, size_t size_bytes,
		     enum gap_reason reason)
{
	size_t lost_bytes = 0;

	for (size_t i = 0; i < size_bytes; i++)
		lost_bytes += bytes[i] != 0;
	if (lost_bytes)
		demux->chunks[demux->chunk_count++] =
			(struct source_chunk){ SOURCE_UNKNOWN, NULL, lost_bytes, reason };
}

static void sort_frames(struct demux *demux)
{
	const struct trace_sink *sink = &demux->recording->sinks.items[demux->fragment->origin];
	const struct frames *frames = demux->frames;

	for (unsigned i = 0; i < frames->id_count; i++) {
		uint8_t id = frames->ids[i];
		struct source_chunk chunk = { sink->source_of_id[id], frames->bytes[id],
					      frames->size_bytes[id], GAP_UNKNOWN_SOURCE };

		if (id == TRACE_ID_NONE)
			add_lost(demux, chunk.bytes, chunk.size_bytes, GAP_NO_SYNC);
		else if (id != TRACE_ID_PADDING && chunk.source != SOURCE_IGNORED &&
			 (id < TRACE_ID_RESERVED || chunk.source != SOURCE_UNKNOWN))
			demux->chunks[demux->chunk_count++] = chunk;
	}
}

/*
 * Padding is a few frames long. More zeros than that are a hole, as a crash or a broken copy
 * leaves. Only the unused end of a sink's own buffer is rightly empty.
 */
static void add_holes(struct demux *demux, size_t start, size_t end)
{
	const struct fragment *fragment = demux->fragment;
	size_t hole_bytes = 0;

	for (size_t at = (start + HOLE_BYTES - 1) / HOLE_BYTES * HOLE_BYTES;
	     at < end && at + HOLE_BYTES <= demux->used_bytes; at += HOLE_BYTES) {
		const uint8_t *bytes = fragment->bytes + at;

		if (unlikely(!load_u64(bytes)) && !memcmp(bytes, bytes + 1, HOLE_BYTES - 1))
			hole_bytes += HOLE_BYTES;
	}
	if (hole_bytes)
		demux->chunks[demux->chunk_count++] =
			(struct source_chunk){ SOURCE_UNKNOWN, NULL, hole_bytes, GAP_FILE_DAMAGED };
}

static bool next_sorted(struct demux *demux)
{
	const struct sorted_stream *sorted = demux->sorted;
	size_t index = vec_first_above(&sorted->chunks, offset, demux->offset), start;
	const struct sorted_chunk *chunk;

	if (index == sorted->chunks.count) {
		demux->offset = demux->fragment->size_bytes;
		return false;
	}
	chunk = &sorted->chunks.items[index];
	start = index ? chunk[-1].position : 0;
	demux->chunks[demux->chunk_count++] =
		(struct source_chunk){ sorted->source, sorted->bytes + start,
				       chunk->position - start, GAP_NONE };
	demux->offset = chunk->offset;
	demux->lost_after = chunk->lost_after;
	return true;
}

bool demux_next(struct demux *demux, size_t end)
{
	const struct fragment *fragment = demux->fragment;
	const uint8_t *bytes;
	size_t used;

	demux->chunk_count = 0;
	demux->lost_after = false;
	if (demux->offset >= end)
		return false;
	if (demux->sorted)
		return next_sorted(demux);
	bytes = fragment->bytes + demux->offset;
	if (fragment->framing == FRAMING_RAW) {
		used = MIN(end - demux->offset, FRAMES_CHUNK_BYTES);
		demux->chunks[demux->chunk_count++] =
			(struct source_chunk){ fragment->origin, bytes, used, GAP_NONE };
	} else {
		used = frames_strip(demux->frames, bytes, end - demux->offset);
		demux->lost_after = demux->frames->barrier;
		sort_frames(demux);
		if (!used && end == fragment->size_bytes) {
			used = end - demux->offset;
			add_lost(demux, bytes, used, GAP_CUT_PACKET);
		}
	}
	add_holes(demux, demux->offset, demux->offset + used);
	demux->offset += used;
	demux->read_bytes += used;
	return used;
}

size_t demux_bytes_of(const struct demux *demux, uint32_t source)
{
	size_t size_bytes = 0;

	for (unsigned i = 0; i < demux->chunk_count; i++)
		if (demux->chunks[i].source == source || source > SOURCE_UNKNOWN)
			size_bytes += demux->chunks[i].size_bytes;
	return size_bytes;
}
