#include "check.h"
#include "recording/frames.h"

#define STREAM_BYTES 40000
#define ID_COUNT 3

static const uint8_t trace_ids[ID_COUNT] = { 0x10, 0x12, 0x6f };

/* A formatter, which is given each byte with its id. */
struct formatter {
	uint8_t out[3 * STREAM_BYTES];
	size_t size_bytes;
	uint8_t id;
	/* What each id was given. */
	uint8_t given[ID_COUNT][STREAM_BYTES + FRAME_BYTES];
	size_t given_bytes[ID_COUNT];
};

static uint8_t next_byte(struct formatter *formatter, uint64_t *seed)
{
	uint8_t byte = (uint8_t)check_random(seed);

	formatter->given[formatter->id][formatter->given_bytes[formatter->id]++] = byte;
	return byte;
}

/* One even byte in @rarity names an id, which half of the time waits for a byte. */
static void add_frame(struct formatter *formatter, unsigned rarity, uint64_t *seed)
{
	uint8_t *frame = formatter->out + formatter->size_bytes;

	for (unsigned at = 0; at < FRAME_BYTES; at += 2) {
		bool first = !formatter->size_bytes && !at, is_last = at == FRAME_BYTES - 2;
		uint8_t id = formatter->id;
		bool bit;

		if (first || check_random(seed) % rarity == 0) {
			id = check_random(seed) % ID_COUNT;
			bit = !first && !is_last && check_random(seed) % 2;
			frame[at] = (uint8_t)(trace_ids[id] << 1 | 1);
			formatter->id = bit ? formatter->id : id;
		} else {
			frame[at] = next_byte(formatter, seed);
			bit = frame[at] & 1;
			frame[at] &= 0xfe;
		}
		if (!is_last)
			frame[at + 1] = next_byte(formatter, seed);
		frame[FRAME_BYTES - 1] |= bit ? (uint8_t)(1U << at / 2) : 0;
		formatter->id = id;
	}
	formatter->size_bytes += FRAME_BYTES;
}

static void check_round_trip(unsigned rarity, bool vector)
{
	static struct formatter formatter;
	struct frames *frames = frames_create(vector);
	size_t done[ID_COUNT] = { 0 };
	uint64_t seed = rarity;
	uint8_t last_id;

	CHECK(frames);
	memset(&formatter, 0, sizeof(formatter));
	while (formatter.size_bytes < STREAM_BYTES)
		add_frame(&formatter, rarity, &seed);
	for (size_t at = 0; at < formatter.size_bytes;) {
		size_t offer = FRAME_BYTES + check_random(&seed) % (2 * FRAMES_CHUNK_BYTES);

		at += frames_strip(frames, formatter.out + at,
				   MIN(offer, formatter.size_bytes - at));
		for (unsigned i = 0; i < ID_COUNT; i++) {
			size_t size_bytes = frames->size_bytes[trace_ids[i]];

			CHECK(!memcmp(frames->bytes[trace_ids[i]], formatter.given[i] + done[i],
				      size_bytes));
			done[i] += size_bytes;
		}
		CHECK(frames_last_id(formatter.out, at, &last_id));
		CHECK_EQUAL(last_id, frames->id);
	}
	CHECK(!memcmp(done, formatter.given_bytes, sizeof(done)));
	free(frames);
}

TEST(each_id_gets_back_what_it_gave)
{
	for (unsigned rarity = 1; rarity < 100000; rarity *= 5) {
		check_round_trip(rarity, false);
		check_round_trip(rarity, true);
	}
}

TEST(a_barrier_ends_the_chunk_and_forgets_the_id)
{
	uint8_t bytes[3 * FRAME_BYTES] = { 0x21, 1, 2 };
	struct frames *frames = frames_create(true);

	CHECK(frames);
	for (size_t at = FRAME_BYTES; at < (size_t)2 * FRAME_BYTES; at++)
		bytes[at] = at % 4 == 3 ? 0x7f : 0xff;
	CHECK_EQUAL(frames_strip(frames, bytes, sizeof(bytes)), 2 * FRAME_BYTES);
	CHECK(frames->barrier);
	CHECK_EQUAL(frames->size_bytes[0x10], 14);
	CHECK_EQUAL(frames->id, TRACE_ID_NONE);
	free(frames);
}
