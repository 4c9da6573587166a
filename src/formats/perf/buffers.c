#include "formats/perf/buffers.h"

#include <inttypes.h>
#include <unistd.h>
#include <zstd.h>

#define UNPACKED_MAX_BYTES ((uint64_t)64 << 30)
/* A small file may unpack to this much, and a larger one to so many times its size. */
#define ALWAYS_ALLOWED_BYTES ((uint64_t)512 << 20)
#define RATIO_MAX 256
#define PAYLOAD_ALIGNMENT 8
#define COMPARED_BYTES 256
#define SCRATCH_NAME "the scratch file for compressed trace (set TMPDIR to move it)"

static uint64_t owner_key(const struct perf_buffers *buffers, int32_t cpu, int32_t tid)
{
	return (uint32_t)(buffers->per_thread ? tid : cpu);
}

uint32_t perf_buffers_find(const struct perf_buffers *buffers, int32_t cpu, int32_t tid)
{
	if (buffers->list.count == 1 && (buffers->per_thread ? tid : cpu) == ID_UNKNOWN)
		return 0;
	return map_get(&buffers->by_owner, owner_key(buffers, cpu, tid), 0);
}

void perf_buffers_allow(struct perf_buffers *buffers, uint64_t file_bytes)
{
	uint64_t allowed_bytes = RATIO_MAX * MIN(file_bytes, UNPACKED_MAX_BYTES / RATIO_MAX);

	buffers->allowed_bytes = MAX(allowed_bytes, ALWAYS_ALLOWED_BYTES);
}

struct sl_error *perf_buffers_charge(struct perf_buffers *buffers, uint64_t size_bytes,
				     uint64_t payload_bytes)
{
	buffers->unpacked_bytes += size_bytes + MIN(payload_bytes, UNPACKED_MAX_BYTES);
	if (buffers->unpacked_bytes <= buffers->allowed_bytes)
		return NULL;
	return error_create(SL_ERROR_INPUT,
			    "the recording unpacks to more than the limit of %" PRIu64
			    " MiB for a file of its size; record without -z",
			    buffers->allowed_bytes >> 20);
}

struct sl_error *perf_buffers_add(struct perf_buffers *buffers, struct perf_record *record)
{
	struct reader *body = &record->body;
	struct payload payload = { .size_bytes = record->payload_bytes,
				   .bytes = record->payload,
				   .scratch_offset = buffers->scratch_bytes,
				   .file_offset = record->file_offset };
	struct aux_buffer buffer = { 0 };
	uint32_t index;
	uint64_t key;

	read_bytes(body, 8); /* size */
	payload.offset = read_u64(body);
	read_bytes(body, 12); /* reference, idx */
	buffer.tid = (int32_t)read_u32(body);
	buffer.cpu = (int32_t)read_u32(body);
	body->overrun |= payload.offset > INT64_MAX || buffer.cpu < ID_UNKNOWN;
	if (body->overrun || !payload.size_bytes)
		return NULL;
	if (!record->unpacked)
		payload.file_offset += record->size_bytes;
	/* simpleperf writes 0 for no thread. */
	if (buffer.tid <= 0)
		buffer.tid = ID_UNKNOWN;
	if (!buffers->list.count)
		buffers->per_thread = buffer.cpu == ID_UNKNOWN;
	key = owner_key(buffers, buffer.cpu, buffer.tid);
	index = map_get(&buffers->by_owner, key, 0);
	if (index == MAP_NONE) {
		index = (uint32_t)buffers->list.count;
		if (!vec_push(&buffers->list, buffer) ||
		    !map_put(&buffers->by_owner, key, 0, index))
			return error_no_memory();
	}
	return vec_push(&buffers->list.items[index].payloads, payload) ? NULL : error_no_memory();
}

struct sl_error *perf_buffers_spill(void *context, const void *bytes, size_t size_bytes)
{
	struct perf_buffers *buffers = context;

	if (!buffers->has_scratch) {
		struct sl_error *error = file_open_scratch(&buffers->scratch_fd);

		if (error)
			return error;
		buffers->has_scratch = true;
	}
	buffers->scratch_bytes += size_bytes;
	return file_write(buffers->scratch_fd, SCRATCH_NAME, bytes, size_bytes);
}

/* What a damaged frame withholds shows later, as AUX records that lack their bytes. */
static struct sl_error *unpack_payload(struct perf_buffers *buffers, ZSTD_DStream *stream,
				       struct payload *payload)
{
	ZSTD_inBuffer input = { payload->bytes, payload->size_bytes, 0 };
	uint64_t declared_bytes = ZSTD_getFrameContentSize(payload->bytes, payload->size_bytes);
	struct sl_error *error = NULL;
	uint8_t unpacked[1 << 15];
	bool more = true;

	if (declared_bytes < ZSTD_CONTENTSIZE_ERROR && declared_bytes > buffers->allowed_bytes)
		return perf_buffers_charge(buffers, 1, declared_bytes);
	ZSTD_DCtx_reset(stream, ZSTD_reset_session_only);
	payload->scratch_offset = buffers->scratch_bytes;
	while (more && !error) {
		ZSTD_outBuffer output = { unpacked, sizeof(unpacked), 0 };

		more = !ZSTD_isError(ZSTD_decompressStream(stream, &output, &input)) &&
		       (input.pos < input.size || output.pos == output.size);
		error = perf_buffers_charge(buffers, output.pos, 0);
		if (!error)
			error = perf_buffers_spill(buffers, unpacked, output.pos);
	}
	payload->bytes = NULL;
	payload->size_bytes = buffers->scratch_bytes - payload->scratch_offset;
	return error;
}

/* simpleperf -z makes each payload a zstd frame; perf -z leaves them as they are. */
static struct sl_error *unpack_payloads(struct perf_buffers *buffers)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	struct sl_error *error = stream ? NULL : error_no_memory();

	vec_for_each(buffer, &buffers->list)
		vec_for_each(payload, &buffer->payloads)
			if (!error && payload->bytes && payload->size_bytes >= 4 &&
			    load_u32(payload->bytes) == ZSTD_MAGICNUMBER)
				error = unpack_payload(buffers, stream, payload);
	ZSTD_freeDStream(stream);
	return error;
}

static struct sl_error *map_scratch(struct perf_buffers *buffers, uint64_t spilled_bytes,
				    struct recording *recording)
{
	struct mapped_file scratch = { 0 };
	struct sl_error *error = NULL;

	if (buffers->has_scratch)
		error = file_map_fd(buffers->scratch_fd, SCRATCH_NAME, &scratch);
	if (error)
		return error;
	vec_for_each(buffer, &buffers->list)
		vec_for_each(payload, &buffer->payloads) {
			uint64_t start = payload->scratch_offset;

			if (payload->bytes)
				continue;
			/* The last payload among the compressed records may have been cut. */
			payload->size_bytes =
				MIN(payload->size_bytes,
				    (start < spilled_bytes ? spilled_bytes : scratch.size_bytes) -
					    start);
			if (payload->size_bytes)
				payload->bytes = scratch.bytes + start;
		}
	return recording_keep_file(recording, scratch);
}

static int compare_payloads(const void *left, const void *right)
{
	const struct payload *a = left, *b = right;

	return a->offset != b->offset ? COMPARE(a->offset, b->offset) :
					COMPARE(a->file_offset, b->file_offset);
}

/* Whether @later opens with the bytes that @earlier, but for its padding, has in that place. */
static bool repeats(const struct payload *earlier, const struct payload *later)
{
	uint64_t shared_bytes = MIN(payload_end(earlier), payload_end(later)) - later->offset;

	shared_bytes -= MIN(shared_bytes, PAYLOAD_ALIGNMENT - 1);
	return !shared_bytes || !memcmp(earlier->bytes + (later->offset - earlier->offset),
					later->bytes, MIN(shared_bytes, COMPARED_BYTES));
}

/*
 * Returns the number of bytes that claim the place of others. Snapshots taken in
 * quick succession rightly hold the same bytes.
 */
static uint64_t order_payloads(struct aux_buffer *buffer, bool snapshot_mode)
{
	struct payload *payloads = buffer->payloads.items;
	uint64_t repeated_bytes = 0;
	size_t kept = 0;

	for (size_t i = 1; i < buffer->payloads.count; i++)
		if (payloads[i].offset < payloads[i - 1].offset) {
			vec_sort(&buffer->payloads, compare_payloads);
			break;
		}
	vec_for_each(payload, &buffer->payloads) {
		struct payload *last = kept ? &payloads[kept - 1] : NULL;
		uint64_t overlap_bytes = 0;

		if (last && payload_end(last) > payload->offset)
			overlap_bytes = payload_end(last) - payload->offset;
		if (overlap_bytes && overlap_bytes < PAYLOAD_ALIGNMENT)
			last->size_bytes -= overlap_bytes; /* padding */
		else if (overlap_bytes && !(snapshot_mode && repeats(last, payload)))
			repeated_bytes += MIN(overlap_bytes, payload->size_bytes);
		if (payload->size_bytes && (!last || payload_end(payload) > payload_end(last)))
			payloads[kept++] = *payload;
	}
	buffer->payloads.count = kept;
	return repeated_bytes;
}

struct sl_error *perf_buffers_finish(struct perf_buffers *buffers, bool compressed,
				     bool snapshot_mode, struct recording *recording)
{
	uint64_t spilled_bytes = buffers->scratch_bytes;
	struct sl_error *error = compressed ? unpack_payloads(buffers) : NULL;
	uint64_t repeated_bytes = 0;

	if (!error && compressed)
		error = map_scratch(buffers, spilled_bytes, recording);
	if (error)
		return error;
	vec_for_each(buffer, &buffers->list)
		repeated_bytes += order_payloads(buffer, snapshot_mode);
	if (!repeated_bytes)
		return NULL;
	return recording_add_gap(
		recording, GAP_FILE_DAMAGED, 1, repeated_bytes,
		"%s: %" PRIu64
		" bytes of trace claim the same place in an AUX buffer as others, and were left out; copy or record it again",
		recording->path, repeated_bytes);
}

void perf_buffers_deinit(struct perf_buffers *buffers)
{
	vec_for_each(buffer, &buffers->list)
		vec_deinit(&buffer->payloads);
	vec_deinit(&buffers->list);
	map_deinit(&buffers->by_owner);
	if (buffers->has_scratch)
		close(buffers->scratch_fd);
}
