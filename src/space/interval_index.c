#include "space/interval_index.h"

#include "base/bisect.h"

/* Node 1 is the root. Leaf N is node leaf_count + N: bound N, and the addresses up to the next. */

/* At most two for each level of the tree. */
#define NODES_MAX INTERVAL_SAMPLES_MAX

static int compare_bounds(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool collect_bounds(struct interval_index *intervals, const struct interval_item *items,
			   size_t count)
{
	uint64_t *bounds = calloc(count, 2 * sizeof(*bounds));
	size_t kept = 1;

	if (!bounds)
		return false;
	for (size_t i = 0; i < count; i++) {
		bounds[2 * i] = items[i].extent.start;
		bounds[2 * i + 1] = items[i].extent.end;
	}
	qsort(bounds, 2 * count, sizeof(*bounds), compare_bounds);
	for (size_t i = 1; i < 2 * count; i++) {
		if (bounds[i] != bounds[kept - 1])
			bounds[kept++] = bounds[i];
	}
	intervals->bounds = bounds;
	intervals->bound_count = kept;
	for (intervals->leaf_count = 1; intervals->leaf_count < kept;)
		intervals->leaf_count *= 2;
	return true;
}

/* The leaf of the last bound at or below @address, or 0. */
static size_t leaf_at(const struct interval_index *intervals, uint64_t address)
{
	size_t count = bisect(at, intervals->bound_count, intervals->bounds[at] <= address);

	return count ? intervals->leaf_count + count - 1 : 0;
}

typedef size_t choose_nodes(size_t start_leaf, size_t end_leaf, size_t ret[NODES_MAX]);

static size_t nodes_covered(size_t left, size_t right, size_t ret[NODES_MAX])
{
	size_t count = 0;

	for (; left < right; left /= 2, right /= 2) {
		if (left & 1)
			ret[count++] = left++;
		if (right & 1)
			ret[count++] = --right;
	}
	return count;
}

static size_t nodes_above_ends(size_t left, size_t right, size_t ret[NODES_MAX])
{
	size_t count = 0;

	for (; left; left /= 2, right /= 2) {
		ret[count++] = left;
		if (right != left)
			ret[count++] = right;
	}
	return count;
}

static size_t nodes_of(const struct interval_index *intervals, const struct interval_item *item,
		       choose_nodes *choose, size_t ret[NODES_MAX])
{
	return choose(leaf_at(intervals, item->extent.start), leaf_at(intervals, item->extent.end),
		      ret);
}

/* Lists the indexes of the items, which number_lists() then turns into epochs. */
static bool fill_lists(const struct interval_index *intervals, const struct interval_item *items,
		       size_t count, choose_nodes *choose, struct node_lists *lists)
{
	size_t node_count = 2 * intervals->leaf_count, nodes[NODES_MAX];

	lists->starts = calloc(node_count + 1, sizeof(*lists->starts));
	if (!lists->starts)
		return false;
	for (size_t i = 0; i < count; i++) {
		for (size_t n = nodes_of(intervals, &items[i], choose, nodes); n--;)
			lists->starts[nodes[n]]++;
	}
	for (size_t node = 1; node <= node_count; node++)
		lists->starts[node] += lists->starts[node - 1];
	lists->epochs = calloc(lists->starts[node_count] + 1, sizeof(*lists->epochs));
	if (!lists->epochs)
		return false;
	for (size_t i = count; i--;) {
		for (size_t n = nodes_of(intervals, &items[i], choose, nodes); n--;)
			lists->epochs[--lists->starts[nodes[n]]] = (uint32_t)i;
	}
	return true;
}

static void number_lists(const struct interval_index *intervals, const struct interval_item *items,
			 struct node_lists *lists)
{
	for (size_t i = 0; i < lists->starts[2 * intervals->leaf_count]; i++)
		lists->epochs[i] = items[lists->epochs[i]].epoch;
}

static bool link_others(struct interval_index *intervals, const struct interval_item *items)
{
	const size_t *starts = intervals->covering.starts;
	const uint32_t *indexes = intervals->covering.epochs;
	size_t node_count = 2 * intervals->leaf_count;

	intervals->other_before = calloc(starts[node_count] + 1, sizeof(*intervals->other_before));
	if (!intervals->other_before)
		return false;
	for (size_t node = 1; node < node_count; node++) {
		for (size_t i = starts[node] + 1; i < starts[node + 1]; i++) {
			const struct interval_item *before = &items[indexes[i - 1]];

			intervals->other_before[i] = before->thing == items[indexes[i]].thing ?
							     intervals->other_before[i - 1] :
							     before->epoch;
		}
	}
	return true;
}

bool interval_index_init(struct interval_index *intervals, const struct interval_item *items,
			 size_t count)
{
	*intervals = (struct interval_index){ 0 };
	if (!count)
		return true;
	if (!collect_bounds(intervals, items, count) ||
	    !fill_lists(intervals, items, count, nodes_covered, &intervals->covering) ||
	    !fill_lists(intervals, items, count, nodes_above_ends, &intervals->ending) ||
	    !link_others(intervals, items)) {
		interval_index_deinit(intervals);
		return false;
	}
	number_lists(intervals, items, &intervals->covering);
	number_lists(intervals, items, &intervals->ending);
	return true;
}

void interval_index_deinit(struct interval_index *intervals)
{
	free(intervals->bounds);
	free(intervals->covering.starts);
	free(intervals->covering.epochs);
	free(intervals->other_before);
	free(intervals->ending.starts);
	free(intervals->ending.epochs);
	*intervals = (struct interval_index){ 0 };
}

/* Where the epochs after @epoch begin in @node's list. */
static size_t position_after(const struct node_lists *lists, size_t node, uint32_t epoch)
{
	size_t start = lists->starts[node];

	return start +
	       bisect(at, lists->starts[node + 1] - start, lists->epochs[start + at] <= epoch);
}

static uint32_t last_in(const struct node_lists *lists, size_t node, uint32_t epoch)
{
	size_t after = position_after(lists, node, epoch);

	return after > lists->starts[node] ? lists->epochs[after - 1] : EPOCH_NONE;
}

uint32_t interval_index_last(const struct interval_index *intervals, uint64_t address,
			     uint32_t epoch)
{
	uint32_t best = EPOCH_NONE;

	for (size_t node = leaf_at(intervals, address); node; node /= 2) {
		uint32_t found = last_in(&intervals->covering, node, epoch);

		best = MAX(best, found);
	}
	return best;
}

uint32_t interval_index_next(const struct interval_index *intervals, uint64_t address,
			     uint32_t epoch)
{
	const struct node_lists *lists = &intervals->covering;
	uint32_t best = EPOCH_NONE;

	for (size_t node = leaf_at(intervals, address); node; node /= 2) {
		size_t after = position_after(lists, node, epoch);

		if (after < lists->starts[node + 1] && (!best || lists->epochs[after] < best))
			best = lists->epochs[after];
	}
	return best;
}

size_t interval_index_sample(const struct interval_index *intervals, uint64_t address,
			     uint32_t first, uint32_t last, uint32_t ret[INTERVAL_SAMPLES_MAX])
{
	const struct node_lists *lists = &intervals->covering;
	size_t count = 0;

	first = MAX(first, 1);
	for (size_t node = leaf_at(intervals, address); node; node /= 2) {
		size_t after = position_after(lists, node, last);

		if (after == lists->starts[node] || lists->epochs[after - 1] < first)
			continue;
		ret[count++] = lists->epochs[after - 1];
		if (intervals->other_before[after - 1] >= first)
			ret[count++] = intervals->other_before[after - 1];
	}
	return count;
}

static bool has_end(const struct interval_index *intervals, size_t node, uint32_t first,
		    uint32_t last)
{
	return last_in(&intervals->ending, node, last) >= MAX(first, 1);
}

/* The nearest leaf to the right (@side 1) or left (0) of @node that has such an end, or 0. */
static size_t nearest_end(const struct interval_index *intervals, size_t node, size_t side,
			  uint32_t first, uint32_t last)
{
	while (node > 1 && ((node & 1) == side || !has_end(intervals, node ^ 1, first, last)))
		node /= 2;
	if (node <= 1)
		return 0;
	for (node ^= 1; node < intervals->leaf_count;) {
		node = 2 * node + (side ^ 1);
		if (!has_end(intervals, node, first, last))
			node ^= 1;
	}
	return node;
}

void interval_index_clip(const struct interval_index *intervals, uint64_t address, uint32_t first,
			 uint32_t last, struct address_range *extent)
{
	size_t leaf = leaf_at(intervals, address), below = 0, above = intervals->leaf_count;

	if (!intervals->bound_count)
		return;
	if (leaf) {
		below = has_end(intervals, leaf, first, last) ?
				leaf :
				nearest_end(intervals, leaf, 0, first, last);
		above = nearest_end(intervals, leaf, 1, first, last);
	} else if (!has_end(intervals, above, first, last)) {
		above = nearest_end(intervals, above, 1, first, last);
	}
	if (below)
		extent->start =
			MAX(extent->start, intervals->bounds[below - intervals->leaf_count]);
	if (above)
		extent->end = MIN(extent->end, intervals->bounds[above - intervals->leaf_count]);
}
