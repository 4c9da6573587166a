#include "engine/demux.h"

/* How far to look for the frame that last named a trace id. */
#define ID_SEARCH_BYTES ((size_t)16 << 10)
#define HOLE_BYTES 512

bool reading_init(struct reading *reading, const struct recording *recording, bool vector)
{
	reading->recording = recording;
	reading->fragment = NULL;
	reading->frames = frames_create(vector);
	return reading->frames;
}

void reading_deinit(struct reading *reading)
{
	free(reading->frames);
}

static size_t count_used_bytes(const struct recording *recording, const struct fragment *fragment)
{
	size_t used = fragment->size_bytes;

	while (recording->kind != RECORDING_PERF && used && !fragment->bytes[used - 1])
		used--;
	return used ? used : fragment->size_bytes;
}

void reading_start(struct reading *reading, const struct fragment *fragment, size_t offset)
{
	size_t search_bytes = MIN(offset, ID_SEARCH_BYTES);
	uint8_t *id = &reading->frames->id;

	if (fragment != reading->fragment)
		reading->used_bytes = count_used_bytes(reading->recording, fragment);
	reading->fragment = fragment;
	reading->offset = offset;
	*id = TRACE_ID_NONE;
	/* A stream that goes on so long without naming its id most likely has only one. */
	if (offset && fragment->framing == FRAMING_FRAMES &&
	    !frames_last_id(fragment->bytes + offset - search_bytes, search_bytes, id))
		frames_last_id(fragment->bytes, search_bytes, id);
}

/* Zeros are only filler, whoever they belong to. */
static void add_lost(struct reading *reading, const uint8_t *bytes, size_t size_bytes,
		     enum gap_reason reason)
{
	size_t lost_bytes = 0;

	for (size_t i = 0; i < size_bytes; i++)
		lost_bytes += bytes[i] != 0;
	if (lost_bytes)
		reading->pieces[reading->piece_count++] =
			(struct piece){ SOURCE_UNKNOWN, NULL, lost_bytes, reason };
}

static void sort_frames(struct reading *reading)
{
	const struct trace_sink *sink = &reading->recording->sinks.items[reading->fragment->origin];
	const struct frames *frames = reading->frames;

	for (unsigned i = 0; i < frames->id_count; i++) {
		uint8_t id = frames->ids[i];
		struct piece piece = { sink->source_of_id[id], frames->bytes[id],
				       frames->size_bytes[id], GAP_UNKNOWN_SOURCE };

		if (id == TRACE_ID_NONE)
			add_lost(reading, piece.bytes, piece.size_bytes, GAP_NO_SYNC);
		else if (id != TRACE_ID_PADDING && id < TRACE_ID_RESERVED &&
			 piece.source != SOURCE_IGNORED)
			reading->pieces[reading->piece_count++] = piece;
	}
}

/*
 * Padding is a few frames long. More zeros than that are a hole, as a crash or a broken copy
 * leaves. Only the unused end of a sink's own buffer is rightly empty.
 */
static void add_holes(struct reading *reading, size_t start, size_t end)
{
	const struct fragment *fragment = reading->fragment;
	size_t hole_bytes = 0;

	for (size_t at = (start + HOLE_BYTES - 1) / HOLE_BYTES * HOLE_BYTES;
	     at < end && at + HOLE_BYTES <= reading->used_bytes; at += HOLE_BYTES) {
		const uint8_t *bytes = fragment->bytes + at;

		if (unlikely(!load_u64(bytes)) && !memcmp(bytes, bytes + 1, HOLE_BYTES - 1))
			hole_bytes += HOLE_BYTES;
	}
	if (hole_bytes)
		reading->pieces[reading->piece_count++] =
			(struct piece){ SOURCE_UNKNOWN, NULL, hole_bytes, GAP_FILE_DAMAGED };
}

bool reading_next(struct reading *reading, size_t end)
{
	const struct fragment *fragment = reading->fragment;
	const uint8_t *bytes;
	size_t used;

	reading->piece_count = 0;
	reading->lost_after = false;
	if (reading->offset >= end)
		return false;
	bytes = fragment->bytes + reading->offset;
	if (fragment->framing == FRAMING_RAW) {
		used = MIN(end - reading->offset, FRAMES_CHUNK_BYTES);
		reading->pieces[reading->piece_count++] =
			(struct piece){ fragment->origin, bytes, used, GAP_NONE };
	} else {
		used = frames_strip(reading->frames, bytes, end - reading->offset);
		reading->lost_after = reading->frames->barrier;
		sort_frames(reading);
		if (!used && end == fragment->size_bytes) {
			used = end - reading->offset;
			add_lost(reading, bytes, used, GAP_CUT_PACKET);
		}
	}
	add_holes(reading, reading->offset, reading->offset + used);
	reading->offset += used;
	return used;
}

static void add_source(struct source_list *list, uint32_t source)
{
	unsigned at = 0;

	while (at < list->count && list->sources[at] < source)
		at++;
	if (at < list->count && list->sources[at] == source)
		return;
	memmove(list->sources + at + 1, list->sources + at, (list->count++ - at) * sizeof(source));
	list->sources[at] = source;
}

void reading_list_sources(struct reading *reading, const struct fragment *fragment,
			  struct source_list *ret)
{
	ret->count = 0;
	reading_start(reading, fragment, 0);
	while (reading_next(reading, fragment->size_bytes)) {
		for (unsigned i = 0; i < reading->piece_count; i++)
			add_source(ret, reading->pieces[i].source);
	}
}
