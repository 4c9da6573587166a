#include "emulate/sink.h"

#include "emulate/funnel.h"
#include "emulate/model.h"

#define AUX_FLAG_RAW 0x0100

bool sink_add(struct sink *sink, const uint8_t *bytes, size_t size_bytes)
{
	byte_vec *open = &sink->open;
	uint64_t capacity = sink->capacity_bytes;

	if (capacity && sink->raw && !sink->overwrites && size_bytes > capacity - open->count) {
		/* A full TRBE stops. */
		sink->dropped_bytes += size_bytes - (capacity - open->count);
		size_bytes = capacity - open->count;
	} else if (capacity && open->count >= 2 * capacity) {
		/* A full ETR wraps, and for snapshots so does a TRBE. */
		sink->dropped_bytes += open->count - capacity;
		memmove(open->items, open->items + open->count - capacity, capacity);
		open->count = capacity;
	}
	if (!size_bytes)
		return true;
	if (!vec_reserve(open, size_bytes))
		return false;
	memcpy(open->items + open->count, bytes, size_bytes);
	open->count += size_bytes;
	return true;
}

/*
 * Fills one frame, with @id first unless it is 0, and returns how many bytes it
 * took. Bit 0 of an even byte marks an id, so that of data moves to the last byte.
 */
static size_t fill_frame(uint8_t *frame, uint8_t id, const uint8_t *bytes, size_t left_bytes)
{
	size_t first = id != 0;
	size_t end = MIN(first + left_bytes, FRAME_PAYLOAD_BYTES);
	uint8_t low_bits = 0;

	memset(frame, 0, FRAME_BYTES);
	memcpy(frame + first, bytes, end - first);
	for (size_t i = 0; i < 8; i++) {
		low_bits |= (frame[2 * i] & 1) << i;
		frame[2 * i] &= 0xfe;
	}
	if (end < FRAME_PAYLOAD_BYTES) {
		/* Padding belongs to id 0. An id can be marked to take effect a byte late. */
		size_t at = end & ~(size_t)1;

		if (at != end) {
			frame[end] = bytes[end - first - 1];
			low_bits |= 1U << (at / 2);
		}
		frame[at] = 1;
	}
	if (id)
		frame[0] = id << 1 | 1;
	frame[FRAME_PAYLOAD_BYTES] = low_bits;
	return end - first;
}

static size_t format(uint8_t *frames, uint8_t id, const uint8_t *bytes, size_t size_bytes)
{
	size_t count = 0;

	for (size_t at = 0; at < size_bytes; count++)
		at += fill_frame(frames + count * FRAME_BYTES, count % FRAMES_PER_ID ? 0 : id,
				 bytes + at, size_bytes - at);
	/* One of padding only: perf can lose what is in the last frame of a record. */
	fill_frame(frames + count * FRAME_BYTES, 0, bytes, 0);
	return (count + 1) * FRAME_BYTES;
}

/* As the kernel leaves a wrapped ETR: the newest bytes, with a barrier over the first frame. */
static void keep_newest(struct sink *sink, uint8_t *frames, size_t size_bytes)
{
	static const uint32_t barrier[] = { 0x7fffffff, 0x7fffffff, 0x7fffffff, 0x7fffffff };

	memmove(frames, frames + size_bytes - sink->capacity_bytes, sink->capacity_bytes);
	if (!sink->raw)
		memcpy(frames, barrier, sizeof(barrier));
	sink->dropped_bytes += size_bytes - sink->capacity_bytes;
}

static size_t open_bytes(const struct sink *sink)
{
	size_t size_bytes = sink->open.count;

	for (const struct sink *peer = sink->peer; peer && peer != sink; peer = peer->peer)
		size_bytes += peer->open.count;
	return size_bytes;
}

bool sink_at_watermark(const struct sink *sink)
{
	return !sink->capacity_bytes && open_bytes(sink) >= SINK_WATERMARK_BYTES;
}

/* Empties the whole ring, whose losses become those of @sink. */
static size_t format_shared(struct sink *sink, uint8_t *frames)
{
	struct funnel_input inputs[MODEL_CPUS];
	struct sink *peer = sink;
	uint64_t dropped_bytes = 0;
	unsigned count = 0;

	do {
		inputs[count++] =
			(struct funnel_input){ peer->trace_id, peer->open.items, peer->open.count };
		dropped_bytes += peer->dropped_bytes;
		peer->open.count = peer->dropped_bytes = 0;
		peer = peer->peer;
	} while (peer != sink);
	sink->dropped_bytes = dropped_bytes;
	return funnel_format(frames, inputs, count);
}

static void forget_oldest(struct sink *sink, size_t size_bytes)
{
	vec_drop_front(&sink->closed, size_bytes);
	sink->place.offset += size_bytes;
}

/* In snapshot mode the kernel flags no loss, and a record's offset is that of its end. */
static void close_overwriting(struct sink *sink, struct perf_writer *writer,
			      const struct record_origin *origin, size_t size_bytes, uint64_t flags)
{
	size_t earlier_bytes = sink->closed.count;

	flags |= PERF_AUX_FLAG_OVERWRITE;
	sink->closed.count += size_bytes;
	/* Raw trace has no barrier: a record of what was overwritten stands for it. */
	if (sink->raw && sink->dropped_bytes) {
		forget_oldest(sink, earlier_bytes);
		sink->place.offset += sink->dropped_bytes;
		perf_write_aux(writer, origin, sink->place.offset, sink->dropped_bytes, flags);
	}
	perf_write_aux(writer, origin, sink->place.offset + sink->closed.count, size_bytes, flags);
	if (sink->closed.count >= 2 * sink->capacity_bytes)
		forget_oldest(sink, sink->closed.count - sink->capacity_bytes);
	sink->open.count = sink->dropped_bytes = 0;
}

bool sink_end_record(struct sink *sink, struct perf_writer *writer,
		     const struct record_origin *origin, struct sink_totals *totals)
{
	size_t size_bytes = open_bytes(sink);
	uint64_t flags = sink->raw && !sink->is_spe ? AUX_FLAG_RAW : 0;

	if (!size_bytes)
		return true;
	if (!vec_reserve(&sink->closed, sink->peer ? funnel_bound(size_bytes) :
						     size_bytes + size_bytes / 7 + 2 * FRAME_BYTES))
		return false;
	uint8_t *record = sink->closed.items + sink->closed.count;

	if (sink->raw)
		memcpy(record, sink->open.items, size_bytes);
	else if (sink->peer)
		size_bytes = format_shared(sink, record);
	else
		size_bytes = format(record, sink->trace_id, sink->open.items, size_bytes);
	if (sink->capacity_bytes && size_bytes > sink->capacity_bytes) {
		keep_newest(sink, record, size_bytes);
		size_bytes = sink->capacity_bytes;
	}
	if (sink->overwrites) {
		close_overwriting(sink, writer, origin, size_bytes, flags);
		return true;
	}
	if (sink->dropped_bytes && sink->is_spe)
		flags |= PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL;
	else if (sink->dropped_bytes)
		flags |= PERF_AUX_FLAG_TRUNCATED | (sink->raw ? PERF_AUX_FLAG_COLLISION : 0);
	perf_write_aux(writer, origin, sink->place.offset + sink->closed.count, size_bytes, flags);
	totals->kept_bytes += size_bytes;
	totals->lost_bytes += sink->dropped_bytes;
	sink->closed.count += size_bytes;
	sink->open.count = 0;
	sink->dropped_bytes = 0;
	if (sink->closed.count >=
	    (sink->capacity_bytes ? sink->capacity_bytes / 2 : SINK_WATERMARK_BYTES))
		sink_drain(sink, writer);
	return true;
}

static void write_closed(struct sink *sink, struct perf_writer *writer)
{
	if (!sink->closed.count)
		return;
	sink->place.bytes = sink->closed.items;
	sink->place.size_bytes = sink->closed.count;
	perf_write_trace(writer, &sink->place);
	if (!sink->has_no_rounds)
		perf_write_round(writer);
	sink->place.offset += sink->closed.count;
	sink->closed.count = 0;
}

void sink_drain(struct sink *sink, struct perf_writer *writer)
{
	if (!sink->overwrites)
		write_closed(sink, writer);
}

void sink_save(struct sink *sink, struct perf_writer *writer, struct sink_totals *totals)
{
	if (sink->closed.count > sink->capacity_bytes)
		forget_oldest(sink, sink->closed.count - sink->capacity_bytes);
	totals->kept_bytes += sink->closed.count;
	write_closed(sink, writer);
}

void sink_deinit(struct sink *sink)
{
	vec_deinit(&sink->open);
	vec_deinit(&sink->closed);
}
