/* Decoding fragments for the resolution, on one thread or on several. */
#include <stdatomic.h>

#include "base/threads.h"
#include "versions/spans.h"

/* Less trace than this is not worth a thread, which starts with an empty cache. */
#define MIN_THREAD_BYTES ((size_t)256 << 10)

static unsigned count_threads(const struct run_options *options)
{
	return MIN(options->threads ? options->threads : threads_available(), THREADS_MAX);
}

struct sl_error *scout_create(const struct run_options *options, struct scout **ret)
{
	struct scout *scout = calloc(1, sizeof(*scout));
	struct sl_error *error;

	if (!scout)
		return error_no_memory();
	scout->options = *options;
	scout->options.work = &scout->work;
	error = worker_init(&scout->worker, &scout->options, count_threads(options));
	if (error)
		scout_destroy(scout);
	else
		*ret = scout;
	return error;
}

void scout_destroy(struct scout *scout)
{
	if (!scout)
		return;
	worker_deinit(&scout->worker);
	vec_deinit(&scout->path_kinds);
	free(scout);
}

void scout_begin(struct scout *scout, uint32_t fragment, const struct version_map *version_map)
{
	size_t size_bytes = scout->options.recording->fragments.items[fragment].size_bytes;

	worker_abandon(&scout->worker);
	scout->options.version_map = version_map;
	worker_begin(&scout->worker, (struct work){ fragment, SOURCE_ALL, 0, size_bytes });
}

struct sl_error *scout_advance(struct scout *scout)
{
	struct worker *worker = &scout->worker;
	size_t start = worker->demux.offset;
	struct sl_error *error = NULL;

	if (worker_cache_is_full(worker)) {
		error = worker_empty_cache(worker);
		scout->path_kinds.count = 0;
	}
	if (!error)
		error = worker_advance(worker);
	scout->work.decoded_bytes += worker->demux.offset - start;
	scout->work.evidence_bytes += worker->demux.offset - start;
	return error;
}

struct sl_error *crew_init(struct crew *crew, struct scout *leader, uint64_t trace_bytes,
			   size_t fragment_count)
{
	size_t count = MIN(MIN(count_threads(&leader->options), fragment_count),
			   trace_bytes / MIN_THREAD_BYTES + 1);

	*crew = (struct crew){ .scouts = { leader }, .count = 1 };
	for (; crew->count < count; crew->count++) {
		struct sl_error *error = scout_create(&leader->options, &crew->scouts[crew->count]);

		if (error)
			return error;
	}
	return NULL;
}

void crew_deinit(struct crew *crew)
{
	for (unsigned i = 1; i < crew->count; i++) {
		work_counts_add(&crew->scouts[0]->work, &crew->scouts[i]->work);
		scout_destroy(crew->scouts[i]);
	}
}

struct shift {
	const struct crew *crew;
	crew_task task;
	void *context;
	size_t count;
	atomic_size_t next;
	struct sl_error *_Atomic error;
};

static void take_tasks(void *context, unsigned thread)
{
	struct shift *shift = context;

	for (size_t index; !shift->error && (index = shift->next++) < shift->count;) {
		struct sl_error *none = NULL,
				*error = shift->task(shift->context, shift->crew->scouts[thread],
						     index);

		if (error && !atomic_compare_exchange_strong(&shift->error, &none, error))
			sl_error_destroy(error);
	}
}

struct sl_error *crew_run(const struct crew *crew, size_t count, crew_task task, void *context)
{
	struct shift shift = { .crew = crew, .task = task, .context = context, .count = count };

	threads_run((unsigned)MIN(crew->count, count), take_tasks, &shift);
	return shift.error;
}
