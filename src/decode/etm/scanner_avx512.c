/*
 * The scanner for an x86-64 that can permute and compress 64 bytes. It takes three
 * passes, none of which has a step for each packet.
 *
 * 1. Packets. Each byte says where the next packet would begin if one began there.
 *    That table, applied to itself, gives where the second would, the fourth, and so
 *    on; and those give the list of all packets from the first.
 * 2. Sums. Each packet's atoms are rotated to their place in a ring of 32 bits, by
 *    the number of atoms so far, and XORed up. The packets that begin runs keep
 *    both sums.
 * 3. Runs. A run's atoms are the difference of two such sums, rotated back. The few
 *    runs that do not fit the ring are taken a packet at a time.
 */
#include "decode/etm/scanner.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define VECTOR_BYTES 64
#define LANES 16
/* A packet that begins before this in a vector is followed by one that begins before BAD. */
#define STARTS (VECTOR_BYTES - ADDRESS_MAX_BYTES - 1)
#define BAD (VECTOR_BYTES - 1)
/* In the list of packets, a short address with a second byte has this header. */
#define HEADER_ADDRESS_SHORT_2 (HEADER_ADDRESS_SHORT + 1)
/*
 * Atoms are counted in bytes, which may wrap. They cannot in a run of up to RUN_MAX_ATOMS
 * packets of which at most so many have more than five atoms; and any other run is too long.
 */
#define SHORT_PACKET_ATOMS 5
#define RUN_MAX_LONG_PACKETS 5

struct packets {
	size_t count;
	uint8_t headers[BATCH_SIZE];
	uint16_t offsets[BATCH_SIZE];
};

/* The packets that begin runs, between one for the start and one for the end. */
struct starts {
	size_t count;
	uint8_t forms[BATCH_SIZE], atoms_before[BATCH_SIZE], long_before[BATCH_SIZE];
	/* Indexes into the packets, plus one. */
	uint16_t numbers[BATCH_SIZE], offsets[BATCH_SIZE];
	uint32_t rings[BATCH_SIZE];
};

TARGET_AVX512 static ALWAYS_INLINE __m512i load(const void *at)
{
	return _mm512_loadu_si512(at);
}

TARGET_AVX512 static ALWAYS_INLINE __m512i bytes_of(unsigned value)
{
	return _mm512_set1_epi8((char)value);
}

TARGET_AVX512 static ALWAYS_INLINE __m512i byte_indexes(void)
{
	return _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928,
				0x2726252423222120, 0x1f1e1d1c1b1a1918, 0x1716151413121110,
				0x0f0e0d0c0b0a0908, 0x0706050403020100);
}

TARGET_AVX512 static ALWAYS_INLINE __m512i look_up(const uint8_t table[256], __m512i bytes)
{
	return _mm512_mask_blend_epi8(
		_mm512_movepi8_mask(bytes),
		_mm512_permutex2var_epi8(load(table), bytes, load(table + 64)),
		_mm512_permutex2var_epi8(load(table + 128), bytes, load(table + 192)));
}

/* Stores the 64 bytes as 16 bits each, plus @base. */
TARGET_AVX512 static ALWAYS_INLINE void store_widened(uint16_t *out, __m512i bytes, size_t base)
{
	__m512i bases = _mm512_set1_epi16((short)base);

	_mm512_storeu_si512(
		out, _mm512_add_epi16(_mm512_cvtepu8_epi16(_mm512_castsi512_si256(bytes)), bases));
	_mm512_storeu_si512(
		out + 32,
		_mm512_add_epi16(_mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(bytes, 1)), bases));
}

/* Where the next packet begins, for one at each byte: BAD if that is not for the scanner. */
TARGET_AVX512 static ALWAYS_INLINE __m512i find_next(__m512i *bytes, __m512i shapes,
						     __m512i unwanted)
{
	const __m512i one = bytes_of(1), indexes = byte_indexes();
	__mmask64 continues = _mm512_movepi8_mask(*bytes), first = _kshiftri_mask64(continues, 1);
	__mmask64 second = _kand_mask64(first, _kshiftri_mask64(continues, 2));
	__mmask64 longer =
		_mm512_mask_cmpeq_epi8_mask(first, *bytes, bytes_of(HEADER_ADDRESS_SHORT));
	/* The size of a field after each byte. One of more than three bytes is rare. */
	__m512i field = _mm512_mask_mov_epi8(one, first, bytes_of(2));
	__m512i next = _mm512_add_epi8(indexes, shapes & bytes_of(SHAPE_FIXED_BYTES));

	field = _mm512_mask_mov_epi8(field, second, bytes_of(3));
	field = _mm512_mask_mov_epi8(field, _kand_mask64(second, _kshiftri_mask64(continues, 3)),
				     bytes_of(BAD));
	next = _mm512_mask_add_epi8(next, _mm512_test_epi8_mask(shapes, bytes_of(SHAPE_FIELD)),
				    next, field);
	next = _mm512_mask_add_epi8(
		next, _mm512_test_epi8_mask(shapes, bytes_of(SHAPE_SECOND_FIELD)), next,
		_mm512_permutexvar_epi8(_mm512_add_epi8(indexes, field), field));
	next = _mm512_mask_add_epi8(next, longer, next, one);
	*bytes = _mm512_mask_add_epi8(*bytes, longer, *bytes, one);
	/* Less one, an unknown shape is the highest of all, and a marker's is next. */
	return _mm512_mask_min_epu8(bytes_of(BAD),
				    _mm512_cmplt_epu8_mask(_mm512_sub_epi8(shapes, one), unwanted),
				    next, bytes_of(BAD));
}

/* The list of packets from @*entry on. Sets that to where the first beyond the list begins. */
TARGET_AVX512 static ALWAYS_INLINE __m512i list_starts(__m512i next, __m512i *entry)
{
	static const uint64_t has_bit[] = { 0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc,
					    0xf0f0f0f0f0f0f0f0, 0xff00ff00ff00ff00,
					    0xffff0000ffff0000, 0xffffffff00000000 };
	__m512i list = *entry;

#pragma GCC unroll 6
	for (unsigned bit = 0; bit < ARRAY_SIZE(has_bit); bit++) {
		list = _mm512_mask_permutexvar_epi8(list, has_bit[bit], list, next);
		next = _mm512_permutexvar_epi8(next, next);
	}
	*entry = _mm512_permutexvar_epi8(*entry, next);
	return list;
}

/* Returns the offset of the end. */
TARGET_AVX512 static ALWAYS_INLINE size_t find_packets(const struct scanner *scanner,
						       const uint8_t *bytes, size_t size_bytes,
						       unsigned drops, struct packets *packets,
						       unsigned *timestamps_ret)
{
	const __m512i unwanted = bytes_of(drops & SHAPE_MARKER ? UINT8_MAX : SHAPE_MARKER - 1);
	size_t count = 0, base = 0, limit = MIN(size_bytes - ADDRESS_MAX_BYTES, BATCH_MAX_BYTES),
	       end;
	__m512i entry = _mm512_setzero_si512();
	unsigned timestamps = 0;

	for (;; base += STARTS) {
		bool is_last = limit - base <= STARTS;
		uint64_t inside = is_last ? _bzhi_u64(UINT64_MAX, (unsigned)(limit - base)) :
					    (1ULL << STARTS) - 1;
		__m512i headers = _mm512_maskz_loadu_epi8(inside << ADDRESS_MAX_BYTES |
								  ((1U << ADDRESS_MAX_BYTES) - 1),
							  bytes + base);
		__m512i shapes = look_up(scanner->shapes, headers);
		__m512i next = find_next(&headers, shapes, unwanted);
		__m512i list =
			list_starts(_mm512_mask_mov_epi8(byte_indexes(), inside, next), &entry);
		uint64_t listed = _mm512_cmplt_epu8_mask(list, bytes_of(_mm_popcnt_u64(inside)));
		__mmask64 kept;

		end = (uint8_t)_mm_cvtsi128_si32(_mm512_castsi512_si128(entry));
		if (unlikely(end == BAD)) {
			listed >>= 1;
			end = (uint8_t)_mm_cvtsi128_si32(_mm512_castsi512_si128(
				_mm512_maskz_compress_epi8(listed + 1, list)));
			is_last = true;
		}
		if (drops & ONLY_SLIGHT)
			shapes = _mm512_mask_mov_epi8(shapes, _mm512_movepi8_mask(headers) >> 1,
						      shapes & bytes_of(~SHAPE_TIMESTAMP));
		shapes = _mm512_permutexvar_epi8(list, shapes);
		kept = _mm512_mask_testn_epi8_mask(listed, shapes, bytes_of(drops));
		timestamps += (unsigned)_mm_popcnt_u64(
			_mm512_mask_test_epi8_mask(listed, shapes, bytes_of(SHAPE_TIMESTAMP)));
		list = _mm512_maskz_compress_epi8(kept, list);
		_mm512_storeu_si512(packets->headers + count,
				    _mm512_permutexvar_epi8(list, headers));
		store_widened(packets->offsets + count, list, base);
		count += (size_t)_mm_popcnt_u64(kept);
		if (unlikely(is_last || count >= BATCH_MAX_RUNS - VECTOR_BYTES))
			break;
		entry = _mm512_sub_epi8(entry, bytes_of(STARTS));
	}
	packets->count = count;
	*timestamps_ret = timestamps;
	return base + end;
}

/* Each byte plus all before it, modulo 256. */
TARGET_AVX512 static ALWAYS_INLINE __m512i sum_bytes(__m512i bytes)
{
	const __m512i zero = _mm512_setzero_si512();
	__m512i sums;

	bytes = _mm512_add_epi8(bytes, _mm512_slli_epi64(bytes, 8));
	bytes = _mm512_add_epi8(bytes, _mm512_slli_epi64(bytes, 16));
	bytes = _mm512_add_epi8(bytes, _mm512_slli_epi64(bytes, 32));
	sums = _mm512_alignr_epi64(_mm512_shuffle_epi8(bytes, (byte_indexes() | bytes_of(7))), zero,
				   7);
	sums = _mm512_add_epi8(sums, _mm512_alignr_epi64(sums, zero, 7));
	sums = _mm512_add_epi8(sums, _mm512_alignr_epi64(sums, zero, 6));
	sums = _mm512_add_epi8(sums, _mm512_alignr_epi64(sums, zero, 4));
	return _mm512_add_epi8(bytes, sums);
}

/* Each lane XORed with all before it. */
TARGET_AVX512 static ALWAYS_INLINE __m512i xor_lanes(__m512i lanes)
{
	const __m512i zero = _mm512_setzero_si512();

	lanes ^= _mm512_alignr_epi32(lanes, zero, 15);
	lanes ^= _mm512_alignr_epi32(lanes, zero, 14);
	lanes ^= _mm512_alignr_epi32(lanes, zero, 12);
	return lanes ^ _mm512_alignr_epi32(lanes, zero, 8);
}

TARGET_AVX512 static ALWAYS_INLINE __m512i widen(const uint8_t *bytes)
{
	return _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)bytes));
}

TARGET_AVX512 static ALWAYS_INLINE void
find_starts(const struct scanner *scanner, const struct packets *packets, struct starts *starts)
{
	__m512i total = _mm512_setzero_si512(), long_total = total, ring = total;
	size_t count = 1;

	starts->forms[0] = FORM_ATOMS;
	starts->atoms_before[0] = starts->long_before[0] = 0;
	starts->numbers[0] = starts->offsets[0] = starts->rings[0] = 0;
	for (size_t at = 0; at < packets->count; at += VECTOR_BYTES) {
		uint64_t inside = _bzhi_u64(UINT64_MAX, (unsigned)MIN(packets->count - at, 64));
		__m512i headers = _mm512_maskz_loadu_epi8(inside, packets->headers + at);
		uint64_t atoms = _mm512_cmpge_epu8_mask(headers, bytes_of(FIRST_ATOM_HEADER));
		uint64_t others = inside & ~atoms;
		__m512i counts =
			_mm512_maskz_permutexvar_epi8(atoms, headers, load(scanner->atom_counts));
		__m512i sums = _mm512_add_epi8(sum_bytes(counts), total);
		__m512i longs = _mm512_add_epi8(
			sum_bytes(_mm512_maskz_mov_epi8(
				_mm512_cmpgt_epu8_mask(counts, bytes_of(SHORT_PACKET_ATOMS)),
				bytes_of(1))),
			long_total);
		__m512i begin = _mm512_maskz_compress_epi8(others, headers);
		uint8_t bits[VECTOR_BYTES], ends[VECTOR_BYTES];

		total = _mm512_permutexvar_epi8(bytes_of(VECTOR_BYTES - 1), sums);
		long_total = _mm512_permutexvar_epi8(bytes_of(VECTOR_BYTES - 1), longs);
		_mm512_storeu_si512(starts->long_before + count,
				    _mm512_maskz_compress_epi8(others, longs));
		_mm512_storeu_si512(ends, sums);
		_mm512_storeu_si512(bits, _mm512_maskz_permutexvar_epi8(atoms, headers,
									load(scanner->last_atoms)));
		_mm512_storeu_si512(
			starts->forms + count,
			_mm512_mask_mov_epi8(
				look_up(scanner->forms, begin),
				_mm512_cmpeq_epi8_mask(begin, bytes_of(HEADER_ADDRESS_SHORT_2)),
				bytes_of(FORM_SHORT_2)));
		_mm512_storeu_si512(starts->atoms_before + count,
				    _mm512_maskz_compress_epi8(others, sums));
		store_widened(starts->numbers + count,
			      _mm512_maskz_compress_epi8(others, byte_indexes()), at + 1);
#pragma GCC unroll 4
		for (unsigned lane = 0; lane < VECTOR_BYTES; lane += LANES) {
			__mmask16 chosen = (__mmask16)(others >> lane);
			__m512i rings = xor_lanes(_mm512_rolv_epi32(widen(bits + lane),
								    widen(ends + lane))) ^
					ring;

			ring = _mm512_permutexvar_epi32(_mm512_set1_epi32(LANES - 1), rings);
			_mm512_storeu_si512(starts->rings + count,
					    _mm512_maskz_compress_epi32(chosen, rings));
			if (lane % 32 == 0)
				_mm512_storeu_si512(starts->offsets + count,
						    _mm512_maskz_compress_epi16(
							    (__mmask32)(others >> lane),
							    load(packets->offsets + at + lane)));
			count += (size_t)_mm_popcnt_u32(chosen);
		}
	}
	starts->count = count;
}

/* Writes the run at @index, whose form and offset are there, as several. Returns the next index. */
static NOINLINE size_t cut_run(const struct scanner *scanner, const struct packets *packets,
			       size_t first, size_t end, size_t index, struct batch *batch)
{
	uint64_t atoms = 0;
	unsigned count = 0;

	for (size_t at = first; at < end; at++) {
		uint32_t more;
		unsigned more_count = packet_atoms(packets->headers[at], &more);

		if (count + more_count > RUN_MAX_ATOMS) {
			batch->atoms[index++] = (uint32_t)(atoms | 1ULL << count);
			batch->offsets[index] = packets->offsets[at];
			batch->forms[index] = scanner->forms[packets->headers[at]];
			atoms = count = 0;
		}
		atoms |= (uint64_t)more << count;
		count += more_count;
	}
	batch->atoms[index] = (uint32_t)(atoms | 1ULL << count);
	return index + 1;
}

TARGET_AVX512 static ALWAYS_INLINE void make_runs(const struct scanner *scanner,
						  const struct packets *packets,
						  const struct starts *starts, struct batch *batch)
{
	size_t count = starts->count - 1, made = 0;

	for (size_t at = 0; at < count;) {
		__m128i before = _mm_loadu_si128((const void *)(starts->atoms_before + at));
		__m128i counts = _mm_sub_epi8(
			_mm_loadu_si128((const void *)(starts->atoms_before + at + 1)), before);
		__m128i longs =
			_mm_sub_epi8(_mm_loadu_si128((const void *)(starts->long_before + at + 1)),
				     _mm_loadu_si128((const void *)(starts->long_before + at)));
		__m256i lengths = _mm256_sub_epi16(
			_mm256_loadu_si256((const void *)(starts->numbers + at + 1)),
			_mm256_loadu_si256((const void *)(starts->numbers + at)));
		/* A packet's last eight atoms were rotated by where they end. */
		__m512i inverted = _mm512_rorv_epi32(
			load(starts->rings + at) ^ load(starts->rings + at + 1),
			_mm512_cvtepu8_epi32(_mm_add_epi8(before, _mm_set1_epi8(8))));
		__m512i ones = _mm512_sub_epi32(
			_mm512_sllv_epi32(_mm512_set1_epi32(2), _mm512_cvtepu8_epi32(counts)),
			_mm512_set1_epi32(1));
		size_t lanes = MIN(count - at, LANES);
		unsigned too_long = _bzhi_u32(
			_mm_cmpgt_epu8_mask(counts, _mm_set1_epi8(RUN_MAX_ATOMS)) |
				_mm256_cmpgt_epu16_mask(lengths,
							_mm256_set1_epi16(RUN_MAX_ATOMS + 1)) |
				_mm_cmpgt_epu8_mask(longs, _mm_set1_epi8(RUN_MAX_LONG_PACKETS)),
			(unsigned)lanes);

		_mm512_storeu_si512(batch->atoms + made, inverted ^ ones);
		memcpy(batch->offsets + made, starts->offsets + at, LANES * sizeof(uint16_t));
		memcpy(batch->forms + made, starts->forms + at, LANES);
		if (likely(!too_long)) {
			at += lanes;
			made += lanes;
			continue;
		}
		lanes = (size_t)__builtin_ctz(too_long);
		at += lanes + 1;
		made = cut_run(scanner, packets, starts->numbers[at - 1], starts->numbers[at] - 1U,
			       made + lanes, batch);
	}
	batch->run_count = made;
}

TARGET_AVX512 void scanner_scan_wide(const struct scanner *scanner, const uint8_t *bytes,
				     size_t size_bytes, unsigned drops, struct batch *ret)
{
	struct packets packets;
	struct starts starts;
	size_t end = find_packets(scanner, bytes, size_bytes, drops, &packets, &ret->timestamps);

	packets.headers[packets.count++] = 0;
	find_starts(scanner, &packets, &starts);
	make_runs(scanner, &packets, &starts, ret);
	ret->bytes = bytes;
	ret->offsets[ret->run_count] = (uint16_t)end;
}
#endif
