/* Binary search. */
#ifndef BASE_BISECT_H
#define BASE_BISECT_H

#include "base/util.h"

/*
 * How many of the indexes below @count are before what is sought: those for which the
 * expression @is_before holds, in which the index is called @at. They all come first.
 */
#define bisect(at, count, is_before)                           \
	({                                                     \
		size_t low_ = 0, high_ = (count);              \
		while (low_ < high_) {                         \
			size_t at = low_ + (high_ - low_) / 2; \
			if (is_before)                         \
				low_ = at + 1;                 \
			else                                   \
				high_ = at;                    \
		}                                              \
		low_;                                          \
	})

/* The index of the first item whose uint64_t @member is above @key, or else the count. */
#define vec_first_above(vec, member, key)                                          \
	first_above((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), \
		    offsetof(__typeof__(*(vec)->items), member), key)

static inline size_t first_above(const void *items, size_t count, size_t item_bytes,
				 size_t member_offset, uint64_t key)
{
	return bisect(at, count,
		      load_u64((const char *)items + at * item_bytes + member_offset) <= key);
}

#endif
