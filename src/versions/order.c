/* Which spans ran before which, and what follows from that: time only moves forward. */
#include "versions/spans.h"

struct key {
	uint64_t group, value;
	uint32_t span;
};

static int compare_keys(const void *left, const void *right)
{
	const struct key *a = left, *b = right;

	if (a->group != b->group)
		return COMPARE(a->group, b->group);
	return a->value != b->value ? COMPARE(a->value, b->value) : COMPARE(a->span, b->span);
}

static const struct resolution_stream *stream_of(const struct version_resolution *resolution,
						 const struct span *span)
{
	return &resolution->streams.items[span->stream];
}

/* The spans of one source are in the order in which they ran. */
static uint64_t source_of(const struct version_resolution *resolution, const struct span *span)
{
	const struct resolution_stream *stream = stream_of(resolution, span);
	const struct span *spans = resolution->spans.items;
	bool shared =
		(stream->first_span &&
		 stream_of(resolution, &spans[stream->first_span - 1])->fragment ==
			 stream->fragment) ||
		(stream->end_span < resolution->spans.count &&
		 stream_of(resolution, &spans[stream->end_span])->fragment == stream->fragment);

	if (stream->fragment->cpu == ID_UNKNOWN && !shared)
		return 0;
	return 1 + (uint64_t)(stream->source - resolution->recording->sources.items);
}

/* What could hide a thread's execution, wherever it ran. */
struct hazards {
	/* Whole fragments are missing from the file. */
	bool file_loss;
	/* How many sources lost trace in a buffer that is not one thread's (2 for more), and one.
	 */
	unsigned lossy_count;
	const struct trace_source *lossy;
};

static struct hazards find_hazards(const struct version_resolution *resolution)
{
	struct hazards hazards = { .file_loss = resolution->recording->gaps.count };

	vec_for_each(stream, &resolution->streams) {
		if (stream->has_loss && stream->fragment->cpu != ID_UNKNOWN &&
		    stream->source != hazards.lossy) {
			hazards.lossy_count = hazards.lossy ? 2 : 1;
			hazards.lossy = stream->source;
		}
	}
	return hazards;
}

static bool may_have_run_between(const struct version_resolution *resolution,
				 const struct hazards *hazards, const struct span *before,
				 const struct span *span)
{
	const struct resolution_stream *from = stream_of(resolution, before),
				       *to = stream_of(resolution, span);

	if (!span->begins_run)
		return false;
	/* A thread that stops without entering the kernel has left the filter. */
	if (span->follows_loss || (!before->ends_in_exception && !before->in_kernel))
		return true;
	if (from == to && span == before + 1)
		return hazards->lossy_count > (hazards->lossy == to->source);
	return hazards->lossy_count || (from != to && (hazards->file_loss || from->has_loss));
}

/*
 * Sorts one thread's keys by time if it can, and else by source. Returns whether that is by time.
 */
static bool order_thread(const struct version_resolution *resolution, struct key *keys,
			 size_t count)
{
	bool one_source = true, timed = true;

	for (size_t i = 0; i < count; i++) {
		const struct span *span = &resolution->spans.items[keys[i].span];

		keys[i].value = source_of(resolution, span);
		one_source &= keys[i].value == keys[0].value;
		timed &= span->run_timestamp != 0;
	}
	if (one_source)
		return true;
	for (size_t i = 0; timed && i < count; i++)
		keys[i].value = resolution->spans.items[keys[i].span].run_timestamp;
	qsort(keys, count, sizeof(*keys), compare_keys);
	return timed;
}

static void chain_thread(struct version_resolution *resolution, const struct hazards *hazards,
			 struct key *keys, size_t first, size_t end)
{
	bool ordered = order_thread(resolution, keys + first, end - first);

	for (size_t rank = first; rank < end; rank++) {
		struct span *span = &resolution->spans.items[keys[rank].span];
		const struct span *before =
			rank > first ? resolution_ranked(resolution, rank - 1) : NULL;

		if (span->tid == ID_UNKNOWN ||
		    (before && !ordered && keys[rank].value != keys[rank - 1].value))
			before = NULL;
		resolution->ranked[rank] = keys[rank].span;
		span->rank = (uint32_t)rank;
		span->chain = before ? before->chain : span->rank;
		span->follows_hole =
			(!ordered && span->begins_run) ||
			(before ? may_have_run_between(resolution, hazards, before, span) :
				  span->follows_loss);
	}
}

bool resolution_index_lifetimes(const struct version_resolution *resolution)
{
	struct map *lifetimes = &resolution->index->lifetimes;

	for (uint32_t i = 0; i < resolution->recording->events.count; i++) {
		const struct event *event = &resolution->recording->events.items[i];
		uint32_t tid = (uint32_t)event->tid;

		if ((event->kind == EVENT_FORK || event->kind == EVENT_EXIT) &&
		    !map_put(lifetimes, tid, event->kind,
			     map_get(lifetimes, tid, event->kind) == MAP_NONE ? i + 1 : 0))
			return false;
	}
	return true;
}

/* A thread runs between its fork and its exit, where its tid has only one of each. */
static void bound_by_lifetimes(struct version_resolution *resolution)
{
	vec_for_each(span, &resolution->spans) {
		uint32_t born =
			map_get(&resolution->index->lifetimes, (uint32_t)span->tid, EVENT_FORK);
		uint32_t exited =
			map_get(&resolution->index->lifetimes, (uint32_t)span->tid, EVENT_EXIT);

		if (span->in_kernel || !born || born == MAP_NONE || exited < born)
			continue;
		span->events = epochs_meet(span->events, (struct epochs){ born, exited });
	}
}

bool resolution_chain(struct version_resolution *resolution)
{
	struct hazards hazards = find_hazards(resolution);
	size_t count = resolution->spans.count;
	struct key *keys = calloc(count, sizeof(*keys));

	resolution->ranked = calloc(count, sizeof(*resolution->ranked));
	if (!keys || !resolution->ranked) {
		free(keys);
		return false;
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct span *span = &resolution->spans.items[i];

		keys[i] = (struct key){ (uint64_t)span->history << 32 | (uint32_t)span->tid, 0, i };
	}
	qsort(keys, count, sizeof(*keys), compare_keys);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && keys[end].group == keys[first].group;)
			end++;
		chain_thread(resolution, &hazards, keys, first, end);
	}
	free(keys);
	bound_by_lifetimes(resolution);
	return true;
}

/* Evidence that contradicts itself is not passed on. */
static bool is_sound(const struct span *span)
{
	return !epochs_empty(span->events) && !epochs_empty(span->jit);
}

static void pass_forward(const struct span *before, struct span *after)
{
	if (!is_sound(before))
		return;
	after->events.first = MAX(after->events.first, before->events.first);
	if (before->history == after->history)
		after->jit.first = MAX(after->jit.first, before->jit.first);
}

static void pass_back(struct span *before, const struct span *after)
{
	if (!is_sound(after))
		return;
	before->events.last = MIN(before->events.last, after->events.last);
	if (before->history == after->history)
		before->jit.last = MIN(before->jit.last, after->jit.last);
}

static void spread_in_chains(struct version_resolution *resolution)
{
	for (size_t rank = 1; rank < resolution->spans.count; rank++) {
		if (resolution_ranked(resolution, rank)->chain != rank)
			pass_forward(resolution_ranked(resolution, rank - 1),
				     resolution_ranked(resolution, rank));
	}
	for (size_t rank = resolution->spans.count; --rank;) {
		if (resolution_ranked(resolution, rank)->chain != rank)
			pass_back(resolution_ranked(resolution, rank - 1),
				  resolution_ranked(resolution, rank));
	}
}

static void spread_in_streams(struct version_resolution *resolution)
{
	struct span *spans = resolution->spans.items;

	vec_for_each(stream, &resolution->streams) {
		for (size_t i = stream->first_span + 1; i < stream->end_span; i++)
			pass_forward(&spans[i - 1], &spans[i]);
		for (size_t i = stream->end_span; i > stream->first_span + 1; i--)
			pass_back(&spans[i - 2], &spans[i - 1]);
	}
}

/* @ends and @starts are the spans of one process, by the timestamps after and before them. */
static void spread_in_process(struct span *spans, const struct key *ends, const struct key *starts,
			      size_t count)
{
	struct span known = { .history = (uint32_t)ends->group,
			      .events = { 0, UINT32_MAX },
			      .jit = { 0, UINT32_MAX } };
	struct span past = known, future = known;

	for (size_t start = 0, end = 0; start < count; start++) {
		while (end < count && ends[end].value < starts[start].value)
			pass_forward(&spans[ends[end++].span], &past);
		pass_forward(&past, &spans[starts[start].span]);
	}
	for (size_t end = count, start = count; end--;) {
		while (start && starts[start - 1].value > ends[end].value)
			pass_back(&future, &spans[starts[--start].span]);
		pass_back(&spans[ends[end].span], &future);
	}
}

/* All trace units share one counter, so timestamps order spans even where they do not convert. */
static bool spread_by_timestamps(struct version_resolution *resolution)
{
	size_t count = resolution->spans.count;
	struct key *ends = calloc(count, 2 * sizeof(*ends)), *starts;

	if (!ends)
		return false;
	starts = ends + count;
	for (uint32_t i = 0; i < count; i++) {
		const struct span *span = &resolution->spans.items[i];

		ends[i] = (struct key){ span->history, span->before_timestamp, i };
		starts[i] = (struct key){ span->history, span->after_timestamp, i };
	}
	qsort(ends, count, sizeof(*ends), compare_keys);
	qsort(starts, count, sizeof(*starts), compare_keys);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && ends[end].group == ends[first].group;)
			end++;
		spread_in_process(resolution->spans.items, ends + first, starts + first,
				  end - first);
	}
	free(ends);
	return true;
}

bool resolution_spread(struct version_resolution *resolution)
{
	bool timed = false;

	vec_for_each(span, &resolution->spans)
		timed |= span->after_timestamp != 0;
	spread_in_chains(resolution);
	spread_in_streams(resolution);
	if (timed && !spread_by_timestamps(resolution))
		return false;
	spread_in_chains(resolution);
	return true;
}
