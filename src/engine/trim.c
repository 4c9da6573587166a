#include "engine/trim.h"

#include "base/bisect.h"
#include "engine/cycle_window.h"
#include "engine/narrowing.h"
#include "engine/stream_clock.h"

/* How far one stream has come. */
struct trim {
	struct tape out;
	struct work work;
	struct worker *worker;
	/* NULL if timestamps are not converted. */
	const struct clock_conversion *conversion;
	/* The sync that tells @instructions, until it has come; else NULL. */
	const struct known_sync *awaited;
	uint64_t instructions;
	/* The stretch that is open, or else the next. */
	const struct kept_stretch *stretch, *end;
	bool is_open;

	/* The latest context, and whether tracing has started since the last instruction. */
	struct mark context;
	bool was_restarted;
	uint64_t position;
	/* The stretch's last instruction was a return. */
	bool has_returned;

	/* The open window of cycles as it was traced, and as it is written. */
	struct cycle_window traced, written;
	/* Those of the open stretch that no count has had yet. */
	uint64_t cycles_left;
	bool failed;
};

void trim_destroy(struct trim *trim)
{
	if (!trim)
		return;
	vec_deinit(&trim->out.steps);
	vec_deinit(&trim->out.marks);
	free(trim);
}

static void write_mark(struct trim *trim, struct mark mark)
{
	mark.at = (uint32_t)trim->out.steps.count;
	mark.position = trim->position;
	if (mark.kind == MARK_CYCLES)
		trim->written = (struct cycle_window){ 0 };
	else
		window_take_mark(&trim->written, &mark);
	trim->failed |= !vec_push(&trim->out.marks, mark);
}

static void write_cycles(struct trim *trim, uint64_t count)
{
	if (source_counts_cycles(trim->out.source))
		write_mark(trim, (struct mark){ .kind = MARK_CYCLES, .cycles.count = count });
}

/* The timestamp is the nearest to @time. */
static void write_time(struct trim *trim, uint64_t time)
{
	const struct clock_conversion *clock = trim->conversion;

	if (time == TIME_UNKNOWN || (trim->worker->economies & TAPE_NO_TIMESTAMPS))
		return;
	if (clock && clock->mult)
		time = (uint64_t)((((unsigned __int128)(time - clock->zero)
				    << (clock->shift & 63)) +
				   clock->mult / 2) /
				  clock->mult);
	write_mark(trim, (struct mark){ .kind = MARK_TIMESTAMP, .value = time });
}

static bool is_at_start(const struct trim *trim)
{
	return !trim->awaited && trim->stretch < trim->end &&
	       trim->instructions == trim->stretch->start.instructions;
}

static bool is_at_end(const struct trim *trim)
{
	return trim->is_open && trim->instructions == trim->stretch->end;
}

static void open_stretch(struct trim *trim)
{
	trim->is_open = true;
	trim->cycles_left = trim->stretch->cycles;
	write_mark(trim, trim->context);
	if (!trim->stretch->resumes || !trim->was_restarted)
		return;
	write_mark(trim, (struct mark){ .kind = MARK_TRACE_ON });
	if (!trim->traced.is_spoilt)
		write_cycles(trim, 0);
}

static void close_stretch(struct trim *trim)
{
	if (trim->written.instructions || trim->written.is_spoilt)
		write_cycles(trim, trim->cycles_left);
	trim->is_open = false;
	trim->stretch++;
}

static void pass_over(struct trim *trim, uint32_t instructions)
{
	window_add(&trim->traced, instructions);
	trim->instructions += instructions;
	trim->was_restarted = false;
}

static void keep_step(struct trim *trim, struct step step)
{
	const struct block_cache *cache = &trim->worker->cache;
	uint32_t instructions = cache->graph.path_instructions.items[step.path];
	uint32_t edge;
	const struct insn *last;

	if (is_at_start(trim))
		write_time(trim, trim->stretch->start_time);
	trim->failed |= !vec_push(&trim->out.steps, step);
	window_add(&trim->written, instructions);
	pass_over(trim, instructions);
	if (!is_at_end(trim))
		return;
	write_time(trim, trim->stretch->end_time);
	edge = block_cache_last_edge(cache, step.path);
	last = &cache->graph.blocks.items[EDGE_BLOCK(edge)].last;
	trim->has_returned =
		EDGE_TAKEN(edge) && (last->flags & (INSN_RETURN | INSN_EXCEPTION_RETURN));
}

/* The instructions of @edge's block from @offset up to @end. */
static void keep_part(struct trim *trim, uint32_t edge, uint32_t mapping, uint64_t offset,
		      uint64_t end)
{
	struct block_cache *cache = &trim->worker->cache;
	uint32_t index = EDGE_BLOCK(edge), section = cache->nodes.items[index].section;
	struct block whole = cache->graph.blocks.items[index];
	bool has_last = end == whole.offset + whole.size_bytes;

	if (!has_last || offset != whole.offset)
		/* The mapping of a step at its home may be a guard, which has no section. */
		index = block_cache_exact_block(
			cache,
			cache->sections.items[section].is_home ?
				cache->home_mappings.items[section] :
				mapping,
			(struct block){ .code = whole.code,
					.offset = offset,
					.size_bytes = (uint32_t)(end - offset),
					.isa = whole.isa,
					.continues = has_last && whole.continues });
	trim->failed |= !index;
	if (index)
		keep_step(trim, (struct step){ block_cache_edge_path(cache, index,
								     !has_last || EDGE_TAKEN(edge)),
					       mapping });
}

/* How many instructions come before the next edge of a stretch. */
static uint64_t distance_to_edge(const struct trim *trim)
{
	if (trim->awaited || trim->stretch == trim->end)
		return UINT64_MAX;
	return (trim->is_open ? trim->stretch->end : trim->stretch->start.instructions) -
	       trim->instructions;
}

static void take_block(struct trim *trim, uint32_t edge, uint32_t mapping)
{
	struct block block = trim->out.graph->blocks.items[EDGE_BLOCK(edge)];
	uint64_t offset = block.offset;

	for (uint32_t left = block.instructions; left && !trim->failed;) {
		uint64_t end = offset;
		uint32_t count;

		if (is_at_end(trim))
			close_stretch(trim);
		if (!trim->is_open && is_at_start(trim))
			open_stretch(trim);
		count = (uint32_t)MIN(left, distance_to_edge(trim));
		left -= count;
		for (uint32_t i = 0; left && i < count; i++)
			end += block_instruction_bytes(&block, end);
		end = left ? end : block.offset + block.size_bytes;
		if (trim->is_open)
			keep_part(trim, edge, mapping, offset, end);
		else
			pass_over(trim, count);
		offset = end;
	}
}

static void take_step(struct trim *trim, struct step step)
{
	const struct graph *graph = trim->out.graph;
	uint32_t instructions = graph->path_instructions.items[step.path];

	if (instructions > distance_to_edge(trim)) {
		struct path path = graph->paths.items[step.path];

		for (uint32_t i = 0; i < path.edge_count; i++)
			take_block(trim, graph->edges.items[path.first_edge + i], step.mapping);
	} else if (trim->is_open) {
		keep_step(trim, step);
	} else {
		pass_over(trim, instructions);
	}
}

static void take_cycles(struct trim *trim, struct mark mark)
{
	uint64_t kept = trim->written.instructions, dropped = trim->traced.instructions - kept;
	uint64_t half = 1U << (CYCLE_FRACTION_BITS - 1);
	struct window_share share;
	bool is_spread = window_close(&trim->traced, &mark, &share);

	if (!trim->is_open)
		return;
	if (is_spread && kept) {
		if (dropped) {
			mark.cycles.count -= (half + share.each * dropped) >> CYCLE_FRACTION_BITS;
			/* A stall stays with the last block. */
			mark.cycles.threshold =
				share.last >> CYCLE_FRACTION_BITS ?
					(uint32_t)(share.each * kept >> CYCLE_FRACTION_BITS) + 1 :
					0;
		}
		if (is_at_end(trim) || mark.cycles.count > trim->cycles_left)
			mark.cycles.count = trim->cycles_left;
		trim->cycles_left -= mark.cycles.count;
	} else if (dropped || is_at_start(trim) ||
		   (kept ? !trim->written.is_spoilt : is_at_end(trim))) {
		mark.cycles.count = 0;
	}
	write_mark(trim, mark);
}

static bool is_within_times(const struct trim *trim, uint64_t timestamp)
{
	uint64_t time = trim->conversion ? clock_to_ns(trim->conversion, timestamp) : timestamp;

	return trim->stretch->start_time == TIME_UNKNOWN ||
	       (!is_at_start(trim) && !is_at_end(trim) && time >= trim->stretch->start_time &&
		time <= trim->stretch->end_time);
}

/* Between stretches, it may tell where the stream is, or open the next. */
static void take_outer_mark(struct trim *trim, const struct mark *mark)
{
	if (mark->kind == MARK_SYNC && trim->awaited && mark->position == trim->awaited->position) {
		trim->instructions = trim->awaited->point.instructions;
		trim->awaited = NULL;
	}
	if (mark->kind == MARK_CONTEXT && is_at_start(trim) && trim->stretch->resumes &&
	    mark->context.thread == trim->stretch->thread)
		open_stretch(trim);
}

static void take_mark(struct trim *trim, const struct mark *mark)
{
	trim->position = mark->position;
	if (mark->kind == MARK_CYCLES) {
		take_cycles(trim, *mark);
		return;
	}
	if (mark->kind == MARK_TIMESTAMP) {
		if (trim->is_open && is_within_times(trim, mark->value))
			write_mark(trim, *mark);
		return;
	}
	if (is_at_end(trim) && trim->has_returned && !trim->stretch->goes_on)
		close_stretch(trim);
	window_take_mark(&trim->traced, mark);
	trim->was_restarted |= mark->kind == MARK_TRACE_ON;
	if (mark->kind == MARK_CONTEXT)
		trim->context = *mark;
	if (trim->is_open)
		write_mark(trim, *mark);
	if (is_at_end(trim) && trim->context.context.thread != trim->stretch->thread)
		close_stretch(trim);
	if (!trim->is_open)
		take_outer_mark(trim, mark);
}

/* The worker's work is one of the narrowing's. */
static void begin_stream(struct trim *trim, struct worker *worker)
{
	const struct narrowing *narrowing = worker->options->narrowing;
	const struct recording *recording = worker->options->recording;
	size_t index = bisect(at, narrowing->works.count,
			      work_is_before(narrowing->works.items[at], worker->work));
	const struct landmark *landmark = &narrowing->landmarks.items[index];

	*trim = (struct trim){
		.out = trim->out,
		.work = worker->work,
		.worker = worker,
		.conversion = trace_clock_of(recording, NULL) == TRACE_CLOCK_PERF ?
				      &recording->clock :
				      NULL,
		.awaited = worker->work.start ? &landmark->sync : NULL,
		.stretch = narrowing->stretches.items + landmark->first_stretch,
		.end = narrowing->stretches.items + landmark->end_stretch,
	};
}

const struct tape *trim_tape(struct worker *worker, struct source_decoder *decoder)
{
	const struct tape *tape = &decoder->walker.tape;
	struct trim *trim;

	if (!decoder->trim && !(decoder->trim = calloc(1, sizeof(*decoder->trim))))
		return NULL;
	trim = decoder->trim;
	/* A work that needs a version map is begun again, and goes on where it was. */
	if (!trim->worker || work_is_before(trim->work, worker->work))
		begin_stream(trim, worker);
	trim->out.graph = tape->graph;
	trim->out.fragment = tape->fragment;
	trim->out.source = tape->source;
	trim->out.steps.count = trim->out.marks.count = 0;
	tape_for_each_slice(slice, tape) {
		for (size_t i = slice.first; i < slice.end; i++)
			take_step(trim, tape->steps.items[i]);
		if (slice.mark)
			take_mark(trim, slice.mark);
	}
	if (worker->finished && trim->is_open)
		close_stretch(trim);
	return trim->failed ? NULL : &trim->out;
}
