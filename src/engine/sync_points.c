#include "engine/sync_points.h"

#include "base/bisect.h"
#include "engine/settling.h"
#include "versions/resolution.h"

/* Of a fragment: how far apart cuts are, and how much is decoded at a time. */
#define CUT_BYTES ((size_t)8 << 10)
#define PROBE_STEP_BYTES ((size_t)2 << 10)
/* Of a source: the least between two cuts, and how far a probe looks. */
#define CUT_MIN_BYTES ((uint64_t)2 << 10)
#define PROBE_MAX_BYTES ((uint64_t)512 << 10)
/* Too few for as many blocks as make a clock give up waiting: a byte has 24 atoms at most. */
#define EARLY_BYTES 4096

struct probe {
	struct work work;
	uint64_t position;
	/* From here on, the fragment has nothing for it. */
	size_t end_offset;
	struct worker *worker;
	bool saw_timestamp;
	uint64_t first_time, last_time, first_time_position;
	struct settling settling;
	struct sync_point point;
};

bool sync_points_init(struct sync_points *points, const struct run_options *run)
{
	*points = (struct sync_points){ .run = run };
	return vec_extend(&points->fragments, run->recording->fragments.count);
}

static void drop_workers(struct sync_points *points)
{
	worker_deinit(&points->worker);
	worker_deinit(&points->thread_worker);
	points->worker = points->thread_worker = (struct worker){ 0 };
}

static void drop_streams(struct indexed_fragment *fragment)
{
	vec_for_each(stream, &fragment->streams)
		vec_deinit(&stream->cuts);
	vec_deinit(&fragment->streams);
}

void sync_points_deinit(struct sync_points *points)
{
	drop_workers(points);
	vec_for_each(fragment, &points->fragments) {
		drop_streams(fragment);
		vec_deinit(&fragment->threads);
	}
	vec_deinit(&points->fragments);
	sl_error_destroy(points->error);
}

struct sl_error *sync_points_take_error(struct sync_points *points)
{
	struct sl_error *error = points->error;

	if (error)
		drop_workers(points);
	points->error = NULL;
	return error;
}

static const struct fragment *fragment_at(const struct sync_points *points, uint32_t index)
{
	return &points->run->recording->fragments.items[index];
}

static bool ready_worker(struct sync_points *points, struct worker *worker)
{
	if (points->error || worker->options)
		return !points->error;
	points->options = *points->run;
	points->error = resolution_prepare(points->run);
	if (!points->error)
		points->error = worker_init(worker, &points->options, 1);
	if (worker == &points->thread_worker)
		worker->economies = TAPE_NO_TIMESTAMPS | TAPE_FOR_COUNTING;
	return !points->error;
}

static void begin_probe(struct sync_points *points, struct probe *probe)
{
	if (!ready_worker(points, probe->worker))
		return;
	points->options.chosen = &probe->work;
	points->options.chosen_positions = &probe->position;
	points->options.chosen_count = 1;
	points->options.version_map = resolution_version_map(points->run, probe->work.fragment);
	worker_abandon(probe->worker);
	worker_begin(probe->worker, probe->work);
}

/* False at the end of the fragment, or on failure. */
static bool step_probe(struct sync_points *points, struct probe *probe, size_t size_bytes)
{
	struct worker *worker = probe->worker;
	struct demux *demux = &worker->demux;

	if (points->error || worker->finished)
		return false;
	if (demux->offset >= probe->end_offset)
		demux->offset = demux->fragment->size_bytes;
	/* The end of the work moves on ahead of the worker, which so never reaches a seam. */
	worker->work.end = MIN(demux->offset + size_bytes, demux->fragment->size_bytes);
	if (worker_cache_is_full(worker))
		points->error = worker_empty_cache(worker);
	if (!points->error)
		points->error = worker_advance(worker);
	work_counts_add(points->run->work,
			&(struct work_counts){ .decoded_bytes =
						       demux_bytes_of(demux, probe->work.source) });
	return !points->error;
}

static void read_tape(struct probe *probe, const struct tape *tape,
		      const struct clock_conversion *conversion)
{
	tape_for_each_slice(slice, tape) {
		const struct mark *mark = slice.mark;

		if (mark && mark->kind == MARK_TIMESTAMP && source_has_timestamps(tape->source)) {
			probe->saw_timestamp = true;
			if (mark->value)
				probe->last_time = conversion ?
							   clock_to_ns(conversion, mark->value) :
							   mark->value;
			if (probe->first_time == TIME_UNKNOWN) {
				probe->first_time = probe->last_time;
				probe->first_time_position = mark->position;
			}
			if (probe->settling.stage == AWAITS_TIME && mark->value)
				probe->point.time = probe->last_time;
		}
		settling_take(&probe->settling, tape, slice);
	}
	probe->point.position = probe->settling.position;
}

static bool advance_probe(struct sync_points *points, struct probe *probe)
{
	const struct recording *recording = points->run->recording;
	bool converts = trace_clock_of(recording, NULL) == TRACE_CLOCK_PERF;

	if (!step_probe(points, probe, PROBE_STEP_BYTES))
		return false;
	vec_for_each(decoder, &probe->worker->open)
		read_tape(probe, &(*decoder)->walker.tape, converts ? &recording->clock : NULL);
	return true;
}

/* False if a worker that starts there would take the first bytes for another source's. */
static bool begin_at_cut(struct sync_points *points, const struct indexed_stream *stream,
			 size_t index, struct probe *ret)
{
	const struct cut *cut = &stream->cuts.items[index];

	*ret = (struct probe){ .work = { stream->fragment, stream->source, cut->offset, 0 },
			       .position = cut->position,
			       .end_offset = stream->end_offset,
			       .worker = &points->worker };
	begin_probe(points, ret);
	return !points->error && points->worker.start_id == cut->trace_id;
}

static struct probe probe_of_all(uint32_t fragment, struct worker *worker)
{
	return (struct probe){ .work = { fragment, SOURCE_ALL, 0, 0 },
			       .end_offset = SIZE_MAX,
			       .worker = worker };
}

uint64_t sync_points_sample_time(struct sync_points *points, uint32_t index)
{
	struct indexed_fragment *fragment = &points->fragments.items[index];
	struct probe probe = probe_of_all(index, &points->worker);

	if (fragment->is_sampled)
		return fragment->sample_time;
	begin_probe(points, &probe);
	while (!probe.saw_timestamp && points->worker.demux.offset < PROBE_MAX_BYTES &&
	       advance_probe(points, &probe))
		;
	fragment->is_sampled = !points->error;
	fragment->sample_time = probe.first_time;
	return probe.first_time;
}

/* Only the native decoder marks syncs. */
static bool can_cut(const struct sync_points *points, uint32_t source)
{
	return points->run->decoder != DECODER_OPENCSD &&
	       points->run->recording->sources.items[source].protocol >= PROTOCOL_ETMV4;
}

/* NULL when memory runs out. */
static struct indexed_stream *stream_for(struct indexed_fragment *fragment, uint32_t index,
					 uint32_t source)
{
	size_t found =
		bisect(at, fragment->streams.count, fragment->streams.items[at].source < source);
	struct indexed_stream *stream;

	if (found < fragment->streams.count && fragment->streams.items[found].source == source)
		return &fragment->streams.items[found];
	if (!vec_reserve(&fragment->streams, 1))
		return NULL;
	stream = &fragment->streams.items[found];
	memmove(stream + 1, stream, (fragment->streams.count++ - found) * sizeof(*stream));
	*stream = (struct indexed_stream){ .fragment = index, .source = source };
	return vec_push(&stream->cuts, (struct cut){ .trace_id = TRACE_ID_NONE }) ? stream : NULL;
}

/* @cut is where the bytes begin. */
static bool add_bytes(struct sync_points *points, uint32_t index, struct cut cut, uint32_t source,
		      size_t size_bytes)
{
	struct indexed_stream *stream = stream_for(&points->fragments.items[index], index, source);

	if (!stream)
		return false;
	cut.position = stream->size_bytes;
	stream->size_bytes += size_bytes;
	stream->end_offset = cut.offset + CUT_BYTES;
	return !can_cut(points, source) || cut.offset % FRAME_BYTES ||
	       cut.position < vec_last(&stream->cuts)->position + CUT_MIN_BYTES ||
	       vec_push(&stream->cuts, cut);
}

static bool list_raw(struct sync_points *points, uint32_t index)
{
	const struct fragment *fragment = fragment_at(points, index);

	for (size_t offset = 0; offset < fragment->size_bytes; offset += CUT_BYTES)
		if (!add_bytes(points, index,
			       (struct cut){ .offset = offset, .trace_id = TRACE_ID_NONE },
			       fragment->origin, MIN(CUT_BYTES, fragment->size_bytes - offset)))
			return false;
	return true;
}

static bool list_framed(struct sync_points *points, uint32_t index)
{
	const struct fragment *fragment = fragment_at(points, index);
	struct demux *demux = &points->worker.demux;

	for (demux_start(demux, fragment, 0);;) {
		struct cut cut = { .offset = demux->offset, .trace_id = demux->frames->id };

		if (!demux_next(demux, MIN(cut.offset + CUT_BYTES, fragment->size_bytes)))
			return true;
		for (unsigned i = 0; i < demux->chunk_count; i++)
			if (demux->chunks[i].source != SOURCE_UNKNOWN &&
			    !add_bytes(points, index, cut, demux->chunks[i].source,
				       demux->chunks[i].size_bytes))
				return false;
	}
}

struct indexed_fragment *sync_points_list(struct sync_points *points, uint32_t index)
{
	struct indexed_fragment *fragment = &points->fragments.items[index];
	bool is_raw = fragment_at(points, index)->framing == FRAMING_RAW;
	uint64_t base_bytes = 0;

	if (fragment->is_listed || !ready_worker(points, &points->worker))
		return fragment;
	fragment->is_listed = (is_raw ? list_raw : list_framed)(points, index);
	if (!fragment->is_listed) {
		points->error = error_no_memory();
		drop_streams(fragment);
	}
	vec_for_each(stream, &fragment->streams) {
		stream->base_bytes = base_bytes;
		base_bytes += stream->size_bytes;
	}
	return fragment;
}

static bool add_threads(struct indexed_fragment *fragment, struct map *seen,
			const struct tape *tape)
{
	vec_for_each(mark, &tape->marks) {
		struct traced_thread found = { tape->source, mark->context.thread };

		if (mark->kind == MARK_CONTEXT &&
		    map_get(seen, (uintptr_t)found.source, (uintptr_t)found.thread) == MAP_NONE &&
		    !(map_put(seen, (uintptr_t)found.source, (uintptr_t)found.thread, 0) &&
		      vec_push(&fragment->threads, found)))
			return false;
	}
	return true;
}

const struct indexed_fragment *sync_points_threads(struct sync_points *points, uint32_t index)
{
	struct indexed_fragment *fragment = &points->fragments.items[index];
	struct probe probe = probe_of_all(index, &points->thread_worker);
	struct map seen = { 0 };

	if (fragment->has_threads)
		return fragment;
	fragment->threads.count = 0;
	begin_probe(points, &probe);
	while (step_probe(points, &probe, FRAMES_CHUNK_BYTES)) {
		vec_for_each(decoder, &probe.worker->open)
			if (!points->error &&
			    !add_threads(fragment, &seen, &(*decoder)->walker.tape))
				points->error = error_no_memory();
	}
	map_deinit(&seen);
	fragment->has_threads = !points->error;
	return fragment;
}

void sync_points_date(struct sync_points *points, struct indexed_stream *stream)
{
	struct probe probe;

	if (stream->has_times || !begin_at_cut(points, stream, 0, &probe))
		return;
	while (probe.first_time == TIME_UNKNOWN && advance_probe(points, &probe))
		;
	stream->first_time = probe.first_time;
	stream->is_dated_early = probe.first_time_position <= EARLY_BYTES;
	stream->last_time = TIME_UNKNOWN;
	for (size_t back = 2; stream->first_time != TIME_UNKNOWN &&
			      stream->last_time == TIME_UNKNOWN && !points->error;
	     back *= 2) {
		size_t cut = stream->cuts.count - MIN(back, stream->cuts.count);

		if (!begin_at_cut(points, stream, cut, &probe))
			continue;
		while (advance_probe(points, &probe))
			;
		stream->last_time = probe.last_time;
		if (!cut)
			break;
	}
	stream->has_times = !points->error;
}

const struct sync_point *sync_points_after(struct sync_points *points,
					   struct indexed_stream *stream, size_t index)
{
	struct cut *cut = &stream->cuts.items[index];
	struct probe probe;

	if (!cut->is_tried && !stream->has_no_points && can_cut(points, stream->source) &&
	    begin_at_cut(points, stream, index, &probe)) {
		const struct worker *worker = probe.worker;

		while (probe.settling.stage != IS_EXACT && !stream->has_no_points &&
		       advance_probe(points, &probe))
			stream->has_no_points =
				worker->open.count && worker->open.items[0]->backend->position >
							      cut->position + PROBE_MAX_BYTES;
		cut->is_tried = !points->error;
		cut->is_found = probe.settling.stage == IS_EXACT;
		cut->point = probe.point;
		cut->point.end_offset = worker->demux.offset;
	}
	return cut->is_found ? &cut->point : NULL;
}
