#include "base/vec.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORTH_HUGE_BYTES ((size_t)8 << 20)

/* All of the block's mapping, or realloc() could no longer move it without a copy. */
static void ask_for_huge_pages(void *block)
{
	size_t before_bytes = (uintptr_t)block % (size_t)getpagesize();

	madvise((char *)block - before_bytes, before_bytes + malloc_usable_size(block),
		MADV_HUGEPAGE);
}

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
	if (wanted * item_bytes >= WORTH_HUGE_BYTES)
		ask_for_huge_pages(items);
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
