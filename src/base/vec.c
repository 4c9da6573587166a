#include "base/vec.h"

bool vec_grow(void *items_pointer, size_t *capacity, size_t count, size_t extra, size_t item_bytes)
{
	size_t wanted;
	void *items;

	if (__builtin_add_overflow(count, extra, &wanted))
		return false;
	wanted = MAX(wanted, *capacity ? *capacity * 2 : 8);
	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, wanted, item_bytes);
	if (!items)
		return false;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = wanted;
	return true;
}

bool vec_add_zeros(void *items_pointer, size_t *capacity, size_t *count, size_t wanted,
		   size_t item_bytes)
{
	char *items;

	if (wanted > *capacity &&
	    !vec_grow(items_pointer, capacity, *count, wanted - *count, item_bytes))
		return false;
	memcpy(&items, items_pointer, sizeof(items));
	memset(items + *count * item_bytes, 0, (wanted - *count) * item_bytes);
	*count = wanted;
	return true;
}
