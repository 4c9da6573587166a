#include "engine/sync_index.h"

#include "base/bisect.h"
#include "engine/sync_points.h"

/* At how many places a buffer, or a stream of a dump, is checked for order before it is bisected.
 */
#define ORDER_SAMPLES 8

/* The fragments that one sink or trace unit wrote to one buffer, which follow each other in time.
 */
struct buffer {
	VEC(uint32_t) fragments;
};

/* Of a fragment: the bytes before it, its buffer, and its index there. */
struct standing {
	uint64_t base_bytes;
	uint32_t buffer, index;
};

struct stretch {
	struct work work;
	uint64_t position;
};

struct sync_index {
	const struct run_options *run;
	uint64_t total_bytes;
	bool is_selective, is_ready, by_time, has_extent;
	struct sync_points points;
	VEC(struct buffer) buffers;
	/* By fragment. */
	VEC(struct standing) standings;
	struct span extent;
	VEC(struct stretch) stretches;
};

void chosen_trace_deinit(struct chosen_trace *chosen)
{
	vec_deinit(&chosen->works);
	vec_deinit(&chosen->positions);
}

struct run_options chosen_trace_options(const struct chosen_trace *chosen,
					const struct run_options *run)
{
	struct run_options options = *run;

	if (!chosen->is_everything) {
		options.chosen = chosen->works.items;
		options.chosen_positions = chosen->positions.items;
		options.chosen_count = chosen->works.count;
	}
	return options;
}

struct sync_index *sync_index_create(const struct run_options *run, uint64_t small_bytes)
{
	struct sync_index *index = calloc(1, sizeof(*index));

	if (!index)
		return NULL;
	index->run = run;
	vec_for_each(fragment, &run->recording->fragments)
		index->total_bytes += fragment->size_bytes;
	index->is_selective = index->total_bytes > small_bytes;
	return index;
}

static void forget(struct sync_index *index)
{
	sync_points_deinit(&index->points);
	index->points = (struct sync_points){ 0 };
	vec_for_each(buffer, &index->buffers)
		vec_deinit(&buffer->fragments);
	vec_deinit(&index->buffers);
	vec_deinit(&index->standings);
	vec_deinit(&index->stretches);
}

void sync_index_destroy(struct sync_index *index)
{
	if (index)
		forget(index);
	free(index);
}

void sync_index_give_up(struct sync_index *index)
{
	index->is_selective = false;
}

bool sync_index_is_selective(const struct sync_index *index)
{
	return index->is_selective;
}

static const struct fragment *fragment_at(const struct sync_index *index, uint32_t fragment)
{
	return &index->run->recording->fragments.items[fragment];
}

static bool add_to_buffer(struct sync_index *index, struct map *known, uint32_t number,
			  uint64_t base_bytes)
{
	const struct fragment *fragment = fragment_at(index, number);
	bool has_cpu = fragment->cpu != ID_UNKNOWN;
	uint64_t owner = (uint64_t)(uint32_t)(has_cpu ? fragment->cpu : fragment->tid) << 32 |
			 fragment->origin << 2 | fragment->framing << 1 | has_cpu;
	uint64_t name = hash_text(fragment->buffer_name);
	uint32_t found = map_get(known, owner, name);
	struct buffer *buffer;

	if (found == MAP_NONE) {
		found = (uint32_t)index->buffers.count;
		if (!vec_extend(&index->buffers, (size_t)found + 1) ||
		    !map_put(known, owner, name, found))
			return false;
	}
	buffer = &index->buffers.items[found];
	return vec_push(
		       &index->standings,
		       (struct standing){ base_bytes, found, (uint32_t)buffer->fragments.count }) &&
	       vec_push(&buffer->fragments, number);
}

static bool form_buffers(struct sync_index *index)
{
	struct map known = { 0 };
	uint64_t base_bytes = 0;
	bool ok = sync_points_init(&index->points, index->run);

	for (uint32_t i = 0; ok && i < index->run->recording->fragments.count; i++) {
		ok = add_to_buffer(index, &known, i, base_bytes);
		base_bytes += fragment_at(index, i)->size_bytes;
	}
	map_deinit(&known);
	return ok;
}

static uint64_t time_in(struct sync_index *index, const struct buffer *buffer, size_t at)
{
	return sync_points_sample_time(&index->points, buffer->fragments.items[at]);
}

/* The first of a buffer's fragments from @at on that has a time, or else @end. */
static size_t next_timed(struct sync_index *index, const struct buffer *buffer, size_t at,
			 size_t end)
{
	while (at < end && time_in(index, buffer, at) == TIME_UNKNOWN)
		at++;
	return at;
}

/* One more than the last before @end that has a time, or else 0. */
static size_t after_timed(struct sync_index *index, const struct buffer *buffer, size_t end)
{
	while (end && time_in(index, buffer, end - 1) == TIME_UNKNOWN)
		end--;
	return end;
}

/* Gives up unless @time, if it is known, is within @bounds. */
static void expect_within(struct sync_index *index, uint64_t time, struct span bounds)
{
	if (time != TIME_UNKNOWN && (time < bounds.start || time > bounds.stop))
		sync_index_give_up(index);
}

static void expect_later(struct sync_index *index, uint64_t time, uint64_t *latest)
{
	expect_within(index, time, (struct span){ *latest, UINT64_MAX });
	*latest = MAX(*latest, time);
}

static void check_buffer_order(struct sync_index *index, const struct buffer *buffer)
{
	size_t last = buffer->fragments.count - 1;
	uint64_t latest = 0;

	for (size_t i = 0; index->is_selective && i <= ORDER_SAMPLES; i++)
		expect_later(index, time_in(index, buffer, last * i / ORDER_SAMPLES), &latest);
}

static void find_kind_of_places(struct sync_index *index)
{
	const struct recording *recording = index->run->recording;
	enum trace_clock clock = trace_clock_of(recording, NULL);

	index->by_time = false;
	if (clock == TRACE_CLOCK_NONE)
		return;
	for (uint32_t i = 0; !index->by_time && i < recording->fragments.count; i++)
		index->by_time = sync_points_sample_time(&index->points, i) != TIME_UNKNOWN;
	/* Trace with no time is merged by when its fragments were closed. */
	for (uint32_t i = 1; !index->by_time && i < recording->fragments.count; i++)
		if (clock == TRACE_CLOCK_PERF &&
		    fragment_at(index, i)->time_ns < fragment_at(index, i - 1)->time_ns)
			sync_index_give_up(index);
	/* What is read whole anyway need not rest on samples. */
	index->by_time |= !index->is_selective;
	for (size_t i = 0; index->by_time && i < index->buffers.count; i++)
		check_buffer_order(index, &index->buffers.items[i]);
}

static struct sl_error *prepare(struct sync_index *index)
{
	struct sl_error *error;

	if (index->is_ready)
		return NULL;
	error = form_buffers(index) ? NULL : error_no_memory();
	if (!error) {
		find_kind_of_places(index);
		error = sync_points_take_error(&index->points);
	}
	if (error)
		forget(index);
	index->is_ready = !error;
	return error;
}

struct sl_error *sync_index_places_by_time(struct sync_index *index, bool *ret)
{
	struct sl_error *error = prepare(index);

	*ret = index->by_time;
	return error;
}

static uint32_t number_of(const struct sync_index *index, const struct fragment *fragment)
{
	return (uint32_t)(fragment - index->run->recording->fragments.items);
}

static uint64_t place_of(const struct sync_index *index, const struct indexed_stream *stream)
{
	return index->standings.items[stream->fragment].base_bytes + stream->base_bytes;
}

struct sl_error *sync_index_stream_place(struct sync_index *index, const struct fragment *fragment,
					 const struct trace_source *source, uint64_t *ret)
{
	const struct indexed_fragment *listed =
		sync_points_list(&index->points, number_of(index, fragment));

	*ret = 0;
	vec_for_each(stream, &listed->streams)
		if (&index->run->recording->sources.items[stream->source] == source)
			*ret = place_of(index, stream);
	return sync_points_take_error(&index->points);
}

struct sl_error *sync_index_untimed_place(struct sync_index *index, const struct fragment *fragment,
					  uint64_t *ret)
{
	struct standing standing = index->standings.items[number_of(index, fragment)];
	const struct buffer *buffer = &index->buffers.items[standing.buffer];
	size_t count = buffer->fragments.count, before, after;

	*ret = trace_clock_of(index->run->recording, NULL) == TRACE_CLOCK_PERF ? fragment->time_ns :
										 TIME_UNKNOWN;
	/* It would be sought among its buffer's other fragments, so its place must be there. */
	if (*ret == TIME_UNKNOWN)
		sync_index_give_up(index);
	if (!index->is_selective)
		return NULL;
	before = after_timed(index, buffer, standing.index + 1);
	after = next_timed(index, buffer, standing.index + 1, count);
	expect_within(index, *ret,
		      (struct span){ before ? time_in(index, buffer, before - 1) : 0,
				     after < count ? time_in(index, buffer, after) : UINT64_MAX });
	return sync_points_take_error(&index->points);
}

/* Its start is TIME_UNKNOWN if places are times and it has none. */
static struct span extent_of(struct sync_index *index, struct indexed_stream *stream)
{
	uint64_t place = place_of(index, stream);

	if (!index->by_time)
		return (struct span){ place, place + stream->size_bytes - 1 };
	sync_points_date(&index->points, stream);
	if (stream->has_times && stream->last_time < stream->first_time)
		sync_index_give_up(index);
	return (struct span){ stream->first_time, stream->last_time };
}

/* The place from which a reader is exact if it starts at @cut; or 0, which none is. */
static uint64_t place_after(struct sync_index *index, struct indexed_stream *stream, size_t cut)
{
	const struct sync_point *point = sync_points_after(&index->points, stream, cut);

	if (!point)
		return 0;
	return index->by_time ? point->time : place_of(index, stream) + point->position;
}

/* A dump may be of a ring that was not unwrapped, or of several runs. */
static void check_stream_order(struct sync_index *index, struct indexed_stream *stream)
{
	uint64_t latest = 0;

	if (!index->by_time || index->run->recording->kind == RECORDING_PERF)
		return;
	for (size_t i = 0; index->is_selective && i < ORDER_SAMPLES; i++)
		expect_later(index,
			     place_after(index, stream, stream->cuts.count * i / ORDER_SAMPLES),
			     &latest);
}

static void widen_extent(struct sync_index *index, uint32_t fragment)
{
	const struct indexed_fragment *listed = sync_points_list(&index->points, fragment);

	vec_for_each(stream, &listed->streams) {
		struct span extent = extent_of(index, stream);

		check_stream_order(index, stream);
		if (extent.start != TIME_UNKNOWN)
			index->extent.start = MIN(index->extent.start, extent.start);
		index->extent.stop = MAX(index->extent.stop, extent.stop);
	}
}

static struct sl_error *find_extent(struct sync_index *index)
{
	struct sl_error *error = prepare(index);

	if (error || index->has_extent)
		return error;
	index->extent = index->by_time ? (struct span){ UINT64_MAX, TIME_UNKNOWN } :
					 (struct span){ 0, index->total_bytes };
	for (size_t i = 0; index->by_time && index->is_selective && i < index->buffers.count; i++) {
		const struct buffer *buffer = &index->buffers.items[i];
		size_t count = buffer->fragments.count;
		size_t first = next_timed(index, buffer, 0, count);
		size_t end = after_timed(index, buffer, count);

		for (size_t at = 0; at < count; at++)
			if (at <= first || at + 1 >= end)
				widen_extent(index, buffer->fragments.items[at]);
	}
	index->has_extent = !index->points.error;
	return sync_points_take_error(&index->points);
}

struct sl_error *sync_index_extent(struct sync_index *index, struct span *ret)
{
	struct sl_error *error = index->is_selective ? find_extent(index) : NULL;

	*ret = index->is_selective && index->by_time ? index->extent :
						       (struct span){ UINT64_MAX, TIME_UNKNOWN };
	return error;
}

struct sl_error *sync_index_fragment_times(struct sync_index *index, uint32_t fragment,
					   struct span *ret)
{
	const struct indexed_fragment *listed = sync_points_list(&index->points, fragment);

	*ret = (struct span){ listed->streams.count ? UINT64_MAX : TIME_UNKNOWN, TIME_UNKNOWN };
	vec_for_each(stream, &listed->streams) {
		sync_points_date(&index->points, stream);
		ret->start = stream->is_dated_early && stream->first_time <= stream->last_time ?
				     MIN(ret->start, stream->first_time) :
				     TIME_UNKNOWN;
		ret->stop = MAX(ret->stop, stream->last_time);
	}
	return sync_points_take_error(&index->points);
}

static void add_stretch(struct sync_index *index, struct work work, uint64_t position)
{
	if (!index->points.error &&
	    !vec_push(&index->stretches, (struct stretch){ work, position }))
		index->points.error = error_no_memory();
}

/*
 * How many cuts lead to a place before @place. One that leads nowhere counts as the caller says, so
 * that the cut on the side that it cares about is sure to be good.
 */
static size_t count_cuts_before(struct sync_index *index, struct indexed_stream *stream,
				struct span bounds, uint64_t place, bool if_unknown)
{
	return bisect(at, stream->cuts.count, ({
			      uint64_t found = place_after(index, stream, at);

			      expect_within(index, found, bounds);
			      if (found)
				      *(found < place ? &bounds.start : &bounds.stop) = found;
			      found ? found < place : if_unknown;
		      }));
}

static void choose_in_stream(struct sync_index *index, struct indexed_stream *stream,
			     struct span span)
{
	struct work work = { stream->fragment, stream->source, 0,
			     fragment_at(index, stream->fragment)->size_bytes };
	struct span extent = extent_of(index, stream);
	size_t first = 0, last = stream->cuts.count;

	if (!index->by_time || extent.start != TIME_UNKNOWN) {
		check_stream_order(index, stream);
		if (extent.start > span.stop || extent.stop < span.start)
			return;
		if (extent.start < span.start)
			first = count_cuts_before(index, stream, extent, span.start, false);
		if (extent.stop > span.stop)
			last = count_cuts_before(index, stream, extent, span.stop + 1, true);
	}
	first -= first > 0;
	work.start = stream->cuts.items[first].offset;
	if (last < stream->cuts.count)
		work.end = stream->cuts.items[last].point.end_offset;
	if (work.end <= work.start)
		sync_index_give_up(index);
	add_stretch(index, work, stream->cuts.items[first].position);
}

static void choose_in_fragment(struct sync_index *index, uint32_t fragment, struct span span,
			       bool is_at_edge)
{
	const struct indexed_fragment *listed;

	if (!is_at_edge) {
		add_stretch(index,
			    (struct work){ fragment, SOURCE_ALL, 0,
					   fragment_at(index, fragment)->size_bytes },
			    0);
		return;
	}
	listed = sync_points_list(&index->points, fragment);
	vec_for_each(stream, &listed->streams)
		choose_in_stream(index, stream, span);
}

/* One more than the last of a buffer's fragments whose sampled time is not after @time, or 0. */
static size_t count_fragments_until(struct sync_index *index, const struct buffer *buffer,
				    uint64_t time)
{
	struct span bounds = { 0, UINT64_MAX };
	size_t low = 0, high = buffer->fragments.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2,
		       at = next_timed(index, buffer, middle, high);
		uint64_t found = at < high ? time_in(index, buffer, at) : TIME_UNKNOWN;

		expect_within(index, found, bounds);
		if (found != TIME_UNKNOWN && found <= time) {
			bounds.start = found;
			low = at + 1;
		} else {
			bounds.stop = found != TIME_UNKNOWN ? found : bounds.stop;
			high = middle;
		}
	}
	return low;
}

/* A sample is of one source, so another's trace may begin before it. */
static void choose_in_buffer(struct sync_index *index, const struct buffer *buffer,
			     struct span span)
{
	size_t count = buffer->fragments.count;
	size_t before = span.start ? count_fragments_until(index, buffer, span.start - 1) : 0;
	size_t until = count_fragments_until(index, buffer, span.stop);
	size_t last = next_timed(index, buffer, until, count);

	for (size_t at = before - (before > 0); at <= last && at < count; at++)
		choose_in_fragment(index, buffer->fragments.items[at], span,
				   at < before || at + 1 >= until);
}

static void choose_by_bytes(struct sync_index *index, struct span span)
{
	size_t first = vec_first_above(&index->standings, base_bytes, span.start) - 1;
	size_t end = vec_first_above(&index->standings, base_bytes, span.stop);

	for (size_t at = first; at < end; at++)
		choose_in_fragment(index, (uint32_t)at, span, at == first || at + 1 == end);
}

/* A whole fragment comes before stretches of it. */
static int compare_stretches(const void *left, const void *right)
{
	const struct work *a = left, *b = right;

	if (a->fragment != b->fragment)
		return COMPARE(a->fragment, b->fragment);
	if (a->source != b->source)
		return COMPARE((uint32_t)(a->source + 1), (uint32_t)(b->source + 1));
	return COMPARE(a->start, b->start);
}

static uint64_t count_bytes(const struct chosen_trace *chosen)
{
	const struct work *works = chosen->works.items;
	uint64_t size_bytes = 0;

	for (size_t first = 0, end; first < chosen->works.count; first = end) {
		struct work hull = works[first];

		for (end = first; end < chosen->works.count && works[end].fragment == hull.fragment;
		     end++) {
			hull.start = MIN(hull.start, works[end].start);
			hull.end = MAX(hull.end, works[end].end);
		}
		size_bytes += hull.end - hull.start;
	}
	return size_bytes;
}

/* False if @next is of another stream. */
static bool extend(struct work *work, const struct work *next)
{
	if (work->fragment != next->fragment ||
	    (work->source != SOURCE_ALL && work->source != next->source))
		return false;
	work->end = MAX(work->end, next->end);
	return true;
}

/* Joins the stretches of each stream, with what lies between them. */
static bool gather(struct sync_index *index, struct chosen_trace *ret)
{
	/* No list at all would choose every fragment. */
	if (!vec_reserve(&ret->works, 1) || !vec_reserve(&ret->positions, 1))
		return false;
	vec_sort(&index->stretches, compare_stretches);
	vec_for_each(stretch, &index->stretches) {
		if (ret->works.count && extend(vec_last(&ret->works), &stretch->work))
			continue;
		if (!vec_push(&ret->works, stretch->work) ||
		    !vec_push(&ret->positions, stretch->position))
			return false;
	}
	ret->size_bytes = count_bytes(ret);
	return true;
}

struct sl_error *sync_index_choose(struct sync_index *index, const struct span *spans, size_t count,
				   struct chosen_trace *ret)
{
	struct sl_error *error = index->is_selective ? prepare(index) : NULL;

	index->stretches.count = ret->works.count = ret->positions.count = 0;
	for (size_t i = 0; !error && index->is_selective && i < count; i++) {
		if (spans[i].start > spans[i].stop)
			continue;
		if (!index->by_time)
			choose_by_bytes(index, spans[i]);
		for (size_t at = 0; index->by_time && at < index->buffers.count; at++)
			choose_in_buffer(index, &index->buffers.items[at], spans[i]);
		error = sync_points_take_error(&index->points);
	}
	ret->is_everything = !index->is_selective;
	ret->size_bytes = index->total_bytes;
	if (!error && !ret->is_everything && !gather(index, ret))
		return error_no_memory();
	return error;
}

/* @span cut down to @width, counted from where the recording has anything. */
static struct span narrow(const struct sync_index *index, struct span span, bool backwards,
			  uint64_t width)
{
	struct span used = { MAX(span.start, index->extent.start),
			     MIN(span.stop, index->extent.stop) };

	if (used.start >= used.stop || used.stop - used.start <= width)
		return span;
	return backwards ? (struct span){ used.stop - width, span.stop } :
			   (struct span){ span.start, used.start + width };
}

struct sl_error *sync_index_choose_some(struct sync_index *index, struct span *span, bool backwards,
					uint64_t size_bytes, struct chosen_trace *ret)
{
	struct sl_error *error = index->is_selective ? find_extent(index) : NULL;
	struct span all = *span, least = narrow(index, all, backwards, 0);
	/* Widths that are known to hold too little, and too much; and one to try. */
	uint64_t low = 0, high = UINT64_MAX, width = 0, margin_bytes;

	if (!error)
		error = sync_index_choose(index, &least, 1, ret);
	if (error || ret->is_everything)
		return error;
	margin_bytes = ret->size_bytes;
	size_bytes = MIN(MAX(size_bytes, margin_bytes / 4), index->total_bytes);
	if (index->extent.stop > index->extent.start)
		width = (uint64_t)((unsigned __int128)(index->extent.stop - index->extent.start) *
				   size_bytes / index->total_bytes);
	for (width = MAX(width, 1);;) {
		*span = narrow(index, all, backwards, width);
		error = sync_index_choose(index, span, 1, ret);
		if (error || ret->is_everything) {
			*span = all;
			return error;
		}
		if (ret->size_bytes > 2 * (margin_bytes + size_bytes))
			high = width;
		else if (ret->size_bytes < size_bytes / 2 &&
			 (span->start != all.start || span->stop != all.stop))
			low = width;
		else
			return NULL;
		if (high - low <= 1)
			return NULL;
		width = low + MIN((high - low) / 2, low ? low : UINT64_MAX);
	}
}

struct sl_error *sync_index_has_thread(struct sync_index *index, uint32_t fragment,
				       bool (*wants)(const void *context,
						     const struct trace_source *source,
						     const struct thread *thread),
				       const void *context, bool *ret)
{
	const struct indexed_fragment *indexed = sync_points_threads(&index->points, fragment);

	*ret = false;
	vec_for_each(found, &indexed->threads)
		*ret |= wants(context, found->source, found->thread);
	return sync_points_take_error(&index->points);
}
