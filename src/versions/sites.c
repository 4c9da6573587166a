#include "versions/sites.h"

#include <stdatomic.h>

#include "base/threads.h"
#include "decode/site_survey.h"
#include "engine/worker.h"

/* Each thread meets most legs for itself, which only so much trace makes up for. */
#define BYTES_PER_THREAD ((size_t)4 << 20)

struct job {
	struct run_options options;
	atomic_size_t next_fragment;
	atomic_bool failed;
};

static struct sl_error *survey_fragment(struct worker *worker, uint32_t index)
{
	const struct fragment *fragment = &worker->options->recording->fragments.items[index];
	struct sl_error *error = NULL;

	worker_begin(worker, (struct work){ index, SOURCE_ALL, 0, fragment->size_bytes });
	while (!error && !worker->finished)
		error = worker_advance(worker);
	return error;
}

static bool survey_fragments(struct job *job, struct worker *worker, struct site_survey *survey)
{
	size_t count = job->options.recording->fragments.count, next;
	struct sl_error *error = worker_init(worker, &job->options, 1);

	worker->economies = TAPE_NO_TIMESTAMPS;
	worker->survey = survey;
	while (!error && !job->failed && (next = job->next_fragment++) < count)
		error = survey_fragment(worker, (uint32_t)next);
	sl_error_destroy(error);
	return !error;
}

static void work(void *context, unsigned index)
{
	struct job *job = context;
	struct site_survey *survey = site_survey_create(job->options.space);
	struct worker *worker = calloc(1, sizeof(*worker));

	(void)index;
	if (!survey || !worker || !survey_fragments(job, worker, survey))
		job->failed = true;
	if (worker)
		worker_deinit(worker);
	free(worker);
	site_survey_destroy(survey);
}

bool survey_sites(void *options)
{
	const struct run_options *given = options;
	struct job job = { .options = { .recording = given->recording,
					.space = given->space,
					.decoder = DECODER_NATIVE,
					.fast_paths_off = given->fast_paths_off } };
	size_t size_bytes = 0;

	/* An arm64 kernel is never traced in an older protocol. */
	vec_for_each(source, &given->recording->sources) {
		if (source->protocol < PROTOCOL_ETMV4)
			return true;
	}
	vec_for_each(fragment, &given->recording->fragments)
		size_bytes += fragment->size_bytes;
	threads_run((unsigned)MIN(given->threads ? given->threads : threads_available(),
				  size_bytes / BYTES_PER_THREAD + 1),
		    work, &job);
	return !job.failed;
}
