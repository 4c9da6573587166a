/*
 * Counting a whole recording on several threads. Fragments are independent, and
 * large ones are also cut into parts. If the seams of a fragment's parts do not
 * match, or a part turns out to need a version map, everything is counted again with
 * that fragment in one piece.
 */
#include <stdatomic.h>

#include "base/threads.h"
#include "engine/counter.h"
#include "engine/worker.h"
#include "versions/resolution.h"

/* Parts small enough to keep the threads evenly busy, and large beside the overlap at a seam. */
#define PARTS_PER_THREAD 32
#define MIN_PART_BYTES ((size_t)256 << 10)
#define MAX_PART_BYTES ((size_t)4 << 20)

struct part {
	struct work work;
	uint8_t start_id, end_id;
	bool is_whole, ends_on_frame, needs_version_map;
};

struct tally_worker {
	struct run_options options;
	struct scout *scout;
	struct worker worker;
	struct counter counter;
	VEC(struct seam_report) reports;
	struct work_counts work;
	struct sl_error *error;
} __attribute__((aligned(64)));

struct job {
	const struct run_options *options;
	unsigned splits, threads;
	uint64_t total_bytes;
	/* For the last counts of each thread, and for joining the threads. */
	row_source last_rows;
	/* By fragment: it must not be cut. */
	bool *keep_whole;
	VEC(struct part) parts;
	struct tally_worker *workers;
	atomic_size_t next_part;
	atomic_uint_fast64_t done_bytes;
	atomic_bool failed;
};

static bool can_cut(const struct job *job, uint32_t index)
{
	const struct recording *recording = job->options->recording;

	/* Only we mark sync points. */
	if (job->threads == 1 || job->keep_whole[index] || job->options->decoder == DECODER_OPENCSD)
		return false;
	/* A seam would part a branch from its target. */
	if (job->splits & TALLY_JUMPS)
		return false;
	vec_for_each(source, &recording->sources) {
		if (source->protocol < PROTOCOL_ETMV4)
			return false;
	}
	/* A version map's positions count from the fragment's start. */
	return !resolution_is_likely(job->options, index);
}

static bool plan(struct job *job)
{
	const struct recording *recording = job->options->recording;
	size_t part_bytes = job->total_bytes / job->threads / PARTS_PER_THREAD;

	part_bytes =
		MIN(MAX(part_bytes, MIN_PART_BYTES), MAX_PART_BYTES) & ~(size_t)(FRAME_BYTES - 1);
	job->parts.count = 0;
	for (uint32_t i = 0; i < recording->fragments.count; i++) {
		size_t size_bytes = recording->fragments.items[i].size_bytes, start = 0;
		bool cut = size_bytes >= 2 * part_bytes && can_cut(job, i);

		while (start < size_bytes) {
			size_t end = cut && size_bytes - start >= 2 * part_bytes ?
					     start + part_bytes :
					     size_bytes;

			if (!vec_push(&job->parts,
				      (struct part){ .work = { i, SOURCE_ALL, start, end },
						     .is_whole = !cut }))
				return false;
			start = end;
		}
	}
	return true;
}

static struct sl_error *count_chunk(struct tally_worker *self, struct part *part)
{
	struct worker *worker = &self->worker;
	struct sl_error *error = NULL;

	if (worker_cache_is_full(worker))
		error = counter_flush(&self->counter, rows_find) ? worker_empty_cache(worker) :
								   error_no_memory();
	if (!error)
		error = part->is_whole ? resolution_advance(worker, &self->options, &self->scout) :
					 worker_advance(worker);
	if (error)
		return error;
	if (!part->is_whole && !self->options.version_map && resolution_is_due(worker))
		part->needs_version_map = true;
	vec_for_each(decoder, &worker->open) {
		if (!counter_read(&self->counter, &(*decoder)->walker.tape))
			return error_no_memory();
	}
	return NULL;
}

static struct sl_error *close_part(struct tally_worker *self, struct part *part)
{
	const struct worker *worker = &self->worker;

	part->start_id = worker->start_id;
	part->end_id = worker->end_id;
	part->ends_on_frame = worker->ends_on_frame;
	vec_for_each(decoder, &worker->open) {
		const struct gate *gate = &(*decoder)->gate;

		counter_end_stream(&self->counter, (*decoder)->walker.tape.source);
		if ((gate->entry.exists || gate->exit.exists) &&
		    !vec_push(&self->reports,
			      (struct seam_report){ part->work.fragment, (*decoder)->source,
						    part->work.start, gate->entry, gate->exit }))
			return error_no_memory();
	}
	return NULL;
}

static struct sl_error *count_part(struct job *job, struct tally_worker *self, struct part *part)
{
	const struct run_options *options = job->options;
	struct worker *worker = &self->worker;

	self->options.version_map = resolution_version_map(options, part->work.fragment);
	/* Another thread may have made one since the fragment was cut. */
	if (!part->is_whole && self->options.version_map &&
	    self->options.version_map->entries.count)
		self->options.version_map = NULL;
	worker_begin(worker, part->work);
	while (!worker->finished) {
		struct sl_error *error = count_chunk(self, part);

		if (error)
			return error;
		if (options->progress && self == job->workers)
			options->progress(options->progress_context,
					  job->done_bytes +
						  MIN(worker->demux.offset, part->work.end) -
						  part->work.start,
					  job->total_bytes);
	}
	self->work.parts++;
	self->work.seams += part->work.start != 0;
	self->work.decoded_bytes += worker->demux.offset - part->work.start;
	job->done_bytes += part->work.end - part->work.start;
	return close_part(self, part);
}

static void work(void *context, unsigned index)
{
	struct job *job = context;
	struct tally_worker *self = &job->workers[index];
	size_t part;

	self->counter = (struct counter){ job->options->recording, job->splits,
					  &self->worker.ledger, .cpu = ID_UNKNOWN };
	self->options = *job->options;
	self->options.work = &self->work;
	self->error = worker_init(&self->worker, &self->options, job->threads);
	self->worker.economies = TAPE_NO_TIMESTAMPS | TAPE_FOR_COUNTING;
	while (!self->error && !job->failed && (part = job->next_part++) < job->parts.count)
		self->error = count_part(job, self, &job->parts.items[part]);
	if (!self->error && !counter_flush(&self->counter, job->last_rows))
		self->error = error_no_memory();
	if (self->error)
		job->failed = true;
}

static int compare_reports(const void *left, const void *right)
{
	const struct seam_report *a = left, *b = right;

	if (a->fragment != b->fragment)
		return COMPARE(a->fragment, b->fragment);
	return a->source != b->source ? COMPARE(a->source, b->source) :
					COMPARE(a->start_offset, b->start_offset);
}

/* Marks the fragments whose parts do not fit together, and returns whether there are none. */
static bool check_seams(struct job *job)
{
	struct tally_worker *first = job->workers;
	const struct seam_report *reports = first->reports.items;
	bool sound = true;

	vec_for_each(part, &job->parts) {
		if (part->needs_version_map ||
		    (part->work.start &&
		     (!part[-1].ends_on_frame || part[-1].end_id != part->start_id))) {
			job->keep_whole[part->work.fragment] = true;
			sound = false;
		}
	}
	vec_sort(&first->reports, compare_reports);
	for (size_t start = 0, end = 0; start < first->reports.count; start = end) {
		while (end < first->reports.count &&
		       reports[end].fragment == reports[start].fragment &&
		       reports[end].source == reports[start].source)
			end++;
		if (!seams_match(reports + start, end - start)) {
			job->keep_whole[reports[start].fragment] = true;
			sound = false;
		}
	}
	vec_for_each(part, &job->parts)
		first->work.failed_seams +=
			part->work.start && job->keep_whole[part->work.fragment];
	return sound;
}

/* Gathers every worker's results in the first. */
static struct sl_error *join_workers(struct job *job)
{
	struct tally_worker *first = job->workers;

	for (struct tally_worker *self = first; self < first + job->threads; self++) {
		struct sl_error *error = self->error;

		self->error = NULL;
		if (error)
			return error;
	}
	for (struct tally_worker *self = first + 1; self < first + job->threads; self++) {
		if (!rows_merge(&first->counter.rows, &self->counter.rows, job->last_rows) ||
		    !ledger_merge(&first->worker.ledger, &self->worker.ledger))
			return error_no_memory();
		vec_for_each(report, &self->reports) {
			if (!vec_push(&first->reports, *report))
				return error_no_memory();
		}
	}
	return NULL;
}

/* Sets @done_ret unless a seam did not match. */
static struct sl_error *attempt(struct job *job, struct tally *tally, bool *done_ret)
{
	struct sl_error *error;

	if (!plan(job))
		return error_no_memory();
	memset(job->workers, 0, job->threads * sizeof(*job->workers));
	job->next_part = job->done_bytes = 0;
	threads_run(job->threads, work, job);
	error = join_workers(job);
	*done_ret = error || check_seams(job);
	if (!error && *done_ret &&
	    !(rows_finish(&job->workers->counter.rows, tally) &&
	      ledger_merge(&tally->ledger, &job->workers->worker.ledger) &&
	      ledger_close(&tally->ledger, job->options->recording, job->options->space)))
		error = error_no_memory();
	for (struct tally_worker *self = job->workers; self < job->workers + job->threads; self++) {
		if (!error && *done_ret && !jumps_finish(&self->counter.jumps, tally))
			error = error_no_memory();
		self->work.passes += self == job->workers;
		if (!*done_ret)
			self->work.discarded_bytes =
				self->work.decoded_bytes - self->work.evidence_bytes;
		sl_error_destroy(self->error);
		vec_deinit(&self->reports);
		counter_deinit(&self->counter);
		worker_deinit(&self->worker);
		scout_destroy(self->scout);
		work_counts_add(job->options->work, &self->work);
	}
	return error;
}

static struct sl_error *copy_stored(const struct run_options *options, unsigned splits,
				    struct tally *ret)
{
	const struct tally *stored = options->stored;
	bool ok;

	if (splits & ~TALLY_JUMPS)
		return error_create(SL_ERROR_INPUT, "%s", options->recording->no_trace_message);
	ok = ledger_merge(&ret->ledger, &stored->ledger);
	vec_for_each(row, &stored->rows)
		ok = ok && vec_push(&ret->rows, *row);
	vec_for_each(jump, &stored->jumps)
		ok = ok && vec_push(&ret->jumps, *jump);
	return ok ? NULL : error_no_memory();
}

struct sl_error *run_tally(const struct run_options *options, unsigned splits, struct tally *ret)
{
	struct job job = { .options = options, .splits = splits, .last_rows = rows_append };
	unsigned threads = options->threads ? options->threads : threads_available();
	struct sl_error *error;

	*ret = (struct tally){ 0 };
	if (options->stored)
		return copy_stored(options, splits, ret);
	error = resolution_prepare(options);
	if (error)
		return error;
	vec_for_each(fragment, &options->recording->fragments)
		job.total_bytes += fragment->size_bytes;
	vec_for_each(source, &options->recording->sources) {
		if (source_counts_cycles(source))
			job.last_rows = rows_find;
	}
	job.threads =
		(unsigned)MIN(MIN(threads, THREADS_MAX), job.total_bytes / MIN_PART_BYTES + 1);
	job.keep_whole = calloc(options->recording->fragments.count + 1, sizeof(bool));
	job.workers = aligned_alloc(_Alignof(struct tally_worker),
				    job.threads * sizeof(struct tally_worker));
	if (job.keep_whole && job.workers) {
		for (bool done = false; !error && !done;)
			error = attempt(&job, ret, &done);
	} else {
		error = error_no_memory();
	}
	vec_deinit(&job.parts);
	free(job.keep_whole);
	free(job.workers);
	return vfs_check(options->recording->vfs, error);
}

void tally_deinit(struct tally *tally)
{
	vec_deinit(&tally->rows);
	vec_deinit(&tally->jumps);
	ledger_deinit(&tally->ledger);
}
