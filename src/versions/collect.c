/*
 * Cuts a fragment's trace into spans. Contested code shows as gaps, and all around it is evidence.
 *
 * A board may write a timestamp after nearly every packet. So a timestamp parts two spans only if
 * it tells them apart, and of several in a row with one value only the first and the last are read.
 */
#include <assert.h>

#include "base/bisect.h"
#include "base/error.h"
#include "versions/spans.h"

/* As ETMv4 numbers exceptions. */
#define EXCEPTION_CALL 2
/*
 * Timestamps that do not convert part contested spans only while a stream has fewer than its
 * fragment's share of so many, or than one for so many bytes.
 */
#define SPANS_PLENTY (1U << 21)
#define SPAN_BYTES 128

enum path_kind {
	PATH_UNSEEN,
	PATH_PLAIN,
	PATH_FLUSHES,
};

/* Reads one stream. */
struct collector {
	/* Of that stream alone. */
	struct version_resolution resolution;
	struct scout *scout;
	size_t plenty;
	bool failed;
	/* The last timestamp that was converted, and the events before it and up to it. */
	uint64_t converted;
	struct epochs converted_events;
	/* In the tape at hand: the first step that is not read, and that is not in the trail. */
	size_t next_step, trail_step;

	/* What the next span begins as. */
	struct span next;
	struct trail trail;
	/* The last span goes on. */
	bool open;
	/* The first span that no timestamp follows, and the first of this run. */
	size_t unstamped, run_start;
};

static size_t count_below(const uint64_t *values, size_t count, uint64_t limit)
{
	return bisect(at, count, values[at] < limit);
}

static bool index_event_times(const struct recording *recording, struct record_index *index)
{
	uint64_t latest_ns = 0;

	/* Events without a time are either all there is, or come first and precede the trace. */
	if (!recording->clock.valid || !recording->events.count ||
	    !vec_last(&recording->events)->time_ns)
		return true;
	index->event_times_ns = calloc(recording->events.count, sizeof(uint64_t));
	for (size_t i = 0; index->event_times_ns && i < recording->events.count; i++) {
		latest_ns = MAX(latest_ns, recording->events.items[i].time_ns);
		index->event_times_ns[i] = latest_ns;
	}
	return index->event_times_ns;
}

bool resolution_index_times(const struct version_resolution *resolution)
{
	struct record_index *index = resolution->index;

	if (!vec_extend(&index->load_timestamps, resolution->space->histories.count))
		return false;
	for (uint32_t i = 0; i < index->load_timestamps.count; i++) {
		const struct jit_dump *dump = resolution_history(resolution, i)->dump;
		uint64_t latest = 0, *timestamps;

		if (!dump || !dump->counter_timestamps || !dump->loads.count)
			continue;
		timestamps = index->load_timestamps.items[i] =
			calloc(dump->loads.count, sizeof(uint64_t));
		if (!timestamps)
			return false;
		vec_for_each(load, &dump->loads)
			*timestamps++ = latest = MAX(latest, load->timestamp);
	}
	return index_event_times(resolution->recording, index);
}

static struct resolution_stream *current_stream(const struct collector *collector)
{
	return vec_last(&collector->resolution.streams);
}

/* How many events came before @timestamp, and how many not after it. */
static struct epochs events_at(struct collector *collector, uint64_t timestamp)
{
	const struct recording *recording = collector->resolution.recording;
	const uint64_t *times_ns = collector->resolution.index->event_times_ns;

	if (timestamp != collector->converted) {
		uint64_t time_ns = clock_to_ns(&recording->clock, timestamp);

		collector->converted = timestamp;
		collector->converted_events = (struct epochs){
			(uint32_t)count_below(times_ns, recording->events.count, time_ns),
			(uint32_t)count_below(times_ns, recording->events.count, time_ns + 1)
		};
	}
	return collector->converted_events;
}

/* Narrows @span, which ran after @timestamp or else before it. */
static void apply_timestamp(struct collector *collector, struct span *span, uint64_t timestamp,
			    bool after)
{
	const struct record_index *index = collector->resolution.index;
	const struct history *jit =
		resolution_history(&collector->resolution, HISTORY_JIT(span->history));
	const uint64_t *loads = index->load_timestamps.items[HISTORY_JIT(span->history)];
	uint32_t count;

	if (!timestamp || !current_stream(collector)->source->virtual_timestamps)
		return;
	if (index->event_times_ns && after)
		span->events.first = MAX(span->events.first, events_at(collector, timestamp).first);
	else if (index->event_times_ns)
		span->events.last = MIN(span->events.last, events_at(collector, timestamp).last);
	if (loads) {
		count = (uint32_t)count_below(loads, jit->dump->loads.count, timestamp + !after);
		if (after && count)
			span->jit.first = jit->dump_epoch + count;
		if (!after && count < jit->dump->loads.count)
			span->jit.last = jit->dump_epoch + count;
	}
}

/* Code that runs has been mapped. This is what places the start of a trace after its exec. */
static void require_mapping(const struct version_resolution *resolution, struct span *span)
{
	const struct history *history = resolution_history(resolution, span->history);
	struct epochs epochs = history_epochs(history, span->events);

	for (uint32_t epoch = epochs.first; epoch <= epochs.last;
	     epoch = history_version(history, span->address, epoch).last + 1) {
		struct finding found = { 0 };

		history_find(resolution->space->histories.items, span->history,
			     (struct epochs){ epoch, epoch }, span->address, &found);
		if (!found.code && !found.anonymous)
			continue;
		if (epoch > epochs.first)
			span->events.first = history_change(history, epoch)->events_done;
		return;
	}
}

/* The span in which something has just run, at @address if that is known. NULL on failure. */
static struct span *running_span(struct collector *collector, uint64_t address)
{
	struct version_resolution *resolution = &collector->resolution;
	struct resolution_stream *stream = current_stream(collector);
	struct span span = collector->next;

	if (collector->open)
		return vec_last(&resolution->spans);
	span.address = address;
	apply_timestamp(collector, &span, span.after_timestamp, true);
	if (address && (stream->first_span == stream->end_span ||
			vec_last(&resolution->spans)->tid != span.tid))
		require_mapping(resolution, &span);
	if (resolution->spans.count == UINT32_MAX || !vec_push(&resolution->spans, span)) {
		collector->failed = true;
		return NULL;
	}
	stream->end_span++;
	stream->ends_in_loss = stream->fragment->lost_after;
	collector->next.begins_run = collector->next.follows_loss = false;
	collector->open = true;
	return vec_last(&resolution->spans);
}

static void break_trail(struct collector *collector)
{
	collector->trail.count = 0;
	collector->trail_step = collector->next_step;
}

static void begin_run(struct collector *collector)
{
	collector->open = false;
	break_trail(collector);
	collector->run_start = collector->resolution.spans.count;
	collector->next.begins_run = true;
	collector->next.run_timestamp = 0;
}

static bool same_epochs(struct epochs a, struct epochs b)
{
	return a.first == b.first && a.last == b.last;
}

/*
 * Joins the last two spans if the timestamp between them told nothing. One that does
 * not convert still orders threads, which matters next to an act and in contested code.
 */
static void join_spans(struct collector *collector)
{
	struct version_resolution *resolution = &collector->resolution;
	struct resolution_stream *stream = current_stream(collector);
	struct span *last = vec_last(&resolution->spans), *before = last - 1;
	bool converts = resolution->index->event_times_ns && stream->source->virtual_timestamps &&
			!resolution_history(resolution, HISTORY_JIT(last->history))->dump;

	if (stream->end_span - stream->first_span < 3 || last->begins_run || before->begins_run ||
	    before->act || before[-1].act || before->ends_in_exception ||
	    before->in_kernel != last->in_kernel || !same_epochs(before->events, last->events) ||
	    !same_epochs(before->jit, last->jit))
		return;
	if ((before->is_contested || last->is_contested) && !converts &&
	    before->after_timestamp != last->before_timestamp &&
	    resolution->spans.count < collector->plenty)
		return;
	before->before_timestamp = last->before_timestamp;
	if (!before->has_doubt)
		before->position = last->position;
	before->has_doubt |= last->has_doubt;
	before->is_contested |= last->is_contested;
	resolution->spans.count--;
	stream->end_span--;
}

static void see_timestamp(struct collector *collector, uint64_t timestamp)
{
	struct version_resolution *resolution = &collector->resolution;

	if (!timestamp)
		return;
	if (!collector->next.run_timestamp)
		collector->next.run_timestamp = timestamp;
	for (size_t i = collector->unstamped; i < resolution->spans.count; i++) {
		struct span *span = &resolution->spans.items[i];

		span->before_timestamp = timestamp;
		apply_timestamp(collector, span, timestamp, false);
		if (i >= collector->run_start)
			span->run_timestamp = collector->next.run_timestamp;
	}
	if (collector->open)
		join_spans(collector);
	collector->open = false;
	collector->unstamped = resolution->spans.count;
	collector->next.after_timestamp = timestamp;
}

static void see_context(struct collector *collector, const struct context *context)
{
	bool in_kernel = context->has_level && context->exception_level;
	struct span *next = &collector->next;

	if (context->thread->tid != next->tid || context->thread->history != next->history)
		begin_run(collector);
	if (in_kernel != next->in_kernel) {
		collector->open = false;
		break_trail(collector);
	}
	next->tid = context->thread->tid;
	next->history = context->thread->history;
	next->in_kernel = in_kernel;
}

static void see_exception(struct collector *collector, const struct mark *mark)
{
	const struct space *space = collector->resolution.space;
	struct span *span;
	struct view view;
	bool in_loader;

	if (collector->next.in_kernel)
		return;
	span = running_span(collector, mark->exception.address);
	collector->open = false;
	if (!span)
		return;
	span->ends_in_exception = true;
	if (mark->exception.number != EXCEPTION_CALL)
		return;
	span->return_address = mark->exception.address;
	view = space_view(space, span->history, collector->next.events);
	span->act = resolution_call_at(space, &view, span->return_address, &collector->trail,
				       &in_loader);
	span->acts_in_loader = in_loader;
	break_trail(collector);
}

static void see_doubt(struct collector *collector, const struct mark *mark)
{
	struct span *span = running_span(collector, mark->kind == MARK_GAP ? mark->gap.address : 0);

	break_trail(collector);
	if (!span)
		return;
	if (!span->has_doubt)
		span->position = mark->position;
	span->has_doubt = true;
	if (mark_is_contested(mark))
		span->is_contested = current_stream(collector)->is_contested = true;
}

static void lose_trace(struct collector *collector)
{
	begin_run(collector);
	collector->next.follows_loss = true;
	current_stream(collector)->has_loss = current_stream(collector)->ends_in_loss = true;
}

static void see_mark(struct collector *collector, const struct mark *mark)
{
	if (mark->kind == MARK_TIMESTAMP)
		see_timestamp(collector, mark->value);
	else if (mark->kind == MARK_CONTEXT)
		see_context(collector, &mark->context);
	else if (mark->kind == MARK_TRACE_ON)
		begin_run(collector);
	else if (mark->kind == MARK_EXCEPTION)
		see_exception(collector, mark);
	else if (mark->kind == MARK_GAP && gap_loses_trace(mark->reason))
		lose_trace(collector);
	else if (mark->kind == MARK_GAP || mark->kind == MARK_SKIPPED)
		see_doubt(collector, mark);
}

static const struct block *path_block(const struct graph *graph, uint32_t path, uint32_t index)
{
	uint32_t edge = graph->edges.items[graph->paths.items[path].first_edge + index];

	return &graph->blocks.items[EDGE_BLOCK(edge)];
}

static bool path_flushes(struct scout *scout, const struct graph *graph, uint32_t path)
{
	uint8_t *kind;

	assert(scout->path_kinds.items && path < scout->path_kinds.count);
	kind = &scout->path_kinds.items[path];
	if (*kind == PATH_UNSEEN) {
		*kind = PATH_PLAIN;
		for (uint32_t i = 0; i < graph->paths.items[path].edge_count; i++) {
			if (resolution_is_flush(path_block(graph, path, i)))
				*kind = PATH_FLUSHES;
		}
	}
	return *kind == PATH_FLUSHES;
}

static void extend_trail(struct trail *trail, const struct tape *tape, size_t first, size_t end)
{
	struct block newest[TRAIL_BLOCKS];
	unsigned count = 0, kept;

	for (; end > first && count < TRAIL_BLOCKS; end--) {
		uint32_t path = tape->steps.items[end - 1].path;

		for (uint32_t i = tape->graph->paths.items[path].edge_count;
		     i-- && count < TRAIL_BLOCKS;)
			newest[count++] = *path_block(tape->graph, path, i);
	}
	kept = MIN(trail->count, TRAIL_BLOCKS - count);
	memmove(trail->blocks, trail->blocks + trail->count - kept, kept * sizeof(struct block));
	for (trail->count = kept; count;)
		trail->blocks[trail->count++] = newest[--count];
}

static void see_steps(struct collector *collector, const struct tape *tape, size_t end)
{
	size_t first = collector->next_step;
	const struct graph *graph = tape->graph;
	bool has_jit =
		!collector->next.in_kernel &&
		resolution_history(&collector->resolution, HISTORY_JIT(collector->next.history))
			->dump;

	collector->next_step = end;
	for (size_t i = first; i < (has_jit ? end : MIN(end, first + 1)); i++) {
		struct step step = tape->steps.items[i];

		if (!collector->open && !running_span(collector, step_address(graph, step)))
			return;
		if (has_jit && path_flushes(collector->scout, graph, step.path)) {
			vec_last(&collector->resolution.spans)->act = ACT_FLUSH;
			collector->open = false;
		}
	}
}

static bool begin_stream(struct collector *collector, const struct tape *tape)
{
	struct version_resolution *resolution = &collector->resolution;
	size_t size_bytes = tape->fragment->size_bytes;

	if (!vec_push(&resolution->streams,
		      (struct resolution_stream){ tape->fragment, tape->source,
						  .has_loss = tape->fragment->lost_after,
						  .ends_in_loss = tape->fragment->lost_after }))
		return false;
	collector->plenty = MAX(SPANS_PLENTY * size_bytes / resolution->index->trace_bytes,
				size_bytes / SPAN_BYTES);
	collector->next = (struct span){ .before_timestamp = TIMESTAMP_NEVER,
					 .events = fragment_events(tape->fragment),
					 .jit = { 0, UINT32_MAX },
					 .history = HISTORY_UNKNOWN,
					 .tid = ID_UNKNOWN };
	begin_run(collector);
	if (tape->fragment->lost_before)
		lose_trace(collector);
	return true;
}

static void see_up_to(struct collector *collector, const struct tape *tape, const struct mark *mark)
{
	see_steps(collector, tape, mark->at);
	if (mark->kind == MARK_EXCEPTION) {
		extend_trail(&collector->trail, tape, collector->trail_step, mark->at);
		collector->trail_step = mark->at;
	}
	see_mark(collector, mark);
}

static bool see_tape(struct collector *collector, const struct tape *tape)
{
	const struct mark *repeat = NULL;

	collector->next_step = collector->trail_step = 0;
	if ((!collector->resolution.streams.count && !begin_stream(collector, tape)) ||
	    !vec_extend(&collector->scout->path_kinds, tape->graph->paths.count))
		return false;
	vec_for_each(mark, &tape->marks) {
		if (mark->kind == MARK_TIMESTAMP &&
		    mark->value == collector->next.after_timestamp) {
			repeat = mark;
		} else if (mark->kind != MARK_CYCLES) {
			if (repeat)
				see_up_to(collector, tape, repeat);
			repeat = NULL;
			see_up_to(collector, tape, mark);
		}
	}
	if (repeat)
		see_up_to(collector, tape, repeat);
	see_steps(collector, tape, tape->steps.count);
	extend_trail(&collector->trail, tape, collector->trail_step, tape->steps.count);
	return !collector->failed;
}

bool resolution_append(struct version_resolution *resolution,
		       const struct version_resolution *other)
{
	uint32_t streams = (uint32_t)resolution->streams.count,
		 spans = (uint32_t)resolution->spans.count;

	if (other->spans.count >= UINT32_MAX - spans)
		return false;
	vec_for_each(stream, &other->streams) {
		if (!vec_push(&resolution->streams, *stream))
			return false;
		vec_last(&resolution->streams)->first_span += spans;
		vec_last(&resolution->streams)->end_span += spans;
	}
	vec_for_each(span, &other->spans) {
		if (!vec_push(&resolution->spans, *span))
			return false;
		vec_last(&resolution->spans)->stream += streams;
	}
	return true;
}

static int compare_sources(const void *left, const void *right)
{
	const struct collector *a = left, *b = right;

	return COMPARE(current_stream(a)->source, current_stream(b)->source);
}

struct sl_error *resolution_collect(struct version_resolution *resolution, struct scout *scout,
				    uint32_t fragment)
{
	const struct collector fresh = { .resolution = { resolution->recording, resolution->space,
							 resolution->index },
					 .scout = scout };
	const struct worker *worker = &scout->worker;
	/* Beside the worker's open decoders. */
	VEC(struct collector) collectors = { 0 };
	struct sl_error *error = NULL;

	scout_begin(scout, fragment, NULL);
	while (!error && !worker->finished) {
		error = scout_advance(scout);
		for (size_t i = 0; !error && i < worker->open.count; i++) {
			if ((i == collectors.count && !vec_push(&collectors, fresh)) ||
			    !see_tape(&collectors.items[i], &worker->open.items[i]->walker.tape))
				error = error_no_memory();
		}
	}
	if (!error)
		vec_sort(&collectors, compare_sources);
	vec_for_each(collector, &collectors) {
		if (!error && !resolution_append(resolution, &collector->resolution))
			error = error_no_memory();
		scout->work.spans += collector->resolution.spans.count;
		resolution_clear(&collector->resolution);
	}
	vec_deinit(&collectors);
	return error;
}
