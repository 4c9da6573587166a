#include "run/reading.h"

/* How far to look for the frame that last named a trace id. */
#define ID_SEARCH_BYTES ((size_t)16 << 10)

bool reading_init(struct reading *reading, const struct recording *recording, bool vector)
{
	reading->recording = recording;
	reading->frames = frames_create(vector);
	return reading->frames;
}

void reading_deinit(struct reading *reading)
{
	free(reading->frames);
}

void reading_start(struct reading *reading, const struct fragment *fragment, size_t offset)
{
	size_t search_bytes = MIN(offset, ID_SEARCH_BYTES);
	uint8_t *id = &reading->frames->id;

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
	if (fragment->framing == FRAMING_RAW) {
		add_source(ret, fragment->origin);
		return;
	}
	reading_start(reading, fragment, 0);
	while (reading_next(reading, fragment->size_bytes)) {
		for (unsigned i = 0; i < reading->piece_count; i++)
			add_source(ret, reading->pieces[i].source);
	}
}
