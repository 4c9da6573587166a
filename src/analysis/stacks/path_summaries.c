#include "analysis/stacks/path_summaries.h"

/* So many steps are written for every path, to save a branch that cannot be predicted. */
#define WRITTEN_AT_ONCE 4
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
	if (!vec_reserve(list, block->count))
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

/* A tape being translated. */
struct translation {
	struct path_summaries *summaries;
	const struct tape *tape;
	struct segment_tape *to;
	uint64_t blocks;
	struct sl_error *error;
};

/* For the step at @at, whose path is new or long. It leaves room for all later ones as if short. */
static NOINLINE bool add_rare_step(struct translation *translation, size_t at)
{
	const struct tape *tape = translation->tape;
	struct step step = tape->steps.items[at];
	const struct path_summary *path = &translation->summaries->paths.items[step.path];
	struct segment_tape *to = translation->to;

	if (!path->blocks)
		translation->error = sum_up(translation->summaries, tape->graph, step.path);
	if (!translation->error &&
	    !vec_reserve(&to->segments,
			 path->segments.count + (tape->steps.count - at) * WRITTEN_AT_ONCE))
		translation->error = error_no_memory();
	for (uint32_t i = 0; !translation->error && i < path->segments.count; i++)
		to->segments.items[to->segments.count++] =
			(struct segment_step){ path->segments.first + i, step.mapping };
	return !translation->error;
}

static ALWAYS_INLINE bool add_steps(struct translation *translation, size_t start, size_t end)
{
	typedef uint32_t two_steps __attribute__((vector_size(2 * sizeof(struct segment_step))));
	const struct path_summary *paths = translation->summaries->paths.items;
	const struct step *steps = translation->tape->steps.items;
	struct segment_tape *to = translation->to;
	struct segment_step *next = to->segments.items + to->segments.count;
	uint64_t instructions = 0, blocks = 0;

	for (size_t at = start; at < end; at++) {
		const struct path_summary *path = &paths[steps[at].path];
		struct slice slice = path->segments;

		if (likely(slice.count - 1 < WRITTEN_AT_ONCE)) {
			two_steps same = { slice.first, steps[at].mapping, slice.first,
					   steps[at].mapping };
			two_steps written[] = { same + (two_steps){ 0, 0, 1, 0 },
						same + (two_steps){ 2, 0, 3, 0 } };

			__builtin_prefetch(translation->summaries->of_paths.items + slice.first);
			memcpy(next, &written[0], sizeof(two_steps));
			memcpy(next + 2, &written[1], sizeof(two_steps));
			next += slice.count;
		} else {
			to->segments.count = (size_t)(next - to->segments.items);
			if (!add_rare_step(translation, at))
				return false;
			next = to->segments.items + to->segments.count;
		}
		instructions += path->instructions;
		blocks += path->blocks;
	}
	to->segments.count = (size_t)(next - to->segments.items);
	to->instructions += instructions;
	translation->blocks += blocks;
	return true;
}

struct sl_error *path_summaries_translate(struct path_summaries *summaries, const struct tape *tape,
					  struct segment_tape *to, struct ledger *ledger)
{
	struct translation translation = { .summaries = summaries, .tape = tape, .to = to };
	uint64_t instructions = to->instructions;
	size_t done = 0;

	summaries->graph = tape->graph;
	if (!vec_extend(&summaries->blocks, tape->graph->blocks.count) ||
	    !vec_extend(&summaries->paths, tape->graph->paths.count) ||
	    !vec_reserve(&to->segments, (tape->steps.count + 1) * WRITTEN_AT_ONCE) ||
	    !vec_reserve(&to->marks, tape->marks.count))
		return error_no_memory();
	vec_for_each(mark, &tape->marks) {
		struct placed_mark *copy;

		if (summaries->unwanted_marks >> mark->kind & 1)
			continue;
		if (!add_steps(&translation, done, mark->at))
			return translation.error;
		done = mark->at;
		copy = &to->marks.items[to->marks.count++];
		copy->mark = *mark;
		copy->mark.at = (uint32_t)to->segments.count;
		copy->instructions_before = to->instructions;
	}
	add_steps(&translation, done, tape->steps.count);
	ledger->instructions += to->instructions - instructions;
	ledger->branches += translation.blocks;
	return translation.error;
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

bool path_summaries_keep(const struct path_summaries *summaries, struct segment_tape *tape,
			 segment_list *kept)
{
	vec_for_each(step, &tape->segments) {
		if (!vec_push(kept, summaries->of_paths.items[step->segment]))
			return false;
		vec_last(kept)->address += summaries->graph->biases.items[step->mapping];
		*step = (struct segment_step){ (uint32_t)kept->count - 1, 0 };
	}
	return true;
}

void path_summaries_forget(struct path_summaries *summaries, segment_list kept)
{
	summaries->blocks.count = summaries->paths.count = summaries->of_blocks.count = 0;
	vec_deinit(&summaries->of_paths);
	summaries->of_paths = kept;
}

void path_summaries_deinit(struct path_summaries *summaries)
{
	vec_deinit(&summaries->blocks);
	vec_deinit(&summaries->paths);
	vec_deinit(&summaries->of_blocks);
	vec_deinit(&summaries->of_paths);
}
