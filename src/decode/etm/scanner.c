/*
 * Where a packet begins depends on the size of the one before, so a parser waits
 * for a load and a lookup at each, and guesses its kind wrongly every other time.
 *
 * The scanner finds all packets in 64 bytes at once, with a bit for each byte. It
 * supposes that every byte that looks like a header is one, works out which bytes
 * their payloads would cover, strikes those off, and repeats until nothing changes.
 * The first header is right, and each is right once those before it are; in
 * practice two or three rounds settle it. An addition carries a payload's bit
 * through a run of continuation bytes.
 *
 * Timestamps that nobody wants are then simply not visited. The other packets go
 * through a loop with no branch on their kind, which gathers atoms in a register.
 */
#include "decode/etm/scanner.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define SLICE_BYTES 64
/* A packet that begins before this in a slice is followed by one that begins within it. */
#define SLICE_STARTS (SLICE_BYTES - ADDRESS_MAX_BYTES)

/* An action has the packet's atoms in its top bits, and their count in its low byte. */
#define ACTION_BEGINS_RUN (1U << 8)
/* More than a run can hold, so that one test finds both. */
#define ACTION_UNKNOWN 63

static enum form form_of(const struct etm_config *config, uint8_t header)
{
	if (header >= FIRST_ATOM_HEADER)
		return FORM_ATOMS;
	if (address_sizes[header])
		return forms_of_addresses[header];
	if (is_timestamp_header(header))
		return FORM_TIMESTAMP;
	if (is_cycles_header(header) && (config->max_speculation || !config->cycles_commit))
		return FORM_CYCLES;
	if (!config->max_speculation || header < HEADER_COMMIT || header > HEADER_CANCEL_LAST)
		return FORM_UNKNOWN;
	return header == HEADER_COMMIT ? FORM_COMMIT : FORM_CANCEL;
}

static unsigned shape_of(const struct etm_config *config, uint8_t header)
{
	if (header == HEADER_TIMESTAMP_MARKER)
		return 1 | SHAPE_MARKER;
	if (form_of(config, header) == FORM_UNKNOWN)
		return 0;
	switch (header) {
	case HEADER_TIMESTAMP:
		return 1 | SHAPE_TIMESTAMP | SHAPE_FIELD;
	case HEADER_TIMESTAMP_CYCLES:
		return 1 | SHAPE_TIMESTAMP | SHAPE_FIELD | SHAPE_SECOND_FIELD;
	case HEADER_CYCLES_2 ... HEADER_CYCLES_1 - 1:
		return 2;
	case HEADER_CYCLES_1:
		return 1 | SHAPE_FIELD | (config->cycles_commit ? SHAPE_SECOND_FIELD : 0);
	case HEADER_CYCLES_UNKNOWN:
		return 1 | (config->cycles_commit ? SHAPE_FIELD : 0);
	case HEADER_COMMIT ... HEADER_MISPREDICT - 1:
		return 1 | SHAPE_FIELD;
	default:
		return MAX(address_sizes[header], 1);
	}
}

static enum scanner_kind widest_kind(void)
{
#if defined(__x86_64__)
	if (!cpu_has_avx2())
		return SCANNER_PORTABLE;
	if (cpu_has_avx512())
		return SCANNER_WIDE_VECTOR;
#endif
	return SCANNER_VECTOR;
}

void scanner_init(struct scanner *scanner, const struct etm_config *config, enum scanner_kind most)
{
	scanner->kind = MIN(most, widest_kind());
	scanner->speculates = config->max_speculation;
	scanner->cycles_commit = config->cycles_commit;
	for (unsigned header = 0; header < ARRAY_SIZE(scanner->forms); header++) {
		enum form form = form_of(config, (uint8_t)header);
		uint32_t atoms;
		unsigned count;

		scanner->forms[header] = form;
		scanner->shapes[header] = (uint8_t)shape_of(config, (uint8_t)header);
		scanner->actions[header] =
			form == FORM_UNKNOWN ? ACTION_UNKNOWN : ACTION_BEGINS_RUN;
		if (form != FORM_ATOMS)
			continue;
		count = packet_atoms((uint8_t)header, &atoms);
		scanner->actions[header] = (uint64_t)atoms << (64 - count) | count;
		scanner->atom_counts[header - FIRST_ATOM_HEADER] = (uint8_t)count;
		scanner->last_atoms[header - FIRST_ATOM_HEADER] =
			(uint8_t)((uint64_t)~atoms << (64 - count) >> 56);
	}
}

/* A bit for each byte of the slice that has @value in the bits of @mask. */
typedef uint64_t matcher(const uint8_t *slice, uint8_t mask, uint8_t value);

static ALWAYS_INLINE uint64_t match_portable(const uint8_t *slice, uint8_t mask, uint8_t value)
{
	const uint64_t ones = 0x0101010101010101ULL, lows = 0x7f * ones;
	uint64_t bits = 0;

	for (unsigned at = 0; at < SLICE_BYTES; at += 8) {
		uint64_t other = (load_u64(slice + at) & mask * ones) ^ value * ones;
		uint64_t equal = ~(((other & lows) + lows) | other | lows);

		bits |= equal * 0x0002040810204081ULL >> 56 << at;
	}
	return bits;
}

#if defined(__x86_64__)
#define VECTOR_TARGET TARGET_AVX2

VECTOR_TARGET static ALWAYS_INLINE uint64_t match_vector(const uint8_t *slice, uint8_t mask,
							 uint8_t value)
{
	__m256i low = _mm256_loadu_si256((const void *)slice);
	__m256i high = _mm256_loadu_si256((const void *)(slice + 32));

	if (mask != 0x80 || value != 0x80) {
		__m256i masks = _mm256_set1_epi8((char)mask),
			values = _mm256_set1_epi8((char)value);

		low = _mm256_cmpeq_epi8(low & masks, values);
		high = _mm256_cmpeq_epi8(high & masks, values);
	}
	return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}
#elif defined(__aarch64__)
#define VECTOR_TARGET

static ALWAYS_INLINE uint64_t match_vector(const uint8_t *slice, uint8_t mask, uint8_t value)
{
	uint8x16x4_t bytes = vld4q_u8(slice);
	uint8x16_t masks = vdupq_n_u8(mask), values = vdupq_n_u8(value);
	uint8x16_t first = vsriq_n_u8(vceqq_u8(bytes.val[1] & masks, values),
				      vceqq_u8(bytes.val[0] & masks, values), 1);
	uint8x16_t second = vsriq_n_u8(vceqq_u8(bytes.val[3] & masks, values),
				       vceqq_u8(bytes.val[2] & masks, values), 1);
	/* Each lane has four bytes' bits, in both halves. */
	uint8x16_t four = vsriq_n_u8(second, first, 2);

	four = vsriq_n_u8(four, four, 4);
	return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(four), 4)), 0);
}
#else
#define VECTOR_TARGET
#define match_vector match_portable
#endif

/* The bytes of a slice that would be such headers, if they are headers at all. */
struct lookalikes {
	uint64_t continues;
	uint64_t one_byte, short_address, four_bytes, eight_bytes;
	/* With a field of seven bits a byte; and of those, with a second one. */
	uint64_t one_field, two_fields;
};

/* The first bytes of the fields that follow these @headers. */
static ALWAYS_INLINE uint64_t field_starts(const struct lookalikes *like, uint64_t headers)
{
	uint64_t first_ends =
		(((like->two_fields & headers) << 1) + like->continues) & ~like->continues;

	return ((like->one_field & headers) | first_ends) << 1;
}

/* The bytes that are not payload if @headers begin packets. */
static ALWAYS_INLINE uint64_t uncovered(const struct lookalikes *like, uint64_t headers)
{
	uint64_t fields = (field_starts(like, headers) + like->continues) ^ like->continues;
	uint64_t shorts = (like->short_address & headers) << 1;
	uint64_t eights = like->eight_bytes & headers;
	uint64_t fours = ((like->four_bytes & headers) | eights | eights << 4) << 1;

	fours |= fours << 1;
	return ~(fields | shorts | (shorts & like->continues) << 1 | fours | fours << 2 |
		 (like->one_byte & headers) << 1);
}

struct slice_packets {
	/* Those to visit, and how many bytes they and the dropped ones take. */
	uint64_t headers;
	unsigned size_bytes, timestamps;
	bool is_last;
};

/* It takes the packets that begin in the first @limit_bytes. */
static ALWAYS_INLINE struct slice_packets find_packets(const struct scanner *scanner,
						       const uint8_t *slice, size_t limit_bytes,
						       unsigned drops, matcher *match)
{
	uint64_t timestamps = match(slice, 0xfe, HEADER_TIMESTAMP);
	uint64_t cycles = match(slice, 0xff, HEADER_CYCLES_1);
	struct lookalikes like = {
		.continues = match(slice, 0x80, 0x80),
		.one_byte = match(slice, 0xfe, HEADER_CYCLES_2),
		.short_address = match(slice, 0xff, HEADER_ADDRESS_SHORT),
		.four_bytes = match(slice, 0xff, HEADER_ADDRESS_32),
		.eight_bytes = match(slice, 0xff, HEADER_ADDRESS_64),
		.one_field = timestamps | cycles,
		.two_fields = match(slice, 0xff, HEADER_TIMESTAMP_CYCLES),
	};
	uint64_t headers, before, too_long, dropped = drops & SHAPE_TIMESTAMP ? timestamps : 0;
	struct slice_packets found = { .is_last = limit_bytes <= SLICE_STARTS };

	if (scanner->speculates)
		like.one_field |=
			match(slice, 0xff, HEADER_COMMIT) | match(slice, 0xfe, HEADER_CANCEL_1);
	if (scanner->speculates && scanner->cycles_commit) {
		like.one_field |= match(slice, 0xff, HEADER_CYCLES_UNKNOWN);
		like.two_fields |= cycles;
	}
	if (drops & ONLY_SLIGHT)
		dropped &= ~(like.continues >> 1);
	if (drops & SHAPE_MARKER)
		dropped |= match(slice, 0xff, HEADER_TIMESTAMP_MARKER);
	headers = uncovered(&like, uncovered(&like, UINT64_MAX));
	do {
		before = headers;
		headers = uncovered(&like, headers);
	} while (unlikely(headers != before));

	found.size_bytes = (unsigned)__builtin_ctzll(
		headers >> MIN(limit_bytes, SLICE_STARTS) << MIN(limit_bytes, SLICE_STARTS) |
		1ULL << 63);
	/* A field of more than three bytes is rare, and may end whatever its last byte says. */
	too_long = field_starts(&like, headers) & like.continues & like.continues >> 1 &
		   like.continues >> 2 & ((1ULL << found.size_bytes) - 1);
	if (unlikely(too_long)) {
		found.size_bytes =
			63U - (unsigned)__builtin_clzll(headers & (too_long - 1) & ~too_long);
		found.is_last = true;
	}
	headers &= (1ULL << found.size_bytes) - 1;
	found.timestamps = (unsigned)__builtin_popcountll(headers & timestamps);
	found.headers = headers & ~dropped;
	return found;
}

static ALWAYS_INLINE struct slice_packets next_slice(const struct scanner *scanner,
						     const uint8_t *at, const uint8_t *end,
						     unsigned drops, matcher *match)
{
	size_t left = (size_t)(end - at);
	uint8_t copy[SLICE_BYTES];

	if (unlikely(left < SLICE_BYTES)) {
		memset(copy, 0, sizeof(copy));
		at = memcpy(copy, at, left);
	}
	return find_packets(scanner, at, left - MIN(left, ADDRESS_MAX_BYTES), drops, match);
}

/* The loop below leaves a run's atoms in the top bits, and their count in place of its form. */
static ALWAYS_INLINE void finish_runs(const struct scanner *scanner, struct batch *batch)
{
	for (size_t run = 0; run < batch->run_count; run++) {
		const uint8_t *at = batch->bytes + batch->offsets[run];

		batch->atoms[run] = (batch->atoms[run] >> 1 | 1U << 31) >> (31 - batch->forms[run]);
		batch->forms[run] =
			scanner->forms[*at] + ((*at == HEADER_ADDRESS_SHORT) & at[1] >> 7);
	}
	batch->forms[0] = FORM_ATOMS;
}

static ALWAYS_INLINE void scan(const struct scanner *scanner, const uint8_t *bytes,
			       size_t size_bytes, unsigned drops, struct batch *batch,
			       matcher *match)
{
	struct slice_packets next = next_slice(scanner, bytes, bytes + size_bytes, drops, match);
	uint64_t atoms = 0, count = 0;
	size_t base = 0, run = 0;

	batch->bytes = bytes;
	batch->timestamps = batch->offsets[0] = 0;
	for (bool goes_on = true; goes_on;) {
		struct slice_packets now = next;
		size_t end = base + now.size_bytes;

		/* A slice ahead, so that its long chain of results hides behind the loop below. */
		if (!now.is_last)
			next = next_slice(scanner, bytes + end, bytes + size_bytes, drops, match);
		for (uint64_t headers = now.headers; headers; headers &= headers - 1) {
			size_t at = base + (size_t)__builtin_ctzll(headers);
			uint64_t action = scanner->actions[bytes[at]];
			uint64_t begins = action >> 8 & 1;

			batch->atoms[run] = (uint32_t)(atoms >> 32);
			batch->forms[run] = (uint8_t)count;
			batch->offsets[run + 1] = (uint16_t)at;
			count = (count & (begins - 1)) + (uint8_t)action;
			if (unlikely(count > RUN_MAX_ATOMS)) {
				count = (uint8_t)action;
				begins = 1;
				if (count == ACTION_UNKNOWN) {
					count = batch->forms[run];
					end = at;
					now.is_last = true;
					break;
				}
			}
			run += begins;
			atoms = atoms >> (action & 63) | action;
		}
		base = end;
		batch->timestamps += now.timestamps;
		goes_on = !now.is_last && run < BATCH_MAX_RUNS - SLICE_BYTES &&
			  base < BATCH_MAX_BYTES;
	}
	batch->atoms[run] = (uint32_t)(atoms >> 32);
	batch->forms[run] = (uint8_t)count;
	batch->offsets[run + 1] = (uint16_t)base;
	batch->run_count = run + 1;
	finish_runs(scanner, batch);
}

VECTOR_TARGET static NOINLINE void scan_vector(const struct scanner *scanner, const uint8_t *bytes,
					       size_t size_bytes, unsigned drops,
					       struct batch *batch)
{
	scan(scanner, bytes, size_bytes, drops, batch, match_vector);
}

void scanner_scan(const struct scanner *scanner, const uint8_t *bytes, size_t size_bytes,
		  unsigned drops, struct batch *ret)
{
#if defined(__x86_64__)
	if (scanner->kind == SCANNER_WIDE_VECTOR) {
		scanner_scan_wide(scanner, bytes, size_bytes, drops, ret);
		return;
	}
#endif
	if (scanner->kind == SCANNER_VECTOR)
		scan_vector(scanner, bytes, size_bytes, drops, ret);
	else
		scan(scanner, bytes, size_bytes, drops, ret, match_portable);
}
