/*
 * Merging by time. Each input keeps its own order, and the one whose next item is earliest goes
 * first; of equals, that of the earlier fragment, and then of the earlier source.
 */
#ifndef ENGINE_MERGE_H
#define ENGINE_MERGE_H

#include "recording/recording.h"

/* It is embedded in the caller's own state for a source, and describes its next item. */
struct merge_input {
	uint64_t time;
	const struct fragment *fragment;
	const struct trace_source *source;
};

/* A heap of the inputs that have more to give. All zeros is empty. */
struct merge {
	VEC(struct merge_input *) heap;
};

void merge_deinit(struct merge *merge);
/* False when memory runs out. */
bool merge_add(struct merge *merge, struct merge_input *input);

/* NULL if there is none. */
static inline struct merge_input *merge_first(const struct merge *merge)
{
	return merge->heap.count ? merge->heap.items[0] : NULL;
}

/* The latest time at which the first input would still be first. */
uint64_t merge_turn_end(const struct merge *merge);
/* The first input has moved on; or it has no more to give. */
void merge_update_first(struct merge *merge);
void merge_remove_first(struct merge *merge);

#endif
