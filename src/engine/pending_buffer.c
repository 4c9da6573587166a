#include "engine/pending_buffer.h"

#include "engine/cycle_window.h"

/* How long to wait for a timestamp: more than lies between two syncs at the usual period. */
#define UNDATED_MAX_MOMENTS ((size_t)1 << 17)
/* Only a flood of marks can make a window this long. */
#define WINDOW_MAX_MOMENTS ((size_t)1 << 20)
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

static uint32_t instructions_of(const struct backlog *backlog, const struct moment *moment)
{
	return backlog->table->blocks.items[EDGE_BLOCK(moment->edge)].instructions;
}

static bool add_steps(struct backlog *backlog, const struct tape *tape, size_t start, size_t end)
{
	const struct graph *graph = tape->graph;
	uint32_t *known = backlog->table->of_graph.items;

	for (; start < end; start++) {
		const struct step *step = &tape->steps.items[start];
		struct path path = graph->paths.items[step->path];
		const uint32_t *edges = graph->edges.items + path.first_edge;
		struct moment *moments;

		if (!vec_reserve(&backlog->moments, path.edge_count))
			return false;
		moments = backlog->moments.items + backlog->moments.count;
		for (uint32_t i = 0; i < path.edge_count; i++) {
			uint32_t index = EDGE_BLOCK(edges[i]);
			const struct block *block = &graph->blocks.items[index];

			if (unlikely(!known[index]) &&
			    !(known[index] = find_block(backlog->table, block)))
				return false;
			moments[i] =
				(struct moment){ .edge = EDGE(known[index], EDGE_TAKEN(edges[i])),
						 .address = block->offset +
							    graph_bias(graph, index, step->place) };
		}
		backlog->moments.count += path.edge_count;
		backlog->window_instructions += graph->path_instructions.items[step->path];
	}
	return true;
}

static void spread_cycles(struct backlog *backlog, const struct mark *mark)
{
	uint64_t extra, each = window_spread(mark, backlog->window_instructions, &extra);
	uint64_t sum = 1U << (CYCLE_FRACTION_BITS - 1), given = 0;
	struct moment *moment = backlog->moments.items + backlog->costed;

	for (uint64_t left = backlog->window_instructions; left; moment++) {
		uint32_t instructions = instructions_of(backlog, moment);

		left -= instructions;
		moment->fine_cycles = each * instructions + (left ? 0 : extra);
		moment->fine_each = each;
		sum += moment->fine_cycles;
		moment->cycles = (uint32_t)((sum >> CYCLE_FRACTION_BITS) - given);
		given += moment->cycles;
	}
}

static void close_window(struct backlog *backlog, const struct mark *mark)
{
	if (backlog->counts_cycles && !backlog->window_spoilt &&
	    window_can_spread(mark, backlog->window_instructions))
		spread_cycles(backlog, mark);
	else
		backlog->unattributed_cycles += mark->cycles.count;
	backlog->costed = backlog->moments.count;
	backlog->window_instructions = 0;
	backlog->window_spoilt = false;
}

static bool add_mark(struct backlog *backlog, const struct mark *mark)
{
	if (!vec_push(&backlog->moments, (struct moment){ .mark = backlog->marks.count }) ||
	    !vec_push(&backlog->marks, *mark))
		return false;
	vec_last(&backlog->marks)->at = (uint32_t)backlog->moments.count - 1;
	if (mark->kind == MARK_CYCLES)
		close_window(backlog, mark);
	else if (window_is_spoilt_by(mark))
		backlog->window_spoilt = true;
	return true;
}

static void date_alike(struct backlog *backlog, size_t end, uint64_t time)
{
	for (; backlog->ready < end; backlog->ready++)
		backlog->moments.items[backlog->ready].time = time;
}

static uint64_t weight_of(const struct backlog *backlog, const struct moment *moment)
{
	return moment->cycles	      ? moment->cycles :
	       backlog->counts_cycles ? !!moment->edge :
					instructions_of(backlog, moment);
}

static uint64_t weigh(const struct backlog *backlog, size_t start, size_t end)
{
	uint64_t total = 0;

	for (size_t i = start; i < end; i++)
		total += weight_of(backlog, &backlog->moments.items[i]);
	return total;
}

static rate_t rate_of(uint64_t duration, uint64_t weight)
{
	return weight ? ((rate_t)duration << RATE_FRACTION_BITS) / weight : 0;
}

/* Dates the next moments, as far as they have @weight, from @time on. */
static void date_at_rate(struct backlog *backlog, uint64_t weight, uint64_t time, rate_t rate)
{
	for (uint64_t done = 0; done < weight; backlog->ready++) {
		struct moment *moment = &backlog->moments.items[backlog->ready];

		moment->time = time + (uint64_t)((rate * done) >> RATE_FRACTION_BITS);
		done += weight_of(backlog, moment);
	}
}

/* The two sides of a stop run at the stream's pace so far, and the stop has the rest. */
static void date_around_stop(struct backlog *backlog, size_t end, uint64_t time)
{
	size_t resumed_at = MAX(backlog->resumed_at, backlog->ready);
	uint64_t before = weigh(backlog, backlog->ready, resumed_at),
		 after = weigh(backlog, resumed_at, end);
	rate_t most = rate_of(time - backlog->time, before + after);
	rate_t usual = rate_of(backlog->paced_time, backlog->paced_weight), rate = MIN(usual, most);

	date_at_rate(backlog, before, backlog->time, rate);
	date_alike(backlog, resumed_at,
		   backlog->time + (uint64_t)((rate * before) >> RATE_FRACTION_BITS));
	date_at_rate(backlog, after, time - (uint64_t)((rate * after) >> RATE_FRACTION_BITS), rate);
}

static void date_evenly(struct backlog *backlog, size_t end, uint64_t time)
{
	uint64_t weight = weigh(backlog, backlog->ready, end);

	date_at_rate(backlog, weight, backlog->time, rate_of(time - backlog->time, weight));
	backlog->paced_time += time - backlog->time;
	backlog->paced_weight += weight;
}

static void take_timestamp(struct backlog *backlog, const struct mark *mark)
{
	uint64_t time =
		backlog->conversion ? clock_to_ns(backlog->conversion, mark->value) : mark->value;

	if (backlog->time != TIME_UNKNOWN && time >= backlog->time)
		(backlog->stopped ? date_around_stop : date_evenly)(backlog, mark->at, time);
	date_alike(backlog, (size_t)mark->at + 1, time);
	backlog->time = time;
	backlog->stopped = false;
}

/* Where only code is missing, tracing went on. */
static bool stops_tracing(const struct mark *mark)
{
	return mark->kind == MARK_TRACE_ON ||
	       (mark->kind == MARK_GAP && mark->reason < GAP_UNKNOWN_PATH);
}

/* Dates what it can of the moments that have their cycles. */
static void settle_times(struct backlog *backlog)
{
	if (!backlog->has_timestamps) {
		backlog->ready = backlog->costed;
		return;
	}
	for (; backlog->next_mark < backlog->marks.count; backlog->next_mark++) {
		const struct mark *mark = &backlog->marks.items[backlog->next_mark];

		if (mark->at >= backlog->costed)
			break;
		/* A unit whose timestamp generator is off gives zeros. */
		if (mark->kind == MARK_TIMESTAMP && mark->value) {
			take_timestamp(backlog, mark);
		} else if (stops_tracing(mark)) {
			backlog->stopped = true;
			backlog->resumed_at = (size_t)mark->at + (mark->kind == MARK_GAP);
		}
	}
	if (backlog->costed - backlog->ready > UNDATED_MAX_MOMENTS) {
		date_alike(backlog, backlog->costed, backlog->time);
		/* What is left of the interval says nothing of the pace. */
		backlog->stopped = true;
		backlog->resumed_at = backlog->ready;
	}
}

bool backlog_take(struct backlog *backlog, struct tape_reader *reader, size_t steps)
{
	const struct tape *tape = reader->tape;
	size_t end = reader->step + MIN(steps, tape->steps.count - reader->step);

	if (!cover_graph(backlog->table, tape->graph))
		return false;
	for (; reader->mark < tape->marks.count; reader->mark++) {
		const struct mark *mark = &tape->marks.items[reader->mark];

		if (mark->at > end)
			break;
		if (!add_steps(backlog, tape, reader->step, mark->at) || !add_mark(backlog, mark))
			return false;
		reader->step = mark->at;
	}
	if (!add_steps(backlog, tape, reader->step, end))
		return false;
	reader->step = end;
	backlog->window_spoilt |= backlog->window_instructions > WINDOW_MAX_INSTRUCTIONS ||
				  backlog->moments.count - backlog->costed > WINDOW_MAX_MOMENTS;
	if (!backlog->counts_cycles || backlog->window_spoilt)
		backlog->costed = backlog->moments.count;
	settle_times(backlog);
	return true;
}

void backlog_begin(struct backlog *backlog, const struct trace_source *source)
{
	backlog->counts_cycles = source_counts_cycles(source);
	backlog->has_timestamps = source_has_timestamps(source);
	backlog->window_instructions = 0;
	backlog->window_spoilt = backlog->stopped = false;
	backlog->time = TIME_UNKNOWN;
	backlog->paced_time = backlog->paced_weight = 0;
}

void backlog_end(struct backlog *backlog)
{
	backlog->costed = backlog->moments.count;
	settle_times(backlog);
	date_alike(backlog, backlog->costed, backlog->time);
}

void backlog_drop_ready(struct backlog *backlog)
{
	size_t moments = backlog->ready, marks = backlog->marks.count;

	if (!moments)
		return;
	while (marks && backlog->marks.items[marks - 1].at >= moments)
		marks--;
	backlog->moments.count -= moments;
	memmove(backlog->moments.items, backlog->moments.items + moments,
		backlog->moments.count * sizeof(struct moment));
	backlog->marks.count -= marks;
	for (size_t i = 0; i < backlog->marks.count; i++) {
		struct mark *mark = &backlog->marks.items[i];

		*mark = mark[marks];
		mark->at -= (uint32_t)moments;
		backlog->moments.items[mark->at].mark = i;
	}
	backlog->costed -= moments;
	backlog->ready = 0;
	backlog->next_mark -= MIN(backlog->next_mark, marks);
	backlog->resumed_at -= MIN(backlog->resumed_at, moments);
}

void backlog_deinit(struct backlog *backlog)
{
	vec_deinit(&backlog->moments);
	vec_deinit(&backlog->marks);
}
