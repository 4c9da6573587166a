#include "run/worker.h"

struct playback {
	struct run_options options;
	struct worker worker;
	/* The next fragment, and the sources of the current one that are still to come. */
	uint32_t next_fragment;
	struct source_list sources;
	unsigned next_source;
	uint64_t done_bytes, total_bytes;
	bool ended;
};

struct sl_error *playback_create(const struct run_options *options, struct playback **ret)
{
	struct playback *playback = calloc(1, sizeof(*playback));
	struct sl_error *error;

	if (!playback)
		return error_no_memory();
	playback->options = *options;
	vec_for_each(fragment, &options->recording->fragments)
		playback->total_bytes += fragment->size_bytes;
	error = worker_init(&playback->worker, &playback->options, 1);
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
	worker_deinit(&playback->worker);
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

struct sl_error *playback_next(struct playback *playback, const struct tape **ret)
{
	struct worker *worker = &playback->worker;

	*ret = NULL;
	while (!playback->ended) {
		struct sl_error *error = NULL;
		const struct tape *tape;

		if (worker->finished && !begin_next_stream(playback)) {
			playback->ended = true;
			return ledger_close(&worker->ledger, playback->options.recording,
					    playback->options.space) ?
				       NULL :
				       error_no_memory();
		}
		if (worker_cache_is_full(worker))
			error = worker_empty_cache(worker);
		if (!error)
			error = worker_advance(worker);
		if (error)
			return error;
		show_progress(playback);
		tape = worker->open.count ? &worker->open.items[0]->walker.tape : NULL;
		if (tape && (tape->steps.count || tape->marks.count)) {
			*ret = tape;
			return count_tape(&worker->ledger, tape) ? NULL : error_no_memory();
		}
	}
	return NULL;
}

uint64_t playback_generation(const struct playback *playback)
{
	return playback->worker.generation;
}

const struct ledger *playback_ledger(const struct playback *playback)
{
	return &playback->worker.ledger;
}
