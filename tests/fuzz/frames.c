/* Formatter frames, against a reader that takes one byte at a time; and a trace port's syncs. */
#include "base/map.h"
#include "formats/tpiu.h"
#include "fuzz.h"

#define FULL_SYNC 0x7fffffffU

/* For each id, a digest of its bytes and of the barriers between them. */
struct streams {
	uint64_t digests[TRACE_ID_COUNT];
	uint8_t id;
};

static void add_byte(struct streams *streams, uint8_t id, unsigned byte)
{
	streams->digests[id] = streams->digests[id] * 0x100000001b3 + byte + 1;
}

static void add_barrier(struct streams *streams)
{
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		add_byte(streams, (uint8_t)id, 0x100);
}

static void read_frame(struct streams *streams, const uint8_t *frame)
{
	uint8_t owner = streams->id;

	for (unsigned i = 0; i < FRAME_BYTES - 1; i++) {
		unsigned flag = frame[FRAME_BYTES - 1] >> i / 2 & 1;

		if (i % 2) {
			add_byte(streams, owner, frame[i]);
		} else if (frame[i] & 1) {
			owner = flag ? streams->id : frame[i] >> 1;
			streams->id = frame[i] >> 1;
		} else {
			owner = streams->id;
			add_byte(streams, owner, frame[i] | flag);
		}
	}
}

/* Returns whether every frame was at a multiple of its size. */
static bool read_slowly(struct reader input, struct streams *streams)
{
	bool aligned = true;

	while (input.left >= FRAME_BYTES) {
		size_t sync_bytes = tpiu_leading_sync_bytes(input.at, FRAME_BYTES);

		if (sync_bytes == FRAME_BYTES) {
			add_barrier(streams);
			streams->id = TRACE_ID_NONE;
		} else if (sync_bytes) {
			aligned = false;
		} else {
			read_frame(streams, input.at);
		}
		read_bytes(&input, sync_bytes ? sync_bytes : FRAME_BYTES);
	}
	return aligned;
}

static void check_strip(struct reader input, const struct streams *expected, bool vector,
			size_t piece_bytes)
{
	/* They are large, and a new one costs more than a run. */
	static struct frames *kept[2];
	struct streams streams = { 0 };
	struct frames *frames = kept[vector] = kept[vector] ? kept[vector] : frames_create(vector);

	REQUIRE(frames);
	frames->id = TRACE_ID_NONE;
	for (size_t used; (used = frames_strip(frames, input.at, MIN(input.left, piece_bytes)));) {
		for (const uint8_t *id = frames->ids; id < frames->ids + frames->id_count; id++)
			for (size_t i = 0; i < frames->size_bytes[*id]; i++)
				add_byte(&streams, *id, frames->bytes[*id][i]);
		if (frames->barrier)
			add_barrier(&streams);
		REQUIRE(read_bytes(&input, used));
	}
	REQUIRE(input.left < FRAME_BYTES);
	REQUIRE_EQUAL(frames->id, expected->id);
	REQUIRE(!memcmp(streams.digests, expected->digests, sizeof(streams.digests)));
}

/* No byte may be counted twice. */
static void check_port(struct reader input)
{
	struct tpiu_reader reader;
	uint8_t frame[FRAME_BYTES];
	size_t size_bytes = 0;

	tpiu_has_syncs(input.at, input.left);
	tpiu_reader_init(&reader, input.at, input.left);
	while (tpiu_next_frame(&reader, frame)) {
		REQUIRE(load_u32(frame) != FULL_SYNC);
		size_bytes += FRAME_BYTES;
	}
	REQUIRE(size_bytes + reader.cut_head_bytes + reader.cut_tail_bytes + reader.damaged_bytes <=
		input.left);
}

void fuzz_frames(struct reader input)
{
	struct streams expected = { .id = TRACE_ID_NONE };
	size_t piece_bytes = FRAME_BYTES + read_u8(&input);
	uint8_t last_id = TRACE_ID_NONE;

	if (read_slowly(input, &expected)) {
		frames_last_id(input.at, input.left - input.left % FRAME_BYTES, &last_id);
		REQUIRE_EQUAL(last_id, expected.id);
	}
	check_strip(input, &expected, false, SIZE_MAX);
	check_strip(input, &expected, true, SIZE_MAX);
	check_strip(input, &expected, true, piece_bytes);
	check_port(input);
}
