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
