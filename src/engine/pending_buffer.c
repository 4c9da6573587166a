#include "engine/pending_buffer.h"

/* Few enough that they are still in the cache when the caller reads them. */
#define BLOCKS_AT_ONCE 256

void block_table_deinit(struct block_table *table)
{
	vec_deinit(&table->blocks);
	vec_deinit(&table->of_graph);
	map_deinit(&table->index);
}

static bool cover_graph(struct block_table *table, const struct graph *graph)
{
	return vec_extend(&table->blocks, 1) && vec_extend(&table->of_graph, graph->blocks.count);
}

/* 0 when memory runs out. */
static NOINLINE uint32_t find_block(struct block_table *table, const struct block *block)
{
	uint64_t shape = (uint64_t)code_index(block->code) << 32 | block->size_bytes << 3 |
			 block->isa << 1 | block->continues;
	uint32_t index = map_get(&table->index, shape, block->offset);

	if (index != MAP_NONE)
		return index;
	index = (uint32_t)table->blocks.count;
	return vec_push(&table->blocks, *block) &&
			       map_put(&table->index, shape, block->offset, index) ?
		       index :
		       0;
}

/* Its edge is 0 when memory runs out. */
static inline struct kept_block keep_block(struct block_table *table, const struct graph *graph,
					   uint32_t edge, uint32_t mapping)
{
	uint32_t index = EDGE_BLOCK(edge), *known = &table->of_graph.items[index];
	const struct block *block = &graph->blocks.items[index];

	if (unlikely(!*known) && !(*known = find_block(table, block)))
		return (struct kept_block){ 0 };
	return (struct kept_block){ block->offset + graph_bias(graph, index, mapping),
				    EDGE(*known, EDGE_TAKEN(edge)) };
}

struct kept_block block_table_keep(struct block_table *table, const struct graph *graph,
				   uint32_t edge, uint32_t mapping)
{
	return keep_block(table, graph, edge, mapping);
}

void pending_buffer_deinit(struct pending_buffer *pending)
{
	stream_clock_deinit(&pending->clock);
	vec_deinit(&pending->timed_blocks);
	vec_deinit(&pending->marks);
	vec_deinit(&pending->kept);
	vec_deinit(&pending->steps);
}

void pending_buffer_begin(struct pending_buffer *pending, const struct recording *recording,
			  const struct trace_source *source, enum trace_clock kind)
{
	stream_clock_begin(&pending->clock, recording, source, kind);
	pending->given = pending->taken = (struct stream_place){ 0 };
}

void pending_buffer_clear(struct pending_buffer *pending)
{
	pending->timed_blocks.count = pending->marks.count = pending->kept.count = 0;
	pending->steps.count = pending->next = pending->next_mark = 0;
}

static void drop_given(struct pending_buffer *pending)
{
	size_t kept = MIN(pending->next, pending->kept.count);

	if (!pending->next && !pending->next_mark)
		return;
	vec_drop_front(&pending->steps, pending->next - kept);
	vec_drop_front(&pending->kept, kept);
	vec_drop_front(&pending->marks, pending->next_mark);
	vec_for_each(mark, &pending->marks)
		mark->at -= (uint32_t)pending->next;
	pending->next = pending->next_mark = 0;
}

bool pending_buffer_take(struct pending_buffer *pending, const struct tape *tape)
{
	struct stream_place place = pending->taken;
	size_t base;

	drop_given(pending);
	base = pending->kept.count + pending->steps.count;
	pending->graph = tape->graph;
	if (!cover_graph(pending->table, tape->graph) ||
	    !vec_append(&pending->steps, tape->steps.items, tape->steps.count) ||
	    !vec_append(&pending->marks, tape->marks.items, tape->marks.count))
		return false;
	for (size_t i = pending->marks.count - tape->marks.count; i < pending->marks.count; i++)
		pending->marks.items[i].at += (uint32_t)base;
	tape_for_each_slice(slice, tape) {
		struct clock_mark for_clock;

		stream_place_add_slice(&place, tape, slice);
		if (!slice.mark)
			break;
		if (!(slice.mark->kind == MARK_TIMESTAMP &&
		      stream_clock_add_plain(&pending->clock, place, slice.mark->value)) &&
		    clock_mark_of(slice.mark, place, &for_clock) &&
		    !stream_clock_add(&pending->clock, &for_clock))
			return false;
		place.marks++;
	}
	pending->taken = place;
	return stream_clock_reach(&pending->clock, place);
}

bool pending_buffer_end(struct pending_buffer *pending)
{
	return stream_clock_end(&pending->clock, pending->taken);
}

/* Adds the timed blocks, still without cycles and time, from the next up to @end at most. */
static bool add_blocks(struct pending_buffer *pending, size_t end)
{
	const struct graph *graph = pending->graph;
	size_t count = pending->timed_blocks.count, next = pending->next;

	for (; next < MIN(end, pending->kept.count) && count < BLOCKS_AT_ONCE; next++) {
		struct kept_block kept = pending->kept.items[next];

		pending->timed_blocks.items[count++] =
			(struct timed_block){ .edge = kept.edge, .address = kept.address };
	}
	for (; next < end && count < BLOCKS_AT_ONCE; next++) {
		struct step step = pending->steps.items[next - pending->kept.count];
		struct path path = graph->paths.items[step.path];
		const uint32_t *edges = graph->edges.items + path.first_edge;

		pending->timed_blocks.count = count;
		if (!vec_reserve(&pending->timed_blocks, path.edge_count))
			return false;
		for (uint32_t i = 0; i < path.edge_count; i++) {
			struct kept_block kept =
				keep_block(pending->table, graph, edges[i], step.mapping);

			if (!kept.edge)
				return false;
			pending->timed_blocks.items[count++] =
				(struct timed_block){ .edge = kept.edge, .address = kept.address };
		}
	}
	pending->timed_blocks.count = count;
	pending->next = next;
	return true;
}

/* Gives their cycles and time to the timed blocks from @first on, which have no mark among them. */
static void date_blocks(struct pending_buffer *pending, size_t first)
{
	struct stream_place place = pending->given;
	struct clock_reading reading =
		stream_clock_read(&pending->clock, stream_place_index(place));
	const struct clock_window window = *reading.window;
	const struct block *blocks = pending->table->blocks.items;
	struct timed_block *end = pending->timed_blocks.items + pending->timed_blocks.count;
	uint64_t weight = clock_window_weight(&window, place);

	for (struct timed_block *timed = pending->timed_blocks.items + first; timed < end;
	     timed++) {
		uint32_t instructions = blocks[EDGE_BLOCK(timed->edge)].instructions;
		uint64_t before = weight;

		timed->time = clock_interval_time(reading.interval, weight);
		place.instructions += instructions;
		place.blocks++;
		weight = clock_window_weight(&window, place);
		if (!window.instructions)
			continue;
		timed->cycles = (uint32_t)(weight - before);
		timed->fine_each = window.each;
		timed->fine_cycles = window.each * instructions;
		if (place.instructions - window.start.instructions == window.instructions)
			timed->fine_cycles += window.extra;
	}
	pending->given = place;
}

/* The clock comes to know a stream only up to a mark or to the end of a tape. */
static ALWAYS_INLINE bool add_next(struct pending_buffer *pending, uint32_t most_steps)
{
	size_t first = pending->timed_blocks.count;
	size_t end = pending->next_mark < pending->marks.count ?
			     pending->marks.items[pending->next_mark].at :
			     pending->kept.count + pending->steps.count;

	if (pending->next == end) {
		pending->timed_blocks.items[pending->timed_blocks.count++] =
			(struct timed_block){ .mark = pending->next_mark++,
					      .time = stream_clock_time(&pending->clock,
									pending->given) };
		pending->given.marks++;
		return true;
	}
	if (!add_blocks(pending, MIN(end, pending->next + most_steps)))
		return false;
	if (pending->clock.has_timestamps || pending->clock.counts_cycles)
		date_blocks(pending, first);
	else
		pending->given.blocks += pending->timed_blocks.count - first;
	return true;
}

bool pending_buffer_expand(struct pending_buffer *pending)
{
	pending->timed_blocks.count = 0;
	if (!vec_reserve(&pending->timed_blocks, BLOCKS_AT_ONCE))
		return false;
	while (pending->timed_blocks.count < BLOCKS_AT_ONCE &&
	       stream_clock_knows(&pending->clock, pending->given))
		if (!add_next(pending, UINT32_MAX))
			return false;
	return true;
}

bool pending_buffer_expand_next(struct pending_buffer *pending, uint32_t most_steps)
{
	pending->timed_blocks.count = 0;
	return vec_reserve(&pending->timed_blocks, BLOCKS_AT_ONCE) && add_next(pending, most_steps);
}

static bool keep_step(struct pending_buffer *pending, struct step step)
{
	const struct graph *graph = pending->graph;
	struct path path = graph->paths.items[step.path];

	for (uint32_t i = 0; i < path.edge_count; i++) {
		struct kept_block kept =
			keep_block(pending->table, graph, graph->edges.items[path.first_edge + i],
				   step.mapping);

		if (!kept.edge || !vec_push(&pending->kept, kept))
			return false;
	}
	return true;
}

bool pending_buffer_leave_graph(struct pending_buffer *pending)
{
	size_t base = pending->kept.count, at = MAX(pending->next, base);
	size_t end = base + pending->steps.count, mark = pending->next_mark;

	pending->next = MIN(pending->next, base);
	for (; at <= end; at++) {
		for (; mark < pending->marks.count && pending->marks.items[mark].at <= at; mark++) {
			if (pending->marks.items[mark].at == at)
				pending->marks.items[mark].at = (uint32_t)pending->kept.count;
		}
		if (at < end && !keep_step(pending, pending->steps.items[at - base]))
			return false;
	}
	pending->steps.count = 0;
	return true;
}

size_t pending_buffer_size_bytes(const struct pending_buffer *pending)
{
	return vec_size_bytes(&pending->timed_blocks) + vec_size_bytes(&pending->marks) +
	       vec_size_bytes(&pending->kept) + vec_size_bytes(&pending->steps) +
	       vec_size_bytes(&pending->clock.windows) + vec_size_bytes(&pending->clock.intervals) +
	       vec_size_bytes(&pending->clock.waiting);
}
