#include "engine/merge.h"

void merge_deinit(struct merge *merge)
{
	vec_deinit(&merge->heap);
}

static bool goes_before(const struct merge_input *a, const struct merge_input *b)
{
	if (a->time != b->time)
		return a->time < b->time;
	return a->fragment != b->fragment ? a->fragment < b->fragment : a->source < b->source;
}

bool merge_add(struct merge *merge, struct merge_input *input)
{
	size_t at = merge->heap.count;

	if (!vec_push(&merge->heap, input))
		return false;
	for (; at && goes_before(input, merge->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap.items[at] = merge->heap.items[(at - 1) / 2];
	merge->heap.items[at] = input;
	return true;
}

/* The earlier child of the input at @index, or 0 if it has none. */
static size_t first_child(const struct merge *merge, size_t index)
{
	size_t child = 2 * index + 1;

	if (child + 1 < merge->heap.count &&
	    goes_before(merge->heap.items[child + 1], merge->heap.items[child]))
		child++;
	return child < merge->heap.count ? child : 0;
}

uint64_t merge_turn_end(const struct merge *merge)
{
	size_t second = first_child(merge, 0);
	struct merge_input first = *merge->heap.items[0];

	if (!second)
		return UINT64_MAX;
	first.time = merge->heap.items[second]->time;
	return first.time - goes_before(merge->heap.items[second], &first);
}

void merge_update_first(struct merge *merge)
{
	struct merge_input **heap = merge->heap.items, *input = heap[0];
	size_t at = 0;

	for (size_t child; (child = first_child(merge, at)) && goes_before(heap[child], input);
	     at = child)
		heap[at] = heap[child];
	heap[at] = input;
}

void merge_remove_first(struct merge *merge)
{
	merge->heap.items[0] = merge->heap.items[--merge->heap.count];
	merge_update_first(merge);
}
