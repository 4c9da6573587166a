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

static const struct survey_stream *stream_of(const struct survey *survey, const struct span *span)
{
	return &survey->streams.items[span->stream];
}

/* The spans of one lane are in the order in which they ran. */
static uint64_t lane_of(const struct survey *survey, const struct span *span)
{
	const struct survey_stream *stream = stream_of(survey, span);
	const struct span *spans = survey->spans.items;
	bool shared =
		(stream->first_span &&
		 stream_of(survey, &spans[stream->first_span - 1])->fragment == stream->fragment) ||
		(stream->end_span < survey->spans.count &&
		 stream_of(survey, &spans[stream->end_span])->fragment == stream->fragment);

	if (stream->fragment->cpu == ID_UNKNOWN && !shared)
		return 0;
	return 1 + (uint64_t)(stream->source - survey->recording->sources.items);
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

static struct hazards find_hazards(const struct survey *survey)
{
	struct hazards hazards = { .file_loss = survey->recording->gaps.count };

	vec_for_each(stream, &survey->streams) {
		if (stream->has_loss && stream->fragment->cpu != ID_UNKNOWN &&
		    stream->source != hazards.lossy) {
			hazards.lossy_count = hazards.lossy ? 2 : 1;
			hazards.lossy = stream->source;
		}
	}
	return hazards;
}

static bool may_have_run_between(const struct survey *survey, const struct hazards *hazards,
				 const struct span *before, const struct span *span)
{
	const struct survey_stream *from = stream_of(survey, before), *to = stream_of(survey, span);

	if (!span->begins_run)
		return false;
	/* A thread that stops without entering the kernel has left the filter. */
	if (span->follows_loss || (!before->ends_in_exception && !before->in_kernel))
		return true;
	if (from == to && span == before + 1)
		return hazards->lossy_count > (hazards->lossy == to->source);
	return hazards->lossy_count || (from != to && (hazards->file_loss || from->has_loss));
}

/* Sorts one thread's keys by time if it can, and else by lane. Returns whether that is by time. */
static bool order_thread(const struct survey *survey, struct key *keys, size_t count)
{
	bool one_lane = true, timed = true;

	for (size_t i = 0; i < count; i++) {
		const struct span *span = &survey->spans.items[keys[i].span];

		keys[i].value = lane_of(survey, span);
		one_lane &= keys[i].value == keys[0].value;
		timed &= span->run_timestamp != 0;
	}
	if (one_lane)
		return true;
	for (size_t i = 0; timed && i < count; i++)
		keys[i].value = survey->spans.items[keys[i].span].run_timestamp;
	qsort(keys, count, sizeof(*keys), compare_keys);
	return timed;
}

static void chain_thread(struct survey *survey, const struct hazards *hazards, struct key *keys,
			 size_t first, size_t end)
{
	bool ordered = order_thread(survey, keys + first, end - first);

	for (size_t rank = first; rank < end; rank++) {
		struct span *span = &survey->spans.items[keys[rank].span];
		const struct span *before = rank > first ? survey_ranked(survey, rank - 1) : NULL;

		if (span->tid == ID_UNKNOWN ||
		    (before && !ordered && keys[rank].value != keys[rank - 1].value))
			before = NULL;
		survey->ranked[rank] = keys[rank].span;
		span->rank = (uint32_t)rank;
		span->chain = before ? before->chain : span->rank;
		span->follows_hole = (!ordered && span->begins_run) ||
				     (before ? may_have_run_between(survey, hazards, before, span) :
					       span->follows_loss);
	}
}

bool survey_index_lives(const struct survey *survey)
{
	struct map *lives = &survey->index->lives;

	for (uint32_t i = 0; i < survey->recording->events.count; i++) {
		const struct event *event = &survey->recording->events.items[i];
		uint32_t tid = (uint32_t)event->tid;

		if ((event->kind == EVENT_FORK || event->kind == EVENT_EXIT) &&
		    !map_put(lives, tid, event->kind,
			     map_get(lives, tid, event->kind) == MAP_NONE ? i + 1 : 0))
			return false;
	}
	return true;
}

/* A thread runs between its fork and its exit, where its tid has only one of each. */
static void bound_by_lives(struct survey *survey)
{
	vec_for_each(span, &survey->spans) {
		uint32_t born = map_get(&survey->index->lives, (uint32_t)span->tid, EVENT_FORK);
		uint32_t exited = map_get(&survey->index->lives, (uint32_t)span->tid, EVENT_EXIT);

		if (span->in_kernel || !born || born == MAP_NONE || exited < born)
			continue;
		span->events = epochs_meet(span->events, (struct epochs){ born, exited });
	}
}

bool survey_chain(struct survey *survey)
{
	struct hazards hazards = find_hazards(survey);
	size_t count = survey->spans.count;
	struct key *keys = calloc(count, sizeof(*keys));

	survey->ranked = calloc(count, sizeof(*survey->ranked));
	if (!keys || !survey->ranked) {
		free(keys);
		return false;
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct span *span = &survey->spans.items[i];

		keys[i] = (struct key){ (uint64_t)span->history << 32 | (uint32_t)span->tid, 0, i };
	}
	qsort(keys, count, sizeof(*keys), compare_keys);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && keys[end].group == keys[first].group;)
			end++;
		chain_thread(survey, &hazards, keys, first, end);
	}
	free(keys);
	bound_by_lives(survey);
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

static void spread_in_chains(struct survey *survey)
{
	for (size_t rank = 1; rank < survey->spans.count; rank++) {
		if (survey_ranked(survey, rank)->chain != rank)
			pass_forward(survey_ranked(survey, rank - 1), survey_ranked(survey, rank));
	}
	for (size_t rank = survey->spans.count; --rank;) {
		if (survey_ranked(survey, rank)->chain != rank)
			pass_back(survey_ranked(survey, rank - 1), survey_ranked(survey, rank));
	}
}

static void spread_in_streams(struct survey *survey)
{
	struct span *spans = survey->spans.items;

	vec_for_each(stream, &survey->streams) {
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
static bool spread_by_timestamps(struct survey *survey)
{
	size_t count = survey->spans.count;
	struct key *ends = calloc(count, 2 * sizeof(*ends)), *starts;

	if (!ends)
		return false;
	starts = ends + count;
	for (uint32_t i = 0; i < count; i++) {
		const struct span *span = &survey->spans.items[i];

		ends[i] = (struct key){ span->history, span->before_timestamp, i };
		starts[i] = (struct key){ span->history, span->after_timestamp, i };
	}
	qsort(ends, count, sizeof(*ends), compare_keys);
	qsort(starts, count, sizeof(*starts), compare_keys);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && ends[end].group == ends[first].group;)
			end++;
		spread_in_process(survey->spans.items, ends + first, starts + first, end - first);
	}
	free(ends);
	return true;
}

bool survey_spread(struct survey *survey)
{
	bool timed = false;

	vec_for_each(span, &survey->spans)
		timed |= span->after_timestamp != 0;
	spread_in_chains(survey);
	spread_in_streams(survey);
	if (timed && !spread_by_timestamps(survey))
		return false;
	spread_in_chains(survey);
	return true;
}
