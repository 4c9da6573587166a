#include "engine/pending_buffer.h"

#include "engine/cycle_window.h"

/* How long to wait for a timestamp: more than lies between two syncs at the usual period. */
#define UNDATED_MAX_BLOCKS ((size_t)1 << 17)
/* Only a flood of marks can make a window this long. */
#define WINDOW_MAX_BLOCKS ((size_t)1 << 20)
#define RATE_FRACTION_BITS 32

/* Time for each unit of weight, in fixed point. */
typedef unsigned __int128 rate_t;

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

static uint32_t instructions_of(const struct pending_buffer *pending,
				const struct timed_block *timed)
{
	return pending->table->blocks.items[EDGE_BLOCK(timed->edge)].instructions;
}

static bool add_steps(struct pending_buffer *pending, const struct tape *tape, size_t start,
		      size_t end)
{
	const struct graph *graph = tape->graph;
	uint32_t *known = pending->table->of_graph.items;

	for (; start < end; start++) {
		const struct step *step = &tape->steps.items[start];
		struct path path = graph->paths.items[step->path];
		const uint32_t *edges = graph->edges.items + path.first_edge;
		struct timed_block *timed_blocks;

		if (!vec_reserve(&pending->timed_blocks, path.edge_count))
			return false;
		timed_blocks = pending->timed_blocks.items + pending->timed_blocks.count;
		for (uint32_t i = 0; i < path.edge_count; i++) {
			uint32_t index = EDGE_BLOCK(edges[i]);
			const struct block *block = &graph->blocks.items[index];

			if (unlikely(!known[index]) &&
			    !(known[index] = find_block(pending->table, block)))
				return false;
			timed_blocks[i] = (struct timed_block){
				.edge = EDGE(known[index], EDGE_TAKEN(edges[i])),
				.address = block->offset + graph_bias(graph, index, step->mapping)
			};
		}
		pending->timed_blocks.count += path.edge_count;
		pending->window_instructions += graph->path_instructions.items[step->path];
	}
	return true;
}

static void spread_cycles(struct pending_buffer *pending, const struct mark *mark)
{
	uint64_t extra, each = window_spread(mark, pending->window_instructions, &extra);
	uint64_t sum = 1U << (CYCLE_FRACTION_BITS - 1), given = 0;
	struct timed_block *timed = pending->timed_blocks.items + pending->costed;

	for (uint64_t left = pending->window_instructions; left; timed++) {
		uint32_t instructions = instructions_of(pending, timed);

		left -= instructions;
		timed->fine_cycles = each * instructions + (left ? 0 : extra);
		timed->fine_each = each;
		sum += timed->fine_cycles;
		timed->cycles = (uint32_t)((sum >> CYCLE_FRACTION_BITS) - given);
		given += timed->cycles;
	}
}

static void close_window(struct pending_buffer *pending, const struct mark *mark)
{
	if (pending->counts_cycles && !pending->window_spoilt &&
	    window_can_spread(mark, pending->window_instructions))
		spread_cycles(pending, mark);
	else
		pending->unattributed_cycles += mark->cycles.count;
	pending->costed = pending->timed_blocks.count;
	pending->window_instructions = 0;
	pending->window_spoilt = false;
}

static bool add_mark(struct pending_buffer *pending, const struct mark *mark)
{
	if (!vec_push(&pending->timed_blocks,
		      (struct timed_block){ .mark = pending->marks.count }) ||
	    !vec_push(&pending->marks, *mark))
		return false;
	vec_last(&pending->marks)->at = (uint32_t)pending->timed_blocks.count - 1;
	if (mark->kind == MARK_CYCLES)
		close_window(pending, mark);
	else if (window_is_spoilt_by(mark))
		pending->window_spoilt = true;
	return true;
}

static void date_alike(struct pending_buffer *pending, size_t end, uint64_t time)
{
	for (; pending->ready < end; pending->ready++)
		pending->timed_blocks.items[pending->ready].time = time;
}

static uint64_t weight_of(const struct pending_buffer *pending, const struct timed_block *timed)
{
	return timed->cycles	      ? timed->cycles :
	       pending->counts_cycles ? !!timed->edge :
					instructions_of(pending, timed);
}

static uint64_t weigh(const struct pending_buffer *pending, size_t start, size_t end)
{
	uint64_t total = 0;

	for (size_t i = start; i < end; i++)
		total += weight_of(pending, &pending->timed_blocks.items[i]);
	return total;
}

static rate_t rate_of(uint64_t duration, uint64_t weight)
{
	return weight ? ((rate_t)duration << RATE_FRACTION_BITS) / weight : 0;
}

/* Dates the next timed blocks, as far as they have @weight, from @time on. */
static void date_at_rate(struct pending_buffer *pending, uint64_t weight, uint64_t time,
			 rate_t rate)
{
	for (uint64_t done = 0; done < weight; pending->ready++) {
		struct timed_block *timed = &pending->timed_blocks.items[pending->ready];

		timed->time = time + (uint64_t)((rate * done) >> RATE_FRACTION_BITS);
		done += weight_of(pending, timed);
	}
}

/* The two sides of a stop run at the stream's pace so far, and the stop has the rest. */
static void date_around_stop(struct pending_buffer *pending, size_t end, uint64_t time)
{
	size_t resumed_at = MAX(pending->resumed_at, pending->ready);
	uint64_t before = weigh(pending, pending->ready, resumed_at),
		 after = weigh(pending, resumed_at, end);
	rate_t most = rate_of(time - pending->time, before + after);
	rate_t usual = rate_of(pending->paced_time, pending->paced_weight), rate = MIN(usual, most);

	date_at_rate(pending, before, pending->time, rate);
	date_alike(pending, resumed_at,
		   pending->time + (uint64_t)((rate * before) >> RATE_FRACTION_BITS));
	date_at_rate(pending, after, time - (uint64_t)((rate * after) >> RATE_FRACTION_BITS), rate);
}

static void date_evenly(struct pending_buffer *pending, size_t end, uint64_t time)
{
	uint64_t weight = weigh(pending, pending->ready, end);

	date_at_rate(pending, weight, pending->time, rate_of(time - pending->time, weight));
	pending->paced_time += time - pending->time;
	pending->paced_weight += weight;
}

static void take_timestamp(struct pending_buffer *pending, const struct mark *mark)
{
	uint64_t time =
		pending->conversion ? clock_to_ns(pending->conversion, mark->value) : mark->value;

	if (pending->time != TIME_UNKNOWN && time >= pending->time)
		(pending->stopped ? date_around_stop : date_evenly)(pending, mark->at, time);
	date_alike(pending, (size_t)mark->at + 1, time);
	pending->time = time;
	pending->stopped = false;
}

/* Where only code is missing, tracing went on. */
static bool stops_tracing(const struct mark *mark)
{
	return mark->kind == MARK_TRACE_ON ||
	       (mark->kind == MARK_GAP && mark->reason < GAP_UNKNOWN_PATH);
}

/* Dates what it can of the timed blocks that have their cycles. */
static void settle_times(struct pending_buffer *pending)
{
	if (!pending->has_timestamps) {
		pending->ready = pending->costed;
		return;
	}
	for (; pending->next_mark < pending->marks.count; pending->next_mark++) {
		const struct mark *mark = &pending->marks.items[pending->next_mark];

		if (mark->at >= pending->costed)
			break;
		/* A unit whose timestamp generator is off gives zeros. */
		if (mark->kind == MARK_TIMESTAMP && mark->value) {
			take_timestamp(pending, mark);
		} else if (stops_tracing(mark)) {
			pending->stopped = true;
			pending->resumed_at = (size_t)mark->at + (mark->kind == MARK_GAP);
		}
	}
	if (pending->costed - pending->ready > UNDATED_MAX_BLOCKS) {
		date_alike(pending, pending->costed, pending->time);
		/* What is left of the interval says nothing of the pace. */
		pending->stopped = true;
		pending->resumed_at = pending->ready;
	}
}

bool pending_buffer_take(struct pending_buffer *pending, struct tape_position *position,
			 size_t steps)
{
	const struct tape *tape = position->tape;
	size_t end = position->step + MIN(steps, tape->steps.count - position->step);

	if (!cover_graph(pending->table, tape->graph))
		return false;
	for (; position->mark < tape->marks.count; position->mark++) {
		const struct mark *mark = &tape->marks.items[position->mark];

		if (mark->at > end)
			break;
		if (!add_steps(pending, tape, position->step, mark->at) || !add_mark(pending, mark))
			return false;
		position->step = mark->at;
	}
	if (!add_steps(pending, tape, position->step, end))
		return false;
	position->step = end;
	pending->window_spoilt |= pending->window_instructions > WINDOW_MAX_INSTRUCTIONS ||
				  pending->timed_blocks.count - pending->costed > WINDOW_MAX_BLOCKS;
	if (!pending->counts_cycles || pending->window_spoilt)
		pending->costed = pending->timed_blocks.count;
	settle_times(pending);
	return true;
}

void pending_buffer_begin(struct pending_buffer *pending, const struct trace_source *source)
{
	pending->counts_cycles = source_counts_cycles(source);
	pending->has_timestamps = source_has_timestamps(source);
	pending->window_instructions = 0;
	pending->window_spoilt = pending->stopped = false;
	pending->time = TIME_UNKNOWN;
	pending->paced_time = pending->paced_weight = 0;
}

void pending_buffer_end(struct pending_buffer *pending)
{
	pending->costed = pending->timed_blocks.count;
	settle_times(pending);
	date_alike(pending, pending->costed, pending->time);
}

void pending_buffer_drop_ready(struct pending_buffer *pending)
{
	size_t timed_blocks = pending->ready, marks = pending->marks.count;

	if (!timed_blocks)
		return;
	while (marks && pending->marks.items[marks - 1].at >= timed_blocks)
		marks--;
	pending->timed_blocks.count -= timed_blocks;
	memmove(pending->timed_blocks.items, pending->timed_blocks.items + timed_blocks,
		pending->timed_blocks.count * sizeof(struct timed_block));
	pending->marks.count -= marks;
	for (size_t i = 0; i < pending->marks.count; i++) {
		struct mark *mark = &pending->marks.items[i];

		*mark = mark[marks];
		mark->at -= (uint32_t)timed_blocks;
		pending->timed_blocks.items[mark->at].mark = i;
	}
	pending->costed -= timed_blocks;
	pending->ready = 0;
	pending->next_mark -= MIN(pending->next_mark, marks);
	pending->resumed_at -= MIN(pending->resumed_at, timed_blocks);
}

void pending_buffer_deinit(struct pending_buffer *pending)
{
	vec_deinit(&pending->timed_blocks);
	vec_deinit(&pending->marks);
}
