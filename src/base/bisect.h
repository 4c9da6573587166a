/* Binary search in a VEC that is sorted by a uint64_t member. */
#ifndef BASE_BISECT_H
#define BASE_BISECT_H

#include "base/util.h"

/* The index of the first item whose @member is above @key, or the count if there is none. */
#define vec_first_above(vec, member, key)                                          \
	first_above((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), \
		    offsetof(__typeof__(*(vec)->items), member), key)

static inline size_t first_above(const void *items, size_t count, size_t item_bytes,
				 size_t member_offset, uint64_t key)
{
	size_t first = 0;

	while (count) {
		size_t half = count / 2;
		bool is_above = load_u64((const char *)items + (first + half) * item_bytes +
					 member_offset) > key;

		first += is_above ? 0 : half + 1;
		count = is_above ? half : count - half - 1;
	}
	return first;
}

#endif
