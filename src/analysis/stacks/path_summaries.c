#include "analysis/stacks/path_summaries.h"

/* So many segments are copied for every path, to save a branch that cannot be predicted. */
#define COPIED_AT_ONCE 2
#define MAX_END_BYTES ((1 << 23) - 1)

static bool can_join(const struct segment *last, const struct segment *next)
{
	int64_t end = (int64_t)(next->address - last->address) + next->end;

	return last->transfer == TRANSFER_ONWARD && last->function == next->function &&
	       last->scope == next->scope && end >= -MAX_END_BYTES && end <= MAX_END_BYTES &&
	       last->blocks < UINT8_MAX && last->instructions + next->instructions <= UINT16_MAX;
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
		last->blocks += next.blocks;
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
	summaries->paths.items[index] = (struct path_summary){
		{ (uint32_t)first, (uint32_t)(summaries->of_paths.count - first) },
		graph->path_instructions.items[index],
		path.edge_count,
	};
	return error;
}

/* Sums up the paths that are new, and counts the segments of all steps. */
static struct sl_error *prepare(struct path_summaries *summaries, const struct tape *tape,
				struct ledger *ledger, size_t *count_ret)
{
	uint64_t instructions = 0, blocks = 0;
	size_t count = 0;

	if (!vec_extend(&summaries->blocks, tape->graph->blocks.count) ||
	    !vec_extend(&summaries->paths, tape->graph->paths.count))
		return error_no_memory();
	vec_for_each(step, &tape->steps) {
		const struct path_summary *path = &summaries->paths.items[step->path];

		if (unlikely(!path->blocks)) {
			struct sl_error *error = sum_up(summaries, tape->graph, step->path);

			if (error)
				return error;
		}
		__builtin_prefetch(summaries->of_paths.items + path->segments.first);
		count += path->segments.count;
		instructions += path->instructions;
		blocks += path->blocks;
	}
	ledger->instructions += instructions;
	ledger->branches += blocks;
	*count_ret = count;
	return NULL;
}

static struct segment *copy_steps(const struct path_summaries *summaries, const struct tape *tape,
				  size_t start, size_t end, struct segment *to,
				  uint64_t *instructions)
{
	const struct segment *segments = summaries->of_paths.items;
	const uint64_t *biases = tape->graph->biases.items;
	const struct path_summary *paths = summaries->paths.items;
	const struct step *steps = tape->steps.items;
	uint64_t sum = *instructions;

	for (size_t at = start; at < end; at++) {
		struct slice slice = paths[steps[at].path].segments;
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
		sum += paths[steps[at].path].instructions;
	}
	*instructions = sum;
	return to;
}

struct sl_error *path_summaries_translate(struct path_summaries *summaries, const struct tape *tape,
					  struct segment_tape *to, struct ledger *ledger)
{
	size_t count = 0, done = 0;
	struct sl_error *error = prepare(summaries, tape, ledger, &count);
	struct segment *next;

	if (error)
		return error;
	if (!vec_reserve(&to->segments, count + COPIED_AT_ONCE) ||
	    !vec_reserve(&to->marks, tape->marks.count))
		return error_no_memory();
	next = to->segments.items + to->segments.count;
	vec_for_each(mark, &tape->marks) {
		struct placed_mark *copy;

		if (summaries->unwanted_marks >> mark->kind & 1)
			continue;
		next = copy_steps(summaries, tape, done, mark->at, next, &to->instructions);
		done = mark->at;
		copy = &to->marks.items[to->marks.count++];
		copy->mark = *mark;
		copy->mark.at = (uint32_t)(next - to->segments.items);
		copy->instructions_before = to->instructions;
	}
	copy_steps(summaries, tape, done, tape->steps.count, next, &to->instructions);
	to->segments.count += count;
	return NULL;
}

void segment_tape_drop(struct segment_tape *tape, size_t segments, size_t marks)
{
	vec_drop_front(&tape->segments, segments);
	vec_drop_front(&tape->marks, marks);
	for (size_t i = 0; segments && i < tape->marks.count; i++)
		tape->marks.items[i].mark.at -= (uint32_t)segments;
}

void segment_tape_deinit(struct segment_tape *tape)
{
	vec_deinit(&tape->segments);
	vec_deinit(&tape->marks);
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
