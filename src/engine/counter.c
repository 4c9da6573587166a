#include "engine/counter.h"

/* A tape being read. */
struct pass {
	struct counter *counter;
	const struct tape *tape;
	struct counted_source *source;
	bool counts_cycles;
	/* The first step that is not counted yet, and the first of the open window. */
	size_t counted, window_start;
	/* The cycles of each instruction of the last step counted. */
	uint64_t each;
};

_Static_assert(SKIP_INSTRUCTIONS > WINDOW_MAX_INSTRUCTIONS, "a skip has to spoil its window");

static bool add_skips(struct counter *counter, uint32_t path, uint64_t count,
		      const struct fragment *fragment)
{
	const struct graph *graph = counter->graph;
	const struct skip *skip = &graph->skips.items[graph->paths.items[path].first_edge];

	return ledger_add_gap(
		counter->ledger,
		&(struct ledger_gap){ .reason = skip->reason,
				      .code = skip->code,
				      .count = skip->enters ? count : 0,
				      .branches = skip->branches * count,
				      .addresses = { skip->address },
				      .address_count =
					      skip->enters && gap_concerns_code(skip->reason),
				      .first_fragment = fragment });
}

static void sum_path(struct counter *counter, uint32_t index)
{
	const struct graph *graph = counter->graph;
	const struct path *path = &graph->paths.items[index];
	const uint32_t *edges = graph->edges.items + path->first_edge;
	uint64_t count = counter->counts.items[index];
	struct path_cycles cycles = { 0 };

	if (index < counter->cycles.count) {
		cycles = counter->cycles.items[index];
		counter->cycles.items[index] = (struct path_cycles){ 0 };
	}
	for (uint32_t i = 0; i < path->edge_count; i++) {
		uint32_t block = EDGE_BLOCK(edges[i]);
		struct block_sums *sums = &counter->sums.items[block];

		if (!sums->count)
			counter->summed_blocks.items[counter->summed_blocks.count++] = block;
		sums->count += count;
		sums->taken += EDGE_TAKEN(edges[i]) ? count : 0;
		sums->untimed += cycles.untimed;
		if (cycles.each)
			sums->cycles += (fine_cycles_t)cycles.each *
					graph->blocks.items[block].instructions;
	}
	counter->sums.items[EDGE_BLOCK(edges[path->edge_count - 1])].cycles += cycles.last;
}

static uint32_t row_of(struct counter *counter, uint32_t block, row_source row_for)
{
	return row_for(&counter->rows, &counter->graph->blocks.items[block], counter->thread,
		       counter->cpu);
}

/* Rows outlast the graph and the current thread. */
static bool turn_into_rows(struct counter *counter, struct open_window *window)
{
	const struct graph *graph = counter->graph;

	vec_for_each(index, &window->paths) {
		struct path path = graph->paths.items[*index];

		for (uint32_t i = 0; i < path.edge_count; i++) {
			uint32_t row =
				row_of(counter, EDGE_BLOCK(graph->edges.items[path.first_edge + i]),
				       rows_find);

			if (row == MAP_NONE || !vec_push(&window->rows, row))
				return false;
		}
	}
	window->paths.count = 0;
	window->is_listed = false;
	return true;
}

bool counter_flush(struct counter *counter, row_source row_for)
{
	while (counter->open_windows.count) {
		if (!turn_into_rows(counter,
				    counter->open_windows.items[--counter->open_windows.count]))
			return false;
	}
	if (!counter->counted_paths.count)
		return true;
	if (!vec_extend(&counter->sums, counter->graph->blocks.count) ||
	    !vec_reserve(&counter->summed_blocks, counter->graph->blocks.count))
		return false;
	vec_for_each(path, &counter->counted_paths) {
		uint64_t *count = &counter->counts.items[*path];

		if (counter->graph->paths.items[*path].edge_count)
			sum_path(counter, *path);
		else if (!add_skips(counter, *path, *count, NULL))
			return false;
		*count = 0;
	}
	counter->counted_paths.count = 0;
	vec_for_each(block, &counter->summed_blocks) {
		struct block_sums *sums = &counter->sums.items[*block];
		uint32_t row = row_of(counter, *block, row_for);

		if (row == MAP_NONE)
			return false;
		counter->rows.list.items[row].count += sums->count;
		counter->rows.list.items[row].taken += sums->taken;
		counter->rows.list.items[row].untimed += sums->untimed;
		rows_add_cycles(&counter->rows, row, sums->cycles);
		*sums = (struct block_sums){ 0 };
	}
	counter->summed_blocks.count = 0;
	return true;
}

static ALWAYS_INLINE void add_steps(struct pass *pass, size_t end, bool counts_cycles)
{
	struct counter *counter = pass->counter;
	const struct step *steps = pass->tape->steps.items;
	const struct step_cycles *beside = counter->steps.items;
	struct path_cycles *cycles = counter->cycles.items;
	uint32_t *listed = counter->counted_paths.items + counter->counted_paths.count;
	uint64_t *counts = counter->counts.items, each = pass->each;

	for (size_t i = pass->counted; i < end; i++) {
		uint32_t path = steps[i].path;

		if (unlikely(!counts[path]++))
			*listed++ = path;
		if (counts_cycles) {
			each += beside[i].each_change;
			cycles[path].each += each;
		}
	}
	counter->counted_paths.count = (size_t)(listed - counter->counted_paths.items);
	pass->each = each;
}

static bool count_steps(struct pass *pass, size_t end)
{
	struct counter *counter = pass->counter;
	size_t listed = counter->counted_paths.count;

	if (pass->counts_cycles)
		add_steps(pass, end, true);
	else
		add_steps(pass, end, false);
	pass->counted = end;
	/* The ledger has the first fragment of each gap, which a flush no longer knows. */
	for (; counter->graph->skips.count && listed < counter->counted_paths.count; listed++) {
		uint32_t path = counter->counted_paths.items[listed];

		if (!counter->graph->paths.items[path].edge_count &&
		    !add_skips(counter, path, 0, pass->tape->fragment))
			return false;
	}
	return true;
}

/* With these sums, no window needs a loop of its own, whose end could not be predicted. */
static bool sum_instructions(struct counter *counter, const struct tape *tape)
{
	const uint32_t *instructions = tape->graph->path_instructions.items;
	struct step_cycles *beside;
	uint64_t sum = 0;

	if (!vec_extend(&counter->steps, tape->steps.count + 1))
		return false;
	beside = counter->steps.items;
	vec_for_each(step, &tape->steps) {
		*beside++ = (struct step_cycles){ sum, 0 };
		sum += instructions[step->path];
	}
	*beside = (struct step_cycles){ sum, 0 };
	return true;
}

static void extend_window(const struct pass *pass, size_t end)
{
	const struct step_cycles *beside = pass->counter->steps.items;

	window_add(&pass->source->window.cycles,
		   beside[end].instructions_before -
			   beside[pass->window_start].instructions_before);
}

/* What the window has carried will get no cycles. */
static void give_up_carried(struct counter *counter, struct open_window *window)
{
	vec_for_each(row, &window->rows)
		counter->rows.list.items[*row].untimed++;
	vec_for_each(path, &window->paths)
		counter->cycles.items[*path].untimed++;
	window->rows.count = window->paths.count = 0;
}

/* Nor will its steps from @start up to @end. */
static NOINLINE void give_up(const struct pass *pass, size_t start, size_t end)
{
	give_up_carried(pass->counter, &pass->source->window);
	for (size_t i = start; i < end; i++)
		pass->counter->cycles.items[pass->tape->steps.items[i].path].untimed++;
}

/* Keeps the open window's steps beyond the tape, or the current thread. */
static bool carry_window(struct pass *pass, size_t end)
{
	struct open_window *window = &pass->source->window;
	size_t start = pass->window_start;

	if (!pass->counts_cycles)
		return true;
	extend_window(pass, end);
	pass->window_start = end;
	if (window->cycles.is_spoilt) {
		give_up(pass, start, end);
		return true;
	}
	if (!vec_reserve(&window->paths, end - start) ||
	    (!window->is_listed && !vec_push(&pass->counter->open_windows, window)))
		return false;
	window->is_listed = true;
	for (size_t i = start; i < end; i++)
		window->paths.items[window->paths.count++] = pass->tape->steps.items[i].path;
	return true;
}

static void reset_window(struct open_window *window)
{
	window->rows.count = window->paths.count = 0;
	window->cycles = (struct cycle_window){ 0 };
}

static void spread_cycles(struct pass *pass, const struct mark *mark, struct window_share share)
{
	struct counter *counter = pass->counter;
	const struct open_window *window = &pass->source->window;
	struct path_cycles *cycles = counter->cycles.items;
	uint64_t each = share.each, last = share.last;

	vec_for_each(row, &window->rows)
		rows_add_cycles(&counter->rows, *row,
				(fine_cycles_t)each *
					counter->rows.list.items[*row].block.instructions);
	vec_for_each(path, &window->paths)
		cycles[*path].each += each;
	counter->steps.items[pass->window_start].each_change += each;
	counter->steps.items[mark->at].each_change -= each;
	if (mark->at > pass->window_start)
		cycles[pass->tape->steps.items[mark->at - 1].path].last += last;
	else if (window->paths.count)
		cycles[*vec_last(&window->paths)].last += last;
	else
		rows_add_cycles(&counter->rows, *vec_last(&window->rows), last);
}

static void close_window(struct pass *pass, const struct mark *mark)
{
	struct open_window *window = &pass->source->window;
	struct window_share share;

	if (pass->counts_cycles)
		extend_window(pass, mark->at);
	if (window_close(&window->cycles, mark, &share))
		spread_cycles(pass, mark, share);
	else
		pass->counter->ledger->unattributed_cycles += mark->cycles.count;
	if (!share.each && pass->counts_cycles)
		give_up(pass, pass->window_start, mark->at);
	reset_window(window);
	pass->window_start = mark->at;
}

/* Makes the counts those of the source's thread and cpu, from the step at @at. */
static bool change_owner(struct pass *pass, size_t at)
{
	struct counter *counter = pass->counter;
	const struct thread *thread =
		counter->splits & TALLY_BY_THREAD ? pass->source->thread : NULL;
	int32_t cpu = counter->splits & TALLY_BY_CPU ? pass->tape->source->cpu : ID_UNKNOWN;

	if (thread == counter->thread && cpu == counter->cpu)
		return true;
	if (!count_steps(pass, at) || !carry_window(pass, at) || !counter_flush(counter, rows_find))
		return false;
	counter->thread = thread;
	counter->cpu = cpu;
	return true;
}

static bool read_mark(struct pass *pass, const struct mark *mark)
{
	switch (mark->kind) {
	case MARK_CYCLES:
		close_window(pass, mark);
		pass->counter->ledger->cycles += mark->cycles.count;
		return true;
	case MARK_CONTEXT:
		pass->source->thread = mark->context.thread;
		return change_owner(pass, mark->at);
	default:
		window_take_mark(&pass->source->window.cycles, mark);
		break;
	}
	return ledger_add_mark(pass->counter->ledger, pass->tape->fragment, mark);
}

static bool make_room(struct counter *counter, bool counts_cycles)
{
	size_t paths = counter->graph->paths.count;

	if (!counter->sources)
		counter->sources =
			calloc(counter->recording->sources.count, sizeof(*counter->sources));
	return counter->sources && vec_extend(&counter->counts, paths) &&
	       vec_reserve(&counter->counted_paths, paths - counter->counted_paths.count) &&
	       (!counts_cycles || vec_extend(&counter->cycles, paths));
}

bool counter_read(struct counter *counter, const struct tape *tape)
{
	struct pass pass = { .counter = counter,
			     .tape = tape,
			     .counts_cycles = source_counts_cycles(tape->source) };

	if (!tape->steps.count && !tape->marks.count)
		return true;
	counter->graph = tape->graph;
	if (!make_room(counter, pass.counts_cycles) ||
	    (pass.counts_cycles && !sum_instructions(counter, tape)))
		return false;
	pass.source = &counter->sources[tape->source - counter->recording->sources.items];
	if (counter->splits & TALLY_JUMPS &&
	    !jumps_read(&counter->jumps, &pass.source->jumps, tape, counter->splits))
		return false;
	if (!change_owner(&pass, 0))
		return false;
	vec_for_each(mark, &tape->marks) {
		if (!read_mark(&pass, mark))
			return false;
	}
	return count_steps(&pass, tape->steps.count) && carry_window(&pass, tape->steps.count);
}

void counter_end_stream(struct counter *counter, const struct trace_source *source)
{
	size_t index = (size_t)(source - counter->recording->sources.items);

	if (!counter->sources)
		return;
	give_up_carried(counter, &counter->sources[index].window);
	reset_window(&counter->sources[index].window);
	counter->sources[index].jumps = (struct jump_source){ 0 };
}

static size_t graph_size(const struct graph *graph)
{
	return graph->blocks.count + graph->paths.count;
}

bool counter_absorb(struct counter *counter, struct counter *from)
{
	if (!counter->graph || !from->graph ||
	    counter->graph->paths.items != from->graph->paths.items ||
	    counter->thread != from->thread || counter->cpu != from->cpu)
		return true;
	/* Of two views of shared arrays, the later has all that the earlier has. */
	if (graph_size(from->graph) > graph_size(counter->graph))
		counter->graph = from->graph;
	if (!make_room(counter, from->cycles.count))
		return false;
	vec_for_each(path, &from->counted_paths) {
		if (!counter->counts.items[*path])
			counter->counted_paths.items[counter->counted_paths.count++] = *path;
		counter->counts.items[*path] += from->counts.items[*path];
		from->counts.items[*path] = 0;
		if (*path >= from->cycles.count)
			continue;
		counter->cycles.items[*path].each += from->cycles.items[*path].each;
		counter->cycles.items[*path].last += from->cycles.items[*path].last;
		counter->cycles.items[*path].untimed += from->cycles.items[*path].untimed;
		from->cycles.items[*path] = (struct path_cycles){ 0 };
	}
	from->counted_paths.count = 0;
	return true;
}

void counter_deinit(struct counter *counter)
{
	for (size_t i = 0; counter->sources && i < counter->recording->sources.count; i++) {
		vec_deinit(&counter->sources[i].window.rows);
		vec_deinit(&counter->sources[i].window.paths);
	}
	vec_deinit(&counter->open_windows);
	vec_deinit(&counter->steps);
	free(counter->sources);
	rows_deinit(&counter->rows);
	jumps_deinit(&counter->jumps);
	vec_deinit(&counter->counts);
	vec_deinit(&counter->cycles);
	vec_deinit(&counter->counted_paths);
	vec_deinit(&counter->sums);
	vec_deinit(&counter->summed_blocks);
}
