#include "analysis/stacks/path_summaries.h"

/* So many segments are copied for every path, to save a branch that cannot be predicted. */
#define COPIED_AT_ONCE 2

static bool can_join(const struct segment *last, const struct segment *next)
{
	int64_t end = (int64_t)(next->address - last->address) + next->end;

	return last->transfer == TRANSFER_ONWARD && last->function == next->function &&
	       last->scope == next->scope && end == (int32_t)end &&
	       last->instructions + next->instructions <= UINT16_MAX;
}

static struct sl_error *add_edge(struct path_summaries *summaries, const struct graph *graph,
				 uint32_t edge, size_t first)
{
	struct slice *block = &summaries->blocks.items[EDGE_BLOCK(edge)];
	segment_list *list = &summaries->of_paths;

	if (!block->count) {
		struct sl_error *error = segments_of_block(summaries->functions,
							   &graph->blocks.items[EDGE_BLOCK(edge)],
							   &summaries->of_blocks, block);

		if (error)
			return error;
	}
	if (!vec_reserve(list, block->count + COPIED_AT_ONCE))
		return error_no_memory();
	for (uint32_t i = 0; i < block->count; i++) {
		struct segment next = summaries->of_blocks.items[block->first + i];
		struct segment *last;

		next.address += graph->homes.items[EDGE_BLOCK(edge)];
		if (!EDGE_TAKEN(edge))
			next.transfer = TRANSFER_ONWARD;
		if (list->count == first || !can_join(vec_last(list), &next)) {
			list->items[list->count++] = next;
			continue;
		}
		last = vec_last(list);
		last->end = (int32_t)((int64_t)(next.address - last->address) + next.end);
		last->instructions += next.instructions;
		last->transfer = next.transfer;
	}
	return NULL;
}

static NOINLINE struct sl_error *sum_up(struct path_summaries *summaries, const struct graph *graph,
					uint32_t index)
{
	struct path path = graph->paths.items[index];
	size_t first = summaries->of_paths.count;
	struct sl_error *error = NULL;

	for (uint32_t i = 0; !error && i < path.edge_count; i++)
		error = add_edge(summaries, graph, graph->edges.items[path.first_edge + i], first);
	summaries->paths.items[index] =
		(struct slice){ (uint32_t)first, (uint32_t)(summaries->of_paths.count - first) };
	return error;
}

/* Sums up the paths that are new, and counts the segments of all steps. */
static struct sl_error *prepare(struct path_summaries *summaries, const struct tape *tape,
				size_t *count_ret)
{
	size_t count = 0;

	if (!vec_extend(&summaries->blocks, tape->graph->blocks.count) ||
	    !vec_extend(&summaries->paths, tape->graph->paths.count))
		return error_no_memory();
	vec_for_each(step, &tape->steps) {
		const struct slice *slice = &summaries->paths.items[step->path];

		if (unlikely(!slice->count)) {
			struct sl_error *error = sum_up(summaries, tape->graph, step->path);

			if (error)
				return error;
		}
		__builtin_prefetch(summaries->of_paths.items + slice->first);
		count += slice->count;
	}
	*count_ret = count;
	return NULL;
}

static struct segment *copy_steps(const struct path_summaries *summaries, const struct tape *tape,
				  size_t start, size_t end, struct segment *to)
{
	const struct segment *segments = summaries->of_paths.items;
	const uint64_t *biases = tape->graph->biases.items;
	const struct slice *paths = summaries->paths.items;
	const struct step *steps = tape->steps.items;

	for (size_t at = start; at < end; at++) {
		struct slice slice = paths[steps[at].path];
		const struct segment *from = segments + slice.first;
		uint64_t bias = biases[steps[at].mapping];

		memcpy(to, from, COPIED_AT_ONCE * sizeof(*to));
		for (unsigned i = 0; i < COPIED_AT_ONCE; i++)
			to[i].address = from[i].address + bias;
		for (uint32_t i = COPIED_AT_ONCE; unlikely(i < slice.count); i++) {
			to[i] = from[i];
			to[i].address += bias;
		}
		to += slice.count;
	}
	return to;
}

struct sl_error *path_summaries_translate(struct path_summaries *summaries, const struct tape *tape,
					  struct segment_tape *ret)
{
	size_t count = 0, done = 0;
	struct sl_error *error = prepare(summaries, tape, &count);
	struct segment *to;

	ret->segments.count = ret->marks.count = 0;
	if (error)
		return error;
	if (!vec_reserve(&ret->segments, count + COPIED_AT_ONCE) ||
	    !vec_reserve(&ret->marks, tape->marks.count))
		return error_no_memory();
	to = ret->segments.items;
	vec_for_each(mark, &tape->marks) {
		struct mark *copy = &ret->marks.items[ret->marks.count++];

		to = copy_steps(summaries, tape, done, mark->at, to);
		done = mark->at;
		*copy = *mark;
		copy->at = (uint32_t)(to - ret->segments.items);
	}
	copy_steps(summaries, tape, done, tape->steps.count, to);
	ret->segments.count = count;
	return NULL;
}

void path_summaries_forget(struct path_summaries *summaries)
{
	summaries->blocks.count = summaries->paths.count = 0;
	summaries->of_blocks.count = summaries->of_paths.count = 0;
}

void path_summaries_deinit(struct path_summaries *summaries)
{
	vec_deinit(&summaries->blocks);
	vec_deinit(&summaries->paths);
	vec_deinit(&summaries->of_blocks);
	vec_deinit(&summaries->of_paths);
}
