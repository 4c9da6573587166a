#include "engine/worker.h"
#include "versions/resolution.h"

/* One source's way through the recording. All share the worker, and so its cache. */
struct track {
	uint32_t source;
	/* Those that have bytes of the source, and the next of them. */
	VEC(uint32_t) fragments;
	size_t next_fragment;
	/* Where the worker left off, unless it is between fragments. */
	bool is_under_way;
	struct work work;
	const struct schedule *schedule;
	size_t offset;
	uint8_t trace_id;
	struct lane *lane;
};

struct playback {
	struct run_options options;
	struct worker worker;
	struct scout *scout;
	/* The next fragment, and the sources of the current one that are still to come. */
	uint32_t next_fragment;
	struct source_list sources;
	unsigned next_source;
	uint64_t done_bytes, total_bytes;
	bool ended;

	VEC(struct track) tracks;
	size_t ended_tracks;
	/* A fragment counts once for each of its sources. */
	uint64_t track_done_bytes, track_total_bytes;
};

struct sl_error *playback_create(const struct run_options *options, struct playback **ret)
{
	struct playback *playback;
	struct sl_error *error;

	if (options->stored)
		return error_create(SL_ERROR_INPUT, "%s", options->recording->no_trace_message);
	playback = calloc(1, sizeof(*playback));
	if (!playback)
		return error_no_memory();
	playback->options = *options;
	work_counts_add(options->work, &(struct work_counts){ .passes = 1 });
	vec_for_each(fragment, &options->recording->fragments)
		playback->total_bytes += fragment->size_bytes;
	error = worker_init(&playback->worker, &playback->options, 1);
	if (!error)
		error = survey_prepare(options);
	if (error)
		playback_destroy(playback);
	else
		*ret = playback;
	return error;
}

void playback_destroy(struct playback *playback)
{
	if (!playback)
		return;
	vec_for_each(track, &playback->tracks)
		vec_deinit(&track->fragments);
	vec_deinit(&playback->tracks);
	worker_deinit(&playback->worker);
	scout_destroy(playback->scout);
	free(playback);
}

/* False at the end of the recording. */
static bool begin_next_stream(struct playback *playback)
{
	const struct recording *recording = playback->options.recording;
	struct work work;

	while (playback->next_source == playback->sources.count) {
		if (playback->next_fragment)
			playback->done_bytes +=
				recording->fragments.items[playback->next_fragment - 1].size_bytes;
		if (playback->next_fragment == recording->fragments.count)
			return false;
		reading_list_sources(&playback->worker.reading,
				     &recording->fragments.items[playback->next_fragment++],
				     &playback->sources);
		playback->next_source = 0;
	}
	work = (struct work){ .fragment = playback->next_fragment - 1,
			      .source = playback->sources.sources[playback->next_source++] };
	work.end = recording->fragments.items[work.fragment].size_bytes;
	playback->options.schedule = survey_schedule(&playback->options, work.fragment);
	worker_begin(&playback->worker, work);
	return true;
}

static bool count_tape(struct ledger *ledger, const struct tape *tape)
{
	vec_for_each(step, &tape->steps) {
		ledger->instructions += tape->graph->path_instructions.items[step->path];
		ledger->branches += tape->graph->paths.items[step->path].edge_count;
	}
	vec_for_each(mark, &tape->marks) {
		if (!ledger_add_mark(ledger, tape->fragment, mark))
			return false;
	}
	return true;
}

static void show_progress(const struct playback *playback)
{
	const struct reading *reading = &playback->worker.reading;
	uint64_t passed_bytes =
		(playback->next_source - 1) * reading->fragment->size_bytes + reading->offset;

	if (playback->options.progress)
		playback->options.progress(playback->options.progress_context,
					   playback->done_bytes +
						   passed_bytes / playback->sources.count,
					   playback->total_bytes);
}

static struct sl_error *end_playback(struct playback *playback)
{
	playback->ended = true;
	return ledger_close(&playback->worker.ledger, playback->options.recording,
			    playback->options.space) ?
		       NULL :
		       error_no_memory();
}

/* Leaves @ret alone if the chunk gave nothing. */
static struct sl_error *play_chunk(struct playback *playback, const struct tape **ret)
{
	struct worker *worker = &playback->worker;
	size_t start = worker->reading.offset;
	struct sl_error *error = survey_advance(worker, &playback->options, &playback->scout);
	const struct tape *tape = worker->open.count ? &worker->open.items[0]->walker.tape : NULL;

	if (worker->options->work)
		worker->options->work->decoded_bytes += worker->reading.offset - start;
	if (error || !tape || (!tape->steps.count && !tape->marks.count && !worker->finished))
		return error;
	*ret = tape;
	return count_tape(&worker->ledger, tape) ? NULL : error_no_memory();
}

bool playback_ends_stream(const struct playback *playback)
{
	return playback->worker.finished;
}

bool playback_is_full(const struct playback *playback)
{
	return worker_cache_is_full(&playback->worker);
}

static struct sl_error *renew_if_full(struct playback *playback)
{
	return playback_is_full(playback) ? worker_empty_cache(&playback->worker) : NULL;
}

struct sl_error *playback_next(struct playback *playback, const struct tape **ret)
{
	struct sl_error *error = renew_if_full(playback);

	*ret = NULL;
	while (!error && !*ret && !playback->ended) {
		if (playback->worker.finished && !begin_next_stream(playback))
			return end_playback(playback);
		error = play_chunk(playback, ret);
		show_progress(playback);
	}
	return error;
}

static bool add_to_track(struct playback *playback, struct map *index, uint32_t source,
			 uint32_t fragment)
{
	uint32_t track = map_get(index, source, 0);

	if (track == MAP_NONE) {
		track = (uint32_t)playback->tracks.count;
		if (!vec_push(&playback->tracks, (struct track){ .source = source }) ||
		    !map_put(index, source, 0, track))
			return false;
	}
	playback->track_total_bytes +=
		playback->options.recording->fragments.items[fragment].size_bytes;
	return vec_push(&playback->tracks.items[track].fragments, fragment);
}

struct sl_error *playback_split(struct playback *playback, size_t *track_count_ret)
{
	const struct recording *recording = playback->options.recording;
	struct map index = { 0 };
	bool ok = true;

	for (uint32_t i = 0; ok && i < recording->fragments.count; i++) {
		struct source_list list;

		reading_list_sources(&playback->worker.reading, &recording->fragments.items[i],
				     &list);
		for (unsigned n = 0; ok && n < list.count; n++)
			ok = add_to_track(playback, &index, list.sources[n], i);
	}
	map_deinit(&index);
	*track_count_ret = playback->tracks.count;
	if (!ok)
		return error_no_memory();
	return playback->tracks.count ? NULL : end_playback(playback);
}

/* Gives the worker the track's place. False at the end of the track. */
static bool take_up(struct playback *playback, struct track *track)
{
	struct worker *worker = &playback->worker;
	const struct fragment *fragments = worker->options->recording->fragments.items;

	if (!track->is_under_way) {
		if (track->next_fragment == track->fragments.count)
			return false;
		track->work =
			(struct work){ .fragment = track->fragments.items[track->next_fragment++],
				       .source = track->source };
		track->work.end = fragments[track->work.fragment].size_bytes;
		track->schedule = survey_schedule(&playback->options, track->work.fragment);
		track->offset = 0;
		track->trace_id = TRACE_ID_NONE;
		if (track->lane)
			track->lane->is_open = false;
	}
	playback->options.schedule = track->schedule;
	worker_begin(worker, track->work);
	worker->reading.offset = track->offset;
	worker->reading.frames->id = track->trace_id;
	if (track->lane) {
		track->lane->walker.tape.steps.count = track->lane->walker.tape.marks.count = 0;
		if (track->lane->is_open)
			worker->open.items[worker->open.count++] = track->lane;
	}
	return true;
}

/* Takes the track's lane from the worker, so that its tape outlasts the turns of the others. */
static void put_down(struct playback *playback, struct track *track)
{
	struct worker *worker = &playback->worker;
	double share;

	playback->track_done_bytes += worker->reading.offset - track->offset;
	track->is_under_way = !worker->finished;
	track->schedule = playback->options.schedule;
	track->offset = worker->reading.offset;
	track->trace_id = worker->reading.frames->id;
	if (worker->open.count)
		track->lane = worker->open.items[--worker->open.count];
	share = (double)playback->track_done_bytes / (double)(playback->track_total_bytes + 1);
	if (playback->options.progress)
		playback->options.progress(playback->options.progress_context,
					   (uint64_t)(share * (double)playback->total_bytes),
					   playback->total_bytes);
}

struct sl_error *playback_next_of(struct playback *playback, size_t index, const struct tape **ret)
{
	struct track *track = &playback->tracks.items[index];
	struct sl_error *error = renew_if_full(playback);

	*ret = NULL;
	while (!error && !*ret) {
		if (!take_up(playback, track))
			return ++playback->ended_tracks == playback->tracks.count ?
				       end_playback(playback) :
				       NULL;
		error = play_chunk(playback, ret);
		put_down(playback, track);
	}
	return error;
}

uint64_t playback_generation(const struct playback *playback)
{
	return playback->worker.generation;
}

const struct ledger *playback_ledger(const struct playback *playback)
{
	return &playback->worker.ledger;
}
