/*
 * In a frame, each even byte is either a new id (bit 0 set) or data, whose own
 * bit 0 is kept in byte 15. For an id, that bit of byte 15 says that the byte
 * after it still belongs to the old id.
 *
 * Most frames name no id. Runs of those
 * are stripped in bulk; any other frame is taken an id at a time.
 */
#include "recording/frames.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define FRAME_DATA_BYTES 15
#define FRAME_SYNC 0x7fffffffU
#define ID_BITS 0x0001000100010001ULL

struct frames *frames_create(bool vector)
{
	struct frames *frames = malloc(sizeof(*frames));

	if (!frames)
		return NULL;
	memset(frames, 0, offsetof(struct frames, bytes));
#if defined(__x86_64__)
	vector = vector && __builtin_cpu_supports("avx2");
#endif
	frames->vector = vector;
	frames->id = TRACE_ID_NONE;
	return frames;
}

/* Moves four bits to bit 0 of bytes 0, 2, 4 and 6. */
static uint64_t spread_bits(uint64_t bits)
{
	return (bits * 0x0000200040008001ULL) & ID_BITS;
}

/* Each of these strips frames up to the first that names an id, and returns how many. */
static size_t strip_plain_portable(const uint8_t *in, size_t count, uint8_t *out)
{
	size_t done = 0;

	for (; done < count; done++, in += FRAME_BYTES, out += FRAME_DATA_BYTES) {
		uint64_t low = load_u64(in), high = load_u64(in + 8);

		if ((low | high) & ID_BITS)
			break;
		low |= spread_bits(in[15] & 0xf);
		high |= spread_bits(in[15] >> 4);
		memcpy(out, &low, 8);
		memcpy(out + 8, &high, 8);
	}
	return done;
}

#if defined(__x86_64__)
__attribute__((target("avx2"))) static size_t strip_plain_vector(const uint8_t *in, size_t count,
								 uint8_t *out)
{
	const __m256i id_bits = _mm256_set1_epi16(1), last = _mm256_set1_epi8(15);
	const __m256i own_bit =
		_mm256_broadcastsi128_si256(_mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128));
	size_t done = 0;

	for (; done + 2 <= count; done += 2) {
		__m256i pair = _mm256_loadu_si256((const void *)in), bits;

		if (!_mm256_testz_si256(pair, id_bits))
			break;
		bits = _mm256_and_si256(_mm256_shuffle_epi8(pair, last), own_bit);
		pair = _mm256_or_si256(pair, _mm256_min_epu8(bits, id_bits));
		_mm_storeu_si128((void *)out, _mm256_castsi256_si128(pair));
		_mm_storeu_si128((void *)(out + FRAME_DATA_BYTES),
				 _mm256_extracti128_si256(pair, 1));
		in += (size_t)2 * FRAME_BYTES;
		out += (size_t)2 * FRAME_DATA_BYTES;
	}
	return done + strip_plain_portable(in, MIN(count - done, 1), out);
}
#elif defined(__aarch64__)
static size_t strip_plain_vector(const uint8_t *in, size_t count, uint8_t *out)
{
	const uint8x16_t id_bits = vreinterpretq_u8_u16(vdupq_n_u16(1));
	const uint8x16_t own_bit = { 1, 0, 2, 0, 4, 0, 8, 0, 16, 0, 32, 0, 64, 0, 128, 0 };
	size_t done = 0;

	for (; done < count; done++, in += FRAME_BYTES, out += FRAME_DATA_BYTES) {
		uint8x16_t frame = vld1q_u8(in), bits;

		if (vmaxvq_u32(vreinterpretq_u32_u8(vandq_u8(frame, id_bits))))
			break;
		bits = vandq_u8(vdupq_laneq_u8(frame, 15), own_bit);
		vst1q_u8(out, vorrq_u8(frame, vminq_u8(bits, id_bits)));
	}
	return done;
}
#else
#define strip_plain_vector strip_plain_portable
#endif

static uint8_t *row_end(struct frames *frames)
{
	return frames->bytes[frames->id] + frames->size_bytes[frames->id];
}

static void count_bytes(struct frames *frames, size_t size_bytes)
{
	if (size_bytes && !frames->size_bytes[frames->id])
		frames->ids[frames->id_count++] = frames->id;
	frames->size_bytes[frames->id] += (uint32_t)size_bytes;
}

/* A bit for each even byte of the frame that is an id. */
static unsigned id_bits_of(uint64_t low, uint64_t high)
{
	const uint64_t gather = 0x0001000200040008ULL;

	return (unsigned)((low & ID_BITS) * gather >> 48 | (high & ID_BITS) * gather >> 48 << 4);
}

/* Each stretch between two ids is one copy, of which the next overwrites the excess. */
static void strip_mixed(struct frames *frames, const uint8_t *frame)
{
	uint64_t low = load_u64(frame), high = load_u64(frame + 8);
	uint64_t data[2 * FRAME_BYTES / sizeof(uint64_t)] = { low | spread_bits(frame[15] & 0xf),
							      high | spread_bits(frame[15] >> 4) };
	size_t start = 0;

	for (unsigned ids = id_bits_of(low, high); ids; ids &= ids - 1) {
		size_t pair = (size_t)__builtin_ctz(ids), at = 2 * pair;
		bool is_late = (frame[15] & 0x7f) >> pair & 1;
		uint8_t *out = row_end(frames);

		memcpy(out, (const uint8_t *)data + start, FRAME_BYTES);
		out[at - start] = frame[at + 1];
		count_bytes(frames, at - start + is_late);
		frames->id = frame[at] >> 1;
		start = at + 1 + is_late;
	}
	memcpy(row_end(frames), (const uint8_t *)data + start, FRAME_BYTES);
	count_bytes(frames, FRAME_DATA_BYTES - start);
}

static bool is_barrier(const uint8_t *frame)
{
	const uint64_t two_syncs = (uint64_t)FRAME_SYNC << 32 | FRAME_SYNC;

	return load_u64(frame) == two_syncs && load_u64(frame + 8) == two_syncs;
}

size_t frames_strip(struct frames *frames, const uint8_t *bytes, size_t size_bytes)
{
	size_t at = 0;

	while (frames->id_count)
		frames->size_bytes[frames->ids[--frames->id_count]] = 0;
	frames->barrier = false;
	size_bytes = MIN(size_bytes, FRAMES_CHUNK_BYTES);
	while (size_bytes - at >= FRAME_BYTES) {
		size_t count = (size_bytes - at) / FRAME_BYTES;
		size_t plain = frames->vector ?
				       strip_plain_vector(bytes + at, count, row_end(frames)) :
				       strip_plain_portable(bytes + at, count, row_end(frames));

		count_bytes(frames, plain * FRAME_DATA_BYTES);
		at += plain * FRAME_BYTES;
		if (plain == count)
			break;
		if (is_barrier(bytes + at)) {
			frames->barrier = true;
			frames->id = TRACE_ID_NONE;
			return at + FRAME_BYTES;
		}
		if (load_u32(bytes + at) == FRAME_SYNC) {
			at += sizeof(uint32_t);
			continue;
		}
		strip_mixed(frames, bytes + at);
		at += FRAME_BYTES;
	}
	return at;
}

bool frames_last_id(const uint8_t *bytes, size_t size_bytes, uint8_t *ret)
{
	for (; size_bytes >= FRAME_BYTES; size_bytes -= FRAME_BYTES) {
		const uint8_t *frame = bytes + size_bytes - FRAME_BYTES;

		if (!((load_u64(frame) | load_u64(frame + 8)) & ID_BITS))
			continue;
		for (int at = FRAME_DATA_BYTES - 1; at >= 0; at -= 2) {
			if (frame[at] & 1) {
				*ret = is_barrier(frame) ? TRACE_ID_NONE : frame[at] >> 1;
				return true;
			}
		}
	}
	return false;
}
