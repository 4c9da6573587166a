/* Atom packets taken together as one word, for the loops that look up the trace's own bytes. */
#ifndef DECODE_ETM_ATOM_KEYS_H
#define DECODE_ETM_ATOM_KEYS_H

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "base/util.h"

/* How many atom packets come @skip_bytes after @at, up to @most. */
static ALWAYS_INLINE size_t count_packets(const uint8_t *at, size_t skip_bytes, unsigned most)
{
#if defined(__SSE2__)
	/* The load need not wait for @skip_bytes. */
	__m128i bytes = _mm_loadu_si128((const void *)at);
	unsigned atoms =
		(unsigned)_mm_movemask_epi8(_mm_and_si128(bytes, _mm_add_epi8(bytes, bytes)));

	return (unsigned)__builtin_ctz(~atoms >> skip_bytes | 1U << most);
#else
	uint64_t word = load_u64(at + skip_bytes);

	return (unsigned)__builtin_ctzll((~(word & word << 1) & 0x8080808080808080ULL) |
					 0x80ULL << 8 * most) /
	       8;
#endif
}

/* The key for atoms is their packets' bytes, so its low byte is never 0. */
static ALWAYS_INLINE uint64_t key_of(const uint8_t *at, size_t count)
{
	return load_u64(at) & ((1ULL << 8 * count) - 1);
}

#endif
