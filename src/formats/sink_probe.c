/*
 * Each layout is tried on a sample: raw, frames at each of 16 offsets, and
 * frames with port syncs. The one that makes the most sense of it wins.
 *
 * Trace repeats itself, and a wrong layout spoils that: it flips low bits, swaps
 * one byte a frame, or deals the bytes out to many ids. So a layout costs one for
 * each distinct run of three bytes that it gives, and for each byte that it
 * leaves unexplained. Whole A-syncs earn a refund. They cannot decide alone,
 * because one that lies within a frame survives most wrong layouts.
 */
#include "formats/sink_probe.h"

#include <strings.h>

#include "formats/ini.h"
#include "formats/tpiu.h"

#define FIRST_SAMPLE_BYTES ((size_t)64 << 10)
#define MAX_SAMPLE_BYTES ((size_t)SINK_PROBE_MAX_MIB << 20)

/* The stream that raw bytes are scored as. */
#define RAW_ID 1

#define TRIGRAM_HASH_BITS 18
/* A sink ends on a whole frame, so that offset wins when a tiny dump says no more than this. */
#define WHOLE_END_REFUND 2
#define SYNC_REFUND 4
#define ID_COST 4
/* Frames that start inside the file are believed only with this lead. */
#define CLEAR_LEAD 6

struct stream {
	uint32_t last_bytes;
	uint32_t zeros;
	bool used, synced;
};

/* The layouts that may be chosen. */
struct allowed {
	bool raw, frames, port;
	/* Of the first frame, or SIZE_MAX for any. */
	size_t offset;
};

struct trial {
	struct allowed allowed;
	unsigned sync_zeros;
	struct frames *frames;
	int64_t cost;
	size_t frame_count, data_bytes, padding_zeros;
	bool synced;
	struct stream streams[TRACE_ID_COUNT];
	uint8_t seen_trigrams[(1 << TRIGRAM_HASH_BITS) / 8];
};

struct layout_choice {
	enum capture_layout layout;
	size_t first_frame_offset;
	int64_t cost;
	/* How much more the next best layout costs. */
	int64_t lead;
	/* Some source reaches an A-sync. */
	bool synced;
};

static void take_bytes(struct trial *trial, uint8_t id, const uint8_t *bytes, size_t size_bytes)
{
	bool is_source = id != TRACE_ID_PADDING && id < TRACE_ID_RESERVED;
	struct stream *stream = &trial->streams[id];

	if (id >= TRACE_ID_RESERVED && id != TRACE_ID_NONE)
		trial->cost += (int64_t)size_bytes;
	if (id != TRACE_ID_PADDING && id != TRACE_ID_NONE && !stream->used)
		trial->cost += ID_COST;
	stream->used = true;
	trial->data_bytes += size_bytes;
	for (size_t i = 0; i < size_bytes; i++) {
		uint32_t hash;

		stream->last_bytes = (stream->last_bytes << 8 | bytes[i]) & 0xffffff;
		hash = stream->last_bytes * 0x9e3779b1U >> (32 - TRIGRAM_HASH_BITS);
		trial->cost += !(trial->seen_trigrams[hash / 8] >> hash % 8 & 1);
		trial->seen_trigrams[hash / 8] |= (uint8_t)(1 << hash % 8);
		if (bytes[i] == 0x80 && stream->zeros >= trial->sync_zeros) {
			stream->synced = is_source;
			trial->synced |= is_source;
			trial->cost -= SYNC_REFUND;
		}
		trial->padding_zeros += id == TRACE_ID_PADDING && !bytes[i];
		stream->zeros = bytes[i] ? 0 : stream->zeros + 1;
	}
}

/* Returns how many bytes are left after the last whole frame. */
static size_t take_frames(struct trial *trial, const uint8_t *bytes, size_t size_bytes)
{
	struct frames *frames = trial->frames;
	size_t used_bytes;

	while ((used_bytes = frames_strip(frames, bytes, size_bytes))) {
		for (unsigned i = 0; i < frames->id_count; i++) {
			uint8_t id = frames->ids[i];

			take_bytes(trial, id, frames->bytes[id], frames->size_bytes[id]);
		}
		trial->frame_count += frames->barrier ? 0 : used_bytes / FRAME_BYTES;
		bytes += used_bytes;
		size_bytes -= used_bytes;
	}
	return size_bytes;
}

/* Returns how many bytes were neither syncs nor whole frames. */
static size_t take_port_frames(struct trial *trial, const uint8_t *bytes, size_t size_bytes)
{
	uint8_t frame[FRAME_BYTES];
	struct tpiu_reader reader;

	tpiu_reader_init(&reader, bytes, size_bytes);
	while (tpiu_next_frame(&reader, frame))
		take_frames(trial, frame, sizeof(frame));
	return reader.cut_head_bytes + reader.cut_tail_bytes + reader.damaged_bytes;
}

/* Fills in the scores of @choice, whose layout is set. */
static void try_layout(struct trial *trial, const uint8_t *bytes, size_t size_bytes,
		       struct layout_choice *choice)
{
	size_t offset = choice->first_frame_offset, unread_bytes = 0, explained_bytes;

	*trial = (struct trial){ .allowed = trial->allowed,
				 .sync_zeros = trial->sync_zeros,
				 .frames = trial->frames };
	trial->frames->id = TRACE_ID_NONE;
	if (choice->layout == LAYOUT_RAW)
		take_bytes(trial, RAW_ID, bytes, size_bytes);
	else if (choice->layout == LAYOUT_FRAMES)
		unread_bytes = offset + take_frames(trial, bytes + offset, size_bytes - offset);
	else
		unread_bytes = take_port_frames(trial, bytes, size_bytes);
	/*
	 * More than two ids a frame are data that the layout has swallowed, unless they go to
	 * padding and back, as a formatter does that may not wait for a slow source.
	 */
	explained_bytes = trial->data_bytes + trial->padding_zeros;
	unread_bytes +=
		MAX(trial->frame_count * (FRAME_BYTES - 3), explained_bytes) - explained_bytes;
	choice->synced = trial->synced;
	choice->cost = trial->cost + (int64_t)unread_bytes;
}

static void keep_better(struct layout_choice *best, struct layout_choice other)
{
	if (other.cost < best->cost) {
		other.lead = best->cost - other.cost;
		*best = other;
	} else {
		best->lead = MIN(best->lead, other.cost - best->cost);
	}
}

/* Frames start after a sync: not within one, nor at one that is no barrier. */
static bool may_start_frames(const uint8_t *bytes, size_t size_bytes, size_t offset)
{
	size_t opening_bytes = tpiu_leading_sync_bytes(bytes, size_bytes);

	if (opening_bytes)
		return offset == opening_bytes % FRAME_BYTES;
	return tpiu_leading_sync_bytes(bytes + offset, size_bytes - offset) % FRAME_BYTES == 0;
}

static struct layout_choice try_all(struct trial *trial, const uint8_t *bytes, size_t size_bytes,
				    size_t whole_end_offset)
{
	struct layout_choice best = { .layout = LAYOUT_RAW, .cost = INT32_MAX, .lead = INT64_MAX };
	struct allowed allowed = trial->allowed;

	if (allowed.raw)
		try_layout(trial, bytes, size_bytes, &best);
	for (size_t offset = 0; allowed.frames && offset < MIN(size_bytes, FRAME_BYTES); offset++) {
		struct layout_choice frames = { .layout = LAYOUT_FRAMES,
						.first_frame_offset = offset };

		if (allowed.offset == SIZE_MAX ? !may_start_frames(bytes, size_bytes, offset) :
						 offset != allowed.offset)
			continue;
		try_layout(trial, bytes, size_bytes, &frames);
		frames.cost -= offset == whole_end_offset ? WHOLE_END_REFUND : 0;
		keep_better(&best, frames);
	}
	if (allowed.port && (tpiu_has_syncs(bytes, size_bytes) ||
			     (!allowed.frames && tpiu_leading_sync_bytes(bytes, size_bytes)))) {
		struct layout_choice port = { .layout = LAYOUT_TPIU };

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

static struct layout_choice find_layout(struct trial *trial, const struct mapped_file *file)
{
	size_t padding_bytes = leading_padding_bytes(file), sample_bytes = 0;
	size_t size_bytes = MIN(file->size_bytes - padding_bytes, MAX_SAMPLE_BYTES);
	const uint8_t *bytes = file->bytes + padding_bytes;
	struct layout_choice best, again;

	do {
		sample_bytes = MIN(size_bytes, MAX(FIRST_SAMPLE_BYTES, sample_bytes * 8));
		best = try_all(trial, bytes, sample_bytes, file->size_bytes % FRAME_BYTES);
	} while (!best.synced && sample_bytes < size_bytes);
	/* A source may start late, so @trial is left with the streams of the largest sample. */
	again = best;
	try_layout(trial, bytes, size_bytes, &again);
	return best;
}

static struct sl_error *read_framing(const char *framing, struct allowed *ret)
{
	uint64_t offset = SIZE_MAX;

	*ret = (struct allowed){ true, true, true, SIZE_MAX };
	if (!framing || !strcasecmp(framing, "auto"))
		return NULL;
	ret->raw = !strcasecmp(framing, "raw");
	ret->port = !strcasecmp(framing, "tpiu") || !strcasecmp(framing, "dstream");
	ret->frames =
		!strcasecmp(framing, "frames") ||
		(!strncasecmp(framing, "frames@", strlen("frames@")) &&
		 ini_parse_number(framing + strlen("frames@"), &offset) && offset < FRAME_BYTES);
	ret->offset = offset;
	if (ret->raw || ret->port || ret->frames)
		return NULL;
	return error_create(
		SL_ERROR_USAGE,
		"there is no framing \"%.40s\"; choose from auto, raw, frames, frames@0 to frames@15, tpiu and dstream",
		framing);
}

struct sl_error *sink_probe(struct capture *capture, const struct trace_source *source,
			    const char *framing, struct recording *recording,
			    bool ids_ret[TRACE_ID_COUNT])
{
	enum trace_protocol protocol = source->protocol;
	struct trial trial = { .sync_zeros = protocol >= PROTOCOL_ETMV4 ? 11 : 5 };
	struct sl_error *error = read_framing(framing, &trial.allowed);
	struct layout_choice best;

	if (!error && framing && !strcasecmp(framing, "dstream"))
		error = capture_strip_dstream(capture, recording);
	if (error)
		return error;
	trial.frames = frames_create(true);
	if (!trial.frames)
		return error_no_memory();
	best = find_layout(&trial, &capture->file);
	free(trial.frames);
	if (!best.synced)
		return error_create(
			SL_ERROR_INPUT,
			"%s: shows no %s synchronisation point, %s (up to %d MiB are searched); check the registers, or capture more than one sync period",
			capture->path, protocol_name(protocol),
			trial.allowed.raw && trial.allowed.frames ? "raw or in frames" :
								    "in the framing that was given",
			SINK_PROBE_MAX_MIB);
	if (best.first_frame_offset !=
		    tpiu_leading_sync_bytes(capture->file.bytes, best.first_frame_offset) &&
	    best.lead < CLEAR_LEAD)
		return error_create(
			SL_ERROR_INPUT,
			"%s: is too short to show where its frames start; capture more, or give --framing frames@BYTE",
			capture->path);
	capture->layout = best.layout;
	capture->first_frame_offset = best.first_frame_offset;
	for (size_t id = 0; id < TRACE_ID_COUNT; id++)
		ids_ret[id] = best.layout != LAYOUT_RAW && trial.streams[id].synced;
	return NULL;
}
