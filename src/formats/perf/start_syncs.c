#include "formats/perf/start_syncs.h"

#include "base/reader.h"

#define ASYNC_BYTES 12
/* Enough for an A-sync, and the packets after it that tell why it was sent. */
#define TAIL_BYTES 64
/* Linux asks for a sync every 4 KiB. A phone's sink asks about twice as often. */
#define PERIOD_MIN_BYTES 1024

enum header {
	HEADER_TRACE_INFO = 0x01,
	HEADER_TIMESTAMP = 0x02,
	HEADER_TIMESTAMP_CYCLES = 0x03,
	HEADER_CONTEXT = 0x81,
	HEADER_LAST_WITH_CONTEXT = 0x86,
	HEADER_FIRST_ATOM = 0xc0,
};

/* One id's bytes. The last few wait for those that follow them. */
struct id_stream {
	uint8_t tail[TAIL_BYTES];
	size_t tail_bytes;
	/* Of the first byte of @tail, and of the last sync. */
	uint64_t position, sync_position;
};

struct start_syncs {
	struct frames *frames;
	struct id_stream streams[TRACE_ID_COUNT];
	uint8_t joined[TAIL_BYTES + FRAMES_CHUNK_BYTES];
};

struct start_syncs *start_syncs_create(void)
{
	struct start_syncs *syncs = malloc(sizeof(*syncs));

	if (syncs)
		syncs->frames = frames_create(true);
	if (syncs && syncs->frames)
		return syncs;
	free(syncs);
	return NULL;
}

void start_syncs_destroy(struct start_syncs *syncs)
{
	if (syncs)
		free(syncs->frames);
	free(syncs);
}

static void skip_fields(struct reader *packets, int count)
{
	while (count)
		count -= !(read_u8(packets) & 0x80);
}

/* A unit that is in full flow says at once where it is, and as whom, with no Trace On. */
static bool is_in_flow(struct reader packets)
{
	for (;;) {
		uint8_t header = read_u8(&packets);

		if (header == HEADER_TRACE_INFO)
			skip_fields(&packets, __builtin_popcount(read_u8(&packets) & 0x1f));
		else if (header == HEADER_TIMESTAMP || header == HEADER_TIMESTAMP_CYCLES)
			skip_fields(&packets, header == HEADER_TIMESTAMP ? 1 : 2);
		else if (header < HEADER_FIRST_ATOM)
			return header >= HEADER_CONTEXT && header <= HEADER_LAST_WITH_CONTEXT;
	}
}

/* Counts the starts whose A-sync begins in the first @limit of @size_bytes. */
static uint32_t count_starts(struct id_stream *stream, const uint8_t *bytes, size_t size_bytes,
			     size_t limit, uint32_t count)
{
	static const uint8_t async[ASYNC_BYTES] = { [ASYNC_BYTES - 1] = 0x80 };
	const uint8_t *end = bytes + size_bytes;

	for (const uint8_t *at = bytes;
	     (at = memmem(at, (size_t)(end - at), async, sizeof(async))) && at < bytes + limit;) {
		uint64_t position = stream->position + (uint64_t)(at - bytes);
		size_t seen_bytes = MIN((size_t)(end - at), TAIL_BYTES) - ASYNC_BYTES;

		at += ASYNC_BYTES;
		count += !count || position - stream->sync_position < PERIOD_MIN_BYTES ||
			 !is_in_flow(reader_of(at, seen_bytes));
		stream->sync_position = position;
	}
	return count;
}

static uint32_t take_bytes(struct start_syncs *syncs, uint8_t id, uint32_t count)
{
	struct id_stream *stream = &syncs->streams[id];
	size_t size_bytes = stream->tail_bytes + syncs->frames->size_bytes[id];
	size_t limit = size_bytes - MIN(size_bytes, TAIL_BYTES);

	memcpy(syncs->joined, stream->tail, stream->tail_bytes);
	memcpy(syncs->joined + stream->tail_bytes, syncs->frames->bytes[id],
	       syncs->frames->size_bytes[id]);
	count = count_starts(stream, syncs->joined, size_bytes, limit, count);
	stream->position += limit;
	stream->tail_bytes = size_bytes - limit;
	memcpy(stream->tail, syncs->joined + limit, stream->tail_bytes);
	return count;
}

void start_syncs_count(struct start_syncs *syncs, const struct fragment *fragment,
		       const uint32_t wanted[TRACE_ID_COUNT], uint32_t ret[TRACE_ID_COUNT])
{
	struct frames *frames = syncs->frames;
	unsigned unmet = 0;
	size_t used = 1;

	for (size_t id = 0; id < TRACE_ID_COUNT; id++) {
		syncs->streams[id].tail_bytes = syncs->streams[id].position = 0;
		ret[id] = 0;
		unmet += wanted[id] != 0;
	}
	frames->id = TRACE_ID_NONE;
	for (size_t at = 0; used && unmet; at += used) {
		used = frames_strip(frames, fragment->bytes + at, fragment->size_bytes - at);
		for (const uint8_t *id = frames->ids; id < frames->ids + frames->id_count; id++) {
			if (ret[*id] >= wanted[*id])
				continue;
			ret[*id] = take_bytes(syncs, *id, ret[*id]);
			unmet -= ret[*id] >= wanted[*id];
		}
	}
	for (size_t id = 0; id < TRACE_ID_COUNT; id++) {
		struct id_stream *stream = &syncs->streams[id];

		if (stream->tail_bytes)
			ret[id] = count_starts(stream, stream->tail, stream->tail_bytes,
					       stream->tail_bytes, ret[id]);
	}
}
