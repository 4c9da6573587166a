/* Growable arrays. All zeros is an empty one. The macros evaluate @vec more than once. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include "base/util.h"

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Makes room for @extra more items. False when memory runs out. */
#define vec_reserve(vec, extra)                                           \
	(likely((vec)->capacity - (vec)->count >= (extra)) ||             \
	 vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count, (extra), \
		  sizeof(__typeof__(*(vec)->items))))

/* Appends one item. False when memory runs out. */
#define vec_push(vec, ...)                                                            \
	(vec_reserve(vec, 1) ?                                                        \
		 ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true) : \
		 false)

/* Lengthens it to at least @wanted items, with zeros. False when memory runs out. */
#define vec_extend(vec, wanted)                                                  \
	(likely((vec)->count >= (wanted)) ||                                     \
	 vec_add_zeros(&(vec)->items, &(vec)->capacity, &(vec)->count, (wanted), \
		       sizeof(__typeof__(*(vec)->items))))

/* Appends copies of @extra items. False when memory runs out. */
#define vec_append(vec, from, extra)                                                               \
	(!(extra) ||                                                                               \
	 (vec_reserve(vec, extra) &&                                                               \
	  (memcpy((vec)->items + (vec)->count, from, (extra) * sizeof(__typeof__(*(vec)->items))), \
	   (vec)->count += (extra), true)))

/* Removes the first @dropped items. */
#define vec_drop_front(vec, dropped)                                                              \
	((dropped) ?                                                                              \
		 (void)memmove((vec)->items, (vec)->items + (dropped),                            \
			       ((vec)->count -= (dropped)) * sizeof(__typeof__(*(vec)->items))) : \
		 (void)0)

#define vec_size_bytes(vec) ((vec)->capacity * sizeof(__typeof__(*(vec)->items)))

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_for_each(item, vec)                              \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     (vec)->count && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                                   \
	((vec)->count ?                                                                          \
		 qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare) : \
		 (void)0)

#define vec_deinit(vec) (free((vec)->items), (void)memset((vec), 0, sizeof(*(vec))))

bool vec_grow(void *items_pointer, size_t *capacity, size_t count, size_t extra, size_t item_bytes);
bool vec_add_zeros(void *items_pointer, size_t *capacity, size_t *count, size_t wanted,
		   size_t item_bytes);

#endif
