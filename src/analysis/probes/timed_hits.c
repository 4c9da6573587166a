#include "analysis/probes/timed_hits.h"

#include "engine/driver.h"
#include "engine/merge.h"
#include "engine/stream_clock.h"

/*
 * The parts of several sources are not joined in the order of time, so their hits have to wait for
 * the last. If there are more than this, the sources are read side by side, on one thread.
 */
#define WAITING_MAX_HITS ((uint64_t)1 << 18)
/* What a part notes is many times its trace if timestamps are dense. */
#define PART_BYTES ((size_t)256 << 10)
#define OUTPUT_MAX_NOTES ((size_t)1 << 16)

enum path_kind {
	PATH_NOT_SEEN,
	PATH_PLAIN,
	PATH_WITH_SITES,
};

struct placed_hit {
	struct block_hit hit;
	struct stream_place place;
};

/* What one source has in some tapes of a fragment. Its places count from their start. */
struct notes {
	const struct fragment *fragment;
	const struct trace_source *source;
	VEC(struct placed_hit) hits;
	VEC(struct clock_mark) marks;
	struct stream_place end;
};

struct hit_output {
	VEC(struct notes) notes;
	size_t note_count;
};

/* A source's state in a lane. */
struct lane_source {
	const struct thread *thread;
	/* An index into the output's notes, if those are the source's. */
	size_t notes;
	/* Every part starts with a context mark, which counts only once for the stream. */
	bool has_begun;
};

struct hit_lane {
	/* Beside the graph's paths: an enum path_kind. */
	VEC(uint8_t) path_kinds;
	VEC(struct lane_source) sources;
	struct hit_output *output;
};

/* A source's hits, as they are joined. */
struct hit_queue {
	/* First, so that the merge leads to the rest. */
	struct merge_input place;
	/* Of the stream that is under way, or NULL. */
	const struct fragment *fragment;
	struct stream_clock clock;
	struct stream_place end;
	/* Those before @given have been visited, and those before @dated have their time. */
	VEC(struct placed_hit) hits;
	size_t given, dated;
	/* If the source is read by a cursor, and that has more. */
	bool has_cursor;
	size_t cursor;
};

struct hit_timer {
	const struct recording *recording;
	const struct sites *sites;
	struct hit_visitor visitor;
	enum trace_clock clock;
	bool stop;
	/* By source. */
	VEC(struct hit_queue) queues;
	/* Only for reading the sources side by side. */
	struct tape_reader *tapes;
	struct hit_lane lane;
};

static void destroy_output(UNUSED void *context, void *pointer)
{
	struct hit_output *output = pointer;

	if (!output)
		return;
	vec_for_each(notes, &output->notes) {
		vec_deinit(&notes->hits);
		vec_deinit(&notes->marks);
	}
	vec_deinit(&output->notes);
	free(output);
}

static void deinit_lane(void *context, void *state)
{
	struct hit_lane *lane = state;

	vec_deinit(&lane->path_kinds);
	vec_deinit(&lane->sources);
	destroy_output(context, lane->output);
}

static struct sl_error *forget_graph(UNUSED void *context, void *state)
{
	((struct hit_lane *)state)->path_kinds.count = 0;
	return NULL;
}

/* Notes the hits of a step that starts at @place. */
static NOINLINE bool note_step(const struct hit_timer *timer, struct hit_lane *lane,
			       const struct tape *tape, struct step step, struct stream_place place)
{
	const struct lane_source *source =
		&lane->sources.items[tape->source - timer->recording->sources.items];
	struct notes *notes = &lane->output->notes.items[source->notes];
	const struct graph *graph = tape->graph;
	struct path path = graph->paths.items[step.path];

	lane->path_kinds.items[step.path] = PATH_PLAIN;
	for (uint32_t i = 0; i < path.edge_count; i++) {
		uint32_t index = EDGE_BLOCK(graph->edges.items[path.first_edge + i]);
		const struct block *block = &graph->blocks.items[index];
		struct block_hit hit = {
			.sites = sites_in_block(timer->sites, block),
			.instructions = block->instructions,
			.fragment = (uint32_t)(tape->fragment - timer->recording->fragments.items),
			.thread = source->thread,
			.bias = graph_bias(graph, index, step.mapping),
		};

		if (hit.sites.first < hit.sites.end) {
			lane->path_kinds.items[step.path] = PATH_WITH_SITES;
			lane->output->note_count++;
			if (!vec_push(&notes->hits, (struct placed_hit){ hit, place }))
				return false;
		}
		place.instructions += block->instructions;
		place.blocks++;
	}
	return true;
}

static bool note_slice(const struct hit_timer *timer, struct hit_lane *lane,
		       const struct tape *tape, struct tape_slice slice, struct stream_place *end)
{
	const struct graph *graph = tape->graph;
	struct stream_place place = *end;

	for (size_t i = slice.first; i < slice.end; i++) {
		struct step step = tape->steps.items[i];

		if (unlikely(lane->path_kinds.items[step.path] != PATH_PLAIN) &&
		    !note_step(timer, lane, tape, step, place))
			return false;
		place.instructions += graph->path_instructions.items[step.path];
		place.blocks += graph->paths.items[step.path].edge_count;
	}
	*end = place;
	return true;
}

/* NULL when memory runs out. */
static struct notes *find_notes(struct hit_lane *lane, struct lane_source *source,
				const struct tape *tape)
{
	struct hit_output *output = lane->output;

	if (!output && !(output = lane->output = calloc(1, sizeof(*output))))
		return NULL;
	if (source->notes < output->notes.count &&
	    output->notes.items[source->notes].source == tape->source)
		return &output->notes.items[source->notes];
	source->notes = output->notes.count;
	return vec_push(&output->notes,
			(struct notes){ .fragment = tape->fragment, .source = tape->source }) ?
		       vec_last(&output->notes) :
		       NULL;
}

static bool note_tape(const struct hit_timer *timer, struct hit_lane *lane, const struct tape *tape)
{
	size_t index = (size_t)(tape->source - timer->recording->sources.items);
	struct lane_source *source;
	struct notes *notes;

	if (!vec_extend(&lane->sources, index + 1) ||
	    !vec_extend(&lane->path_kinds, tape->graph->paths.count))
		return false;
	source = &lane->sources.items[index];
	notes = find_notes(lane, source, tape);
	if (!notes)
		return false;
	tape_for_each_slice(slice, tape) {
		struct clock_mark mark;

		if (!note_slice(timer, lane, tape, slice, &notes->end))
			return false;
		if (!slice.mark)
			break;
		if (slice.mark->kind == MARK_CONTEXT)
			source->thread = slice.mark->context.thread;
		if (timer->clock != TRACE_CLOCK_NONE &&
		    clock_mark_of(slice.mark, notes->end, &mark)) {
			lane->output->note_count++;
			if (!vec_push(&notes->marks, mark))
				return false;
		}
		notes->end.marks += source->has_begun;
		source->has_begun = true;
	}
	return true;
}

static struct sl_error *begin_part(UNUSED void *context, void *lane, UNUSED const struct part *part)
{
	((struct hit_lane *)lane)->sources.count = 0;
	return NULL;
}

static struct sl_error *take_tape(void *context, void *lane, const struct tape *tape)
{
	return note_tape(context, lane, tape) ? NULL : error_no_memory();
}

static struct sl_error *end_part(UNUSED void *context, void *state, void **output_ret)
{
	struct hit_lane *lane = state;

	*output_ret = lane->output;
	lane->output = NULL;
	return NULL;
}

static void *take_output(void *context, void *state)
{
	const struct hit_lane *lane = state;
	void *output = NULL;

	if (lane->output && lane->output->note_count > OUTPUT_MAX_NOTES)
		end_part(context, state, &output);
	return output;
}

static void date_hits(struct hit_queue *queue)
{
	for (; queue->dated < queue->hits.count; queue->dated++) {
		struct placed_hit *placed = &queue->hits.items[queue->dated];

		if (!stream_clock_knows(&queue->clock, placed->place))
			break;
		placed->hit.time = stream_clock_time(&queue->clock, placed->place);
	}
	stream_clock_forget(&queue->clock, queue->clock.known_index);
}

static bool end_stream(struct hit_queue *queue)
{
	if (!queue->fragment)
		return true;
	queue->fragment = NULL;
	if (!stream_clock_end(&queue->clock, queue->end))
		return false;
	date_hits(queue);
	return true;
}

static struct stream_place place_after(struct stream_place base, struct stream_place place)
{
	return (struct stream_place){ base.instructions + place.instructions,
				      base.blocks + place.blocks, base.marks + place.marks };
}

static struct hit_queue *queue_of(const struct hit_timer *timer, const struct trace_source *source)
{
	return &timer->queues.items[source - timer->recording->sources.items];
}

static bool add_notes(const struct hit_timer *timer, struct notes *notes)
{
	struct hit_queue *queue = queue_of(timer, notes->source);

	if (queue->fragment != notes->fragment) {
		if (!end_stream(queue))
			return false;
		stream_clock_begin(&queue->clock, timer->recording, notes->source, timer->clock);
		/* With no time to share out, nothing need wait for its cycles. */
		queue->clock.counts_cycles &= queue->clock.has_timestamps;
		queue->fragment = notes->fragment;
		queue->end = (struct stream_place){ .marks = 1 };
	}
	vec_drop_front(&queue->hits, queue->given);
	queue->dated -= queue->given;
	queue->given = 0;
	vec_for_each(placed, &notes->hits)
		placed->place = place_after(queue->end, placed->place);
	vec_for_each(mark, &notes->marks) {
		mark->place = place_after(queue->end, mark->place);
		if (!stream_clock_add(&queue->clock, mark))
			return false;
	}
	queue->end = place_after(queue->end, notes->end);
	if (!vec_append(&queue->hits, notes->hits.items, notes->hits.count) ||
	    !stream_clock_reach(&queue->clock, queue->end))
		return false;
	date_hits(queue);
	return true;
}

static struct sl_error *give_hit(struct hit_timer *timer, struct hit_queue *queue)
{
	return timer->visitor.visit(timer->visitor.context, queue->place.source,
				    &queue->hits.items[queue->given++].hit, &timer->stop);
}

static struct sl_error *join(void *context, UNUSED const struct part *part, void *pointer,
			     bool *stop_ret)
{
	struct hit_timer *timer = context;
	struct hit_output *output = pointer;
	struct hit_queue *only = timer->queues.count == 1 ? timer->queues.items : NULL;
	struct sl_error *error = NULL;

	vec_for_each(notes, &output->notes) {
		if (!add_notes(timer, notes))
			return error_no_memory();
	}
	while (only && only->given < only->dated && !error && !timer->stop)
		error = give_hit(timer, only);
	*stop_ret = timer->stop;
	return error;
}

static unsigned economies_for(const struct hit_timer *timer)
{
	return timer->clock == TRACE_CLOCK_NONE ? TAPE_NO_TIMESTAMPS : 0;
}

static struct sl_error *drive_all(struct hit_timer *timer, const struct run_options *run)
{
	const struct consumer consumer = { .economies = economies_for(timer),
					   .cuts_fragments = true,
					   .part_bytes = PART_BYTES,
					   .lane_bytes = sizeof(struct hit_lane),
					   .begin_part = begin_part,
					   .tape = take_tape,
					   .end_part = end_part,
					   .take_output = take_output,
					   .forget_graph = forget_graph,
					   .destroy_output = destroy_output,
					   .join = join,
					   .deinit_lane = deinit_lane };
	struct drive drive = { .consumer = &consumer, .context = timer };
	struct sl_error *error = driver_run(run, &drive);

	ledger_deinit(&drive.ledger);
	vec_for_each(queue, &timer->queues) {
		if (!error && !end_stream(queue))
			error = error_no_memory();
	}
	return error;
}

/* Adds a cursor's next tape to the queue of its source. @ret is NULL if it has no more. */
static struct sl_error *read_cursor(struct hit_timer *timer, size_t cursor, struct hit_queue **ret)
{
	const struct tape *tape = NULL;
	struct sl_error *error;
	struct hit_output *output;
	bool ok;

	if (tape_reader_is_full(timer->tapes))
		forget_graph(timer, &timer->lane);
	error = tape_reader_next_of(timer->tapes, cursor, &tape);
	*ret = tape ? queue_of(timer, tape->source) : NULL;
	if (error || !tape)
		return error;
	ok = note_tape(timer, &timer->lane, tape);
	output = timer->lane.output;
	timer->lane.output = NULL;
	ok = ok && add_notes(timer, output->notes.items);
	if (ok && tape_reader_ends_stream(timer->tapes)) {
		timer->lane.sources.items[*ret - timer->queues.items].has_begun = false;
		ok = end_stream(*ret);
	}
	destroy_output(timer, output);
	return ok ? NULL : error_no_memory();
}

static struct sl_error *open_cursors(struct hit_timer *timer, const struct run_options *run)
{
	size_t count = 0;
	struct sl_error *error = tape_reader_create(run, economies_for(timer), &timer->tapes);

	if (!error)
		error = tape_reader_split(timer->tapes, &count);
	for (size_t cursor = 0; !error && cursor < count; cursor++) {
		struct hit_queue *queue;

		error = read_cursor(timer, cursor, &queue);
		if (queue) {
			queue->has_cursor = true;
			queue->cursor = cursor;
		}
	}
	return error;
}

/* Brings the queue's place up to its next hit, if it has one. One with no time goes by its
 * fragment. */
static struct sl_error *find_next(struct hit_timer *timer, struct hit_queue *queue)
{
	const struct block_hit *hit;

	while (queue->given == queue->dated && queue->has_cursor) {
		struct hit_queue *read;
		struct sl_error *error = read_cursor(timer, queue->cursor, &read);

		if (error)
			return error;
		queue->has_cursor = read;
	}
	if (queue->given == queue->dated)
		return NULL;
	hit = &queue->hits.items[queue->given].hit;
	queue->place.fragment = &timer->recording->fragments.items[hit->fragment];
	if (hit->time != TIME_UNKNOWN)
		queue->place.time = hit->time;
	else if (timer->clock == TRACE_CLOCK_PERF)
		queue->place.time = queue->place.fragment->time_ns;
	return NULL;
}

static struct sl_error *give_merged(struct hit_timer *timer)
{
	CLEANUP(merge_deinit) struct merge merge = { 0 };
	struct sl_error *error = NULL;

	vec_for_each(queue, &timer->queues) {
		error = error ? error : find_next(timer, queue);
		if (!error && queue->given < queue->dated && !merge_add(&merge, &queue->place))
			error = error_no_memory();
	}
	while (!error && !timer->stop && merge_first(&merge)) {
		struct hit_queue *queue = (struct hit_queue *)merge_first(&merge);

		error = give_hit(timer, queue);
		if (!error)
			error = find_next(timer, queue);
		if (queue->given < queue->dated)
			merge_update_first(&merge);
		else
			merge_remove_first(&merge);
	}
	return error;
}

struct sl_error *timed_hits_visit(const struct run_options *run, const struct sites *sites,
				  uint64_t hit_count, struct hit_visitor visitor)
{
	const struct recording *recording = run->recording;
	struct hit_timer timer = { .recording = recording,
				   .sites = sites,
				   .visitor = visitor,
				   .clock = trace_clock_of(recording, NULL) };
	struct sl_error *error;

	if (!vec_extend(&timer.queues, recording->sources.count))
		return error_no_memory();
	vec_for_each(source, &recording->sources)
		queue_of(&timer, source)->place.source = source;
	error = recording->sources.count > 1 && hit_count > WAITING_MAX_HITS ?
			open_cursors(&timer, run) :
			drive_all(&timer, run);
	if (!error)
		error = give_merged(&timer);
	vec_for_each(queue, &timer.queues) {
		stream_clock_deinit(&queue->clock);
		vec_deinit(&queue->hits);
	}
	vec_deinit(&timer.queues);
	deinit_lane(&timer, &timer.lane);
	tape_reader_destroy(timer.tapes);
	return error;
}
