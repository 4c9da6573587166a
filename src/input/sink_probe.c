/*
 * Each layout is tried on a sample: raw, frames at each of 16 offsets, and
 * frames with port syncs. Three tests choose, in this order:
 *
 * 1. Bytes that are not frames read as a stream of reserved trace ids.
 * 2. The right layout shows every A-sync; a wrong one breaks some.
 * 3. Trace repeats itself. Frames read at a wrong even offset keep their ids and
 *    many A-syncs, but flip low bits and swap one byte a frame, so the right
 *    offset gives the fewest distinct runs of three bytes.
 */
#include "input/sink_probe.h"

#include "input/tpiu.h"

#define FIRST_SAMPLE_BYTES ((size_t)64 << 10)
#define MAX_SAMPLE_BYTES ((size_t)SINK_PROBE_MAX_MIB << 20)

#define ID_FLUSH 0x7b
#define ID_TRIGGER 0x7d

#define TRIGRAM_HASH_BITS 18
/* A sink ends on a whole frame, so that offset wins when a tiny dump says no more than this. */
#define WHOLE_END_TRIGRAMS 4

struct stream {
	uint32_t last_bytes;
	uint32_t zeros;
	bool synced;
};

struct trial {
	unsigned sync_zeros;
	/* TRACE_ID_NONE until a frame gives one. */
	uint8_t id;
	size_t id_changes, reserved_ids, syncs, new_trigrams;
	struct stream streams[TRACE_ID_COUNT];
	uint8_t seen_trigrams[(1 << TRIGRAM_HASH_BITS) / 8];
};

struct verdict {
	enum capture_layout layout;
	size_t first_frame_offset;
	size_t syncs, cost;
};

static void take_byte(struct trial *trial, uint8_t byte)
{
	struct stream *stream = &trial->streams[trial->id];
	uint32_t hash;

	stream->last_bytes = (stream->last_bytes << 8 | byte) & 0xffffff;
	hash = stream->last_bytes * 0x9e3779b1U >> (32 - TRIGRAM_HASH_BITS);
	trial->new_trigrams += !(trial->seen_trigrams[hash / 8] >> hash % 8 & 1);
	trial->seen_trigrams[hash / 8] |= (uint8_t)(1 << hash % 8);
	if (byte == 0x80 && stream->zeros >= trial->sync_zeros && trial->id != TRACE_ID_NONE &&
	    trial->id < TRACE_ID_RESERVED) {
		stream->synced = true;
		trial->syncs++;
	}
	stream->zeros = byte ? 0 : stream->zeros + 1;
}

static void take_id(struct trial *trial, uint8_t id)
{
	trial->id = id;
	trial->id_changes++;
	trial->reserved_ids += id >= TRACE_ID_RESERVED && id != ID_FLUSH && id != ID_TRIGGER;
}

static void take_frame(struct trial *trial, const uint8_t *frame)
{
	if (tpiu_leading_sync_bytes(frame, FRAME_BYTES) == FRAME_BYTES)
		return;
	for (unsigned at = 0; at < FRAME_BYTES; at += 2) {
		uint8_t flag = frame[FRAME_BYTES - 1] >> at / 2 & 1;
		bool is_id = frame[at] & 1;

		if (!is_id)
			take_byte(trial, frame[at] | flag);
		/* Beside an id, the flag says that the next byte is still the old id's. */
		if (is_id && !flag)
			take_id(trial, frame[at] >> 1);
		if (at + 2 < FRAME_BYTES)
			take_byte(trial, frame[at + 1]);
		if (is_id && flag)
			take_id(trial, frame[at] >> 1);
	}
}

/* Fills in the scores of @verdict, whose layout is set. */
static void try_layout(struct trial *trial, const uint8_t *bytes, size_t size_bytes,
		       struct verdict *verdict)
{
	size_t at = verdict->first_frame_offset, unread_bytes = 0;
	uint8_t frame[FRAME_BYTES];
	struct tpiu_reader reader;

	*trial = (struct trial){ .sync_zeros = trial->sync_zeros };
	if (verdict->layout == LAYOUT_RAW) {
		trial->id = TRACE_ID_NONE + 1;
		for (; at < size_bytes; at++)
			take_byte(trial, bytes[at]);
	} else if (verdict->layout == LAYOUT_FRAMES) {
		for (; at + FRAME_BYTES <= size_bytes; at += FRAME_BYTES)
			take_frame(trial, bytes + at);
		unread_bytes = verdict->first_frame_offset + size_bytes - MIN(at, size_bytes);
	} else {
		tpiu_reader_init(&reader, bytes, size_bytes);
		while (tpiu_next_frame(&reader, frame))
			take_frame(trial, frame);
		unread_bytes = reader.cut_head_bytes + reader.cut_tail_bytes + reader.damaged_bytes;
	}
	/* A few reserved ids are damage. */
	verdict->syncs = trial->reserved_ids * 32 > trial->id_changes ? 0 : trial->syncs;
	verdict->cost = trial->new_trigrams + unread_bytes;
}

static void keep_better(struct verdict *best, struct verdict other)
{
	if (other.syncs > best->syncs || (other.syncs == best->syncs && other.cost < best->cost))
		*best = other;
}

static struct verdict try_all(struct trial *trial, const uint8_t *bytes, size_t size_bytes,
			      size_t whole_end_offset)
{
	struct verdict best = { .layout = LAYOUT_RAW };

	try_layout(trial, bytes, size_bytes, &best);
	for (size_t offset = 0; offset < FRAME_BYTES; offset++) {
		struct verdict frames = { .layout = LAYOUT_FRAMES, .first_frame_offset = offset };

		try_layout(trial, bytes, size_bytes, &frames);
		frames.cost += offset == whole_end_offset ? 0 : WHOLE_END_TRIGRAMS;
		keep_better(&best, frames);
	}
	if (tpiu_has_syncs(bytes, size_bytes)) {
		struct verdict port = { .layout = LAYOUT_TPIU };

		try_layout(trial, bytes, size_bytes, &port);
		keep_better(&best, port);
	}
	return best;
}

/* Whole frames' worth of zeros, but not the last, where an A-sync may start. */
static size_t leading_padding_bytes(const struct mapped_file *file)
{
	size_t zeros = 0;

	while (zeros < file->size_bytes && !file->bytes[zeros])
		zeros++;
	return zeros < FRAME_BYTES ? 0 : (zeros / FRAME_BYTES - 1) * FRAME_BYTES;
}

bool sink_probe(struct capture *capture, enum trace_protocol protocol, bool ids_ret[TRACE_ID_COUNT])
{
	size_t padding_bytes = leading_padding_bytes(&capture->file);
	size_t size_bytes = MIN(capture->file.size_bytes - padding_bytes, MAX_SAMPLE_BYTES);
	const uint8_t *bytes = capture->file.bytes + padding_bytes;
	struct trial trial = { .sync_zeros = protocol >= PROTOCOL_ETMV4 ? 11 : 5 };
	size_t sample_bytes = 0;
	struct verdict best;

	do {
		sample_bytes = MIN(size_bytes, MAX(FIRST_SAMPLE_BYTES, sample_bytes * 8));
		best = try_all(&trial, bytes, sample_bytes, capture->file.size_bytes % FRAME_BYTES);
	} while (!best.syncs && sample_bytes < size_bytes);
	if (!best.syncs)
		return false;
	capture->layout = best.layout;
	capture->first_frame_offset = best.first_frame_offset;
	/* A source may start late, so the ids come from the largest sample. */
	try_layout(&trial, bytes, size_bytes, &best);
	for (size_t id = 0; id < TRACE_ID_COUNT; id++)
		ids_ret[id] = best.layout != LAYOUT_RAW && trial.streams[id].synced;
	return true;
}
