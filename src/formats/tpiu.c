#include "formats/tpiu.h"

#define FULL_SYNC "\xff\xff\xff\x7f"
#define FULL_SYNC_BYTES 4
#define HALF_SYNC 0x7fff
/* A port sends a full sync at least every 4,096 frames. */
#define SYNC_SEARCH_BYTES ((size_t)4 * 4096 * FRAME_BYTES)

static const uint8_t *find_full_sync(const uint8_t *at, const uint8_t *end)
{
	const uint8_t *found = memmem(at, (size_t)(end - at), FULL_SYNC, FULL_SYNC_BYTES);

	return found ? found : end;
}

size_t tpiu_leading_sync_bytes(const uint8_t *bytes, size_t size_bytes)
{
	size_t length = 0;

	while (size_bytes - length >= FULL_SYNC_BYTES &&
	       memcmp(bytes + length, FULL_SYNC, FULL_SYNC_BYTES) == 0)
		length += FULL_SYNC_BYTES;
	return length;
}

bool tpiu_has_syncs(const uint8_t *bytes, size_t size_bytes)
{
	const uint8_t *end = bytes + MIN(size_bytes, SYNC_SEARCH_BYTES);

	for (const uint8_t *at = find_full_sync(bytes, end); at < end;) {
		size_t run_bytes = tpiu_leading_sync_bytes(at, (size_t)(end - at));

		/* A run at either end may be what is left of a barrier. */
		if (run_bytes % FRAME_BYTES && at - bytes >= FULL_SYNC_BYTES &&
		    end - (at + run_bytes) >= FULL_SYNC_BYTES)
			return true;
		at = find_full_sync(at + run_bytes, end);
	}
	return false;
}

size_t bytes_unless_padding(const uint8_t *bytes, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i++) {
		if (bytes[i])
			return size_bytes;
	}
	return 0;
}

/* The bytes before @stop that are not half syncs. */
static size_t payload_bytes(const struct tpiu_reader *reader)
{
	size_t size_bytes = (size_t)(reader->stop - reader->at), payload = size_bytes;

	for (size_t i = 0; i + 1 < size_bytes; i += 2)
		payload -= load_u16(reader->at + i) == HALF_SYNC ? 2 : 0;
	return payload;
}

/* The caller has counted that the payload is there. */
static void take_payload(struct tpiu_reader *reader, uint8_t *ret, size_t size_bytes)
{
	for (size_t taken = 0; taken < size_bytes; reader->at += 2) {
		if (load_u16(reader->at) == HALF_SYNC)
			continue;
		memcpy(ret + taken, reader->at, 2);
		taken += 2;
	}
}

void tpiu_reader_init(struct tpiu_reader *reader, const uint8_t *bytes, size_t size_bytes)
{
	uint8_t cut_frame[FRAME_BYTES];
	size_t payload;

	*reader = (struct tpiu_reader){ .at = bytes, .end = bytes + size_bytes };
	reader->stop = find_full_sync(bytes, reader->end);
	/* The frames before the first sync are found by counting back from it. */
	reader->cut_head_bytes = (size_t)(reader->stop - bytes) % 2;
	reader->at += reader->cut_head_bytes;
	payload = payload_bytes(reader);
	take_payload(reader, cut_frame, payload % FRAME_BYTES);
	reader->cut_head_bytes += payload % FRAME_BYTES;
	reader->frames_left = payload / FRAME_BYTES;
}

/* Goes on to what follows the sync at @stop. */
static void pass_sync(struct tpiu_reader *reader)
{
	size_t payload, odd_bytes;

	reader->at = reader->stop + FULL_SYNC_BYTES;
	reader->stop = find_full_sync(reader->at, reader->end);
	payload = payload_bytes(reader);
	odd_bytes = payload % FRAME_BYTES;
	if (reader->stop == reader->end)
		reader->cut_tail_bytes = bytes_unless_padding(reader->end - odd_bytes, odd_bytes);
	if (odd_bytes && reader->stop != reader->end)
		reader->damaged_bytes += payload;
	else
		reader->frames_left = payload / FRAME_BYTES;
}

bool tpiu_next_frame(struct tpiu_reader *reader, uint8_t ret[FRAME_BYTES])
{
	while (!reader->frames_left) {
		if (reader->stop == reader->end)
			return false;
		pass_sync(reader);
	}
	take_payload(reader, ret, FRAME_BYTES);
	reader->frames_left--;
	return true;
}
