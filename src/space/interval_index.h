/*
 * Which changes cover an address, and when: a segment tree over the intervals
 * between the ends of address ranges, whose nodes list epochs in order. It takes
 * O(n log n) to build and O(log^2 n) to ask, however the ranges overlap.
 */
#ifndef SPACE_INTERVAL_INDEX_H
#define SPACE_INTERVAL_INDEX_H

#include "base/util.h"

/* Epochs of changes count from 1. */
#define EPOCH_NONE 0

/* The addresses in [start, end). */
struct address_range {
	uint64_t start, end;
};

struct interval_item {
	struct address_range extent;
	uint32_t epoch;
	/* Items with the same one put the same thing there. */
	uint32_t thing;
};

/* One sorted list of epochs for each node. */
struct node_lists {
	size_t *starts;
	uint32_t *epochs;
};

/* All zeros is an empty one. */
struct interval_index {
	uint64_t *bounds;
	size_t bound_count, leaf_count;
	/* The items that cover all of a node and not all of its parent. */
	struct node_lists covering;
	/* Beside @covering: the node's last earlier epoch that has another thing. */
	uint32_t *other_before;
	/* The items that start or end at a bound under a node. */
	struct node_lists ending;
};

/* @items are not empty ranges, and in order of epoch. False when memory runs out. */
bool interval_index_init(struct interval_index *intervals, const struct interval_item *items,
			 size_t count);
void interval_index_deinit(struct interval_index *intervals);

/* The last epoch up to @epoch, or the first after it, that covers @address; or EPOCH_NONE. */
uint32_t interval_index_last(const struct interval_index *intervals, uint64_t address,
			     uint32_t epoch);
uint32_t interval_index_next(const struct interval_index *intervals, uint64_t address,
			     uint32_t epoch);

#define INTERVAL_SAMPLES_MAX 128

/*
 * Some of the epochs in [@first, @last] that cover @address: none only if there
 * are none, and all of one thing only if all are. Returns how many.
 */
size_t interval_index_sample(const struct interval_index *intervals, uint64_t address,
			     uint32_t first, uint32_t last, uint32_t ret[INTERVAL_SAMPLES_MAX]);

/* Shrinks @extent around @address until no item of an epoch in [@first, @last] ends inside it. */
void interval_index_clip(const struct interval_index *intervals, uint64_t address, uint32_t first,
			 uint32_t last, struct address_range *extent);

#endif
