#include "engine/driver.h"

#include <pthread.h>

#include "base/threads.h"
#include "decode/shared_blocks.h"
#include "engine/narrowing.h"
#include "engine/trim.h"
#include "versions/resolution.h"

/* Parts small enough to keep the threads evenly busy, and large beside the overlap at a seam. */
#define PARTS_PER_THREAD 32
#define MIN_PART_BYTES ((size_t)256 << 10)
#define MAX_PART_BYTES ((size_t)4 << 20)
/* Sums are kept apart for each fragment that is cut, so small ones are cut into larger parts. */
#define SUMMED_PART_FACTOR 4
/* How many parts for each thread may be under way or waiting to be joined. */
#define PARTS_AHEAD 4
#define SMALL_PARTS_PER_PART 32
#define CACHE_LINE_BYTES 64

struct task {
	struct part part;
	/* The stretch that it was cut from, and the index of the first task after that. */
	struct work stretch;
	size_t stretch_end;
	/* The size of all earlier tasks. */
	uint64_t bytes_before;

	/* Under the lock: an output that waits to be joined, and whether it is the last. */
	void *output;
	bool is_done;
	/* An earlier seam has failed. */
	atomic_bool is_void;

	uint8_t start_id, end_id;
	bool ends_on_frame, needs_version_map;
	VEC(struct seam_report) reports;
	struct ledger on_tape, off_tape;
	uint64_t decoded_bytes;
};

struct lane {
	struct run_options options;
	struct scout *scout;
	struct worker worker;
	struct work_counts work;
	void *state;
} __attribute__((aligned(CACHE_LINE_BYTES)));

struct driver {
	const struct run_options *options;
	struct drive *drive;
	const struct consumer *consumer;
	unsigned threads;
	uint64_t total_bytes;
	size_t part_bytes;
	VEC(struct task) tasks;
	/* One for each thread, the caller's first; then the caller's spare, for failed seams. */
	struct lane *lanes;
	/* NULL for one thread. */
	struct shared_blocks *shared;
	atomic_uint_fast64_t done_bytes;
	atomic_bool halted;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t next_task, next_join;
	struct sl_error *error;

	/* The caller's: by source, how far the stretch at hand is joined; and what that has cost.
	 */
	struct seam_chain *chains;
	struct ledger off_tape;
	uint64_t joined_bytes;
};

static struct lane *spare_lane(const struct driver *driver)
{
	return &driver->lanes[driver->threads];
}

static bool can_cut(const struct driver *driver, struct work stretch)
{
	const struct consumer *consumer = driver->consumer;

	/* Only we mark sync points. */
	if (driver->threads == 1 || !consumer->cuts_fragments ||
	    driver->options->decoder == DECODER_OPENCSD)
		return false;
	vec_for_each(source, &driver->options->recording->sources) {
		if (source->protocol < PROTOCOL_ETMV4)
			return false;
	}
	/* The positions of version maps and owner changes count from the fragment's start. */
	return !driver->options->recording->fragments.items[stretch.fragment].changes_owner &&
	       !resolution_is_likely(driver->options, stretch.fragment);
}

/* @left_bytes is the work from this stretch on. */
static bool plan_stretch(struct driver *driver, struct work stretch, size_t part_bytes,
			 uint64_t left_bytes)
{
	size_t size_bytes = stretch.end - stretch.start, first = driver->tasks.count;
	bool sums = driver->consumer->void_fragment, cut;

	if (sums && size_bytes < driver->total_bytes / driver->threads / 2)
		part_bytes *= SUMMED_PART_FACTOR;
	/* The other threads have enough to do meanwhile. */
	cut = !(sums && size_bytes < left_bytes / driver->threads) &&
	      size_bytes >= 2 * part_bytes && can_cut(driver, stretch);
	for (struct work work = stretch; work.start < stretch.end; work.start = work.end) {
		work.end = cut && stretch.end - work.start >= 2 * part_bytes ?
				   work.start + part_bytes :
				   stretch.end;
		if (!vec_push(&driver->tasks,
			      (struct task){ .part = { work, cut, driver->chains },
					     .stretch = stretch,
					     .bytes_before = driver->total_bytes - left_bytes +
							     work.start - stretch.start }))
			return false;
	}
	for (size_t i = first; i < driver->tasks.count; i++)
		driver->tasks.items[i].stretch_end = driver->tasks.count;
	return true;
}

static struct work stretch_at(const struct driver *driver, size_t index)
{
	if (driver->drive->chosen)
		return driver->drive->chosen[index];
	return (struct work){ (uint32_t)index, SOURCE_ALL, 0,
			      driver->options->recording->fragments.items[index].size_bytes };
}

static bool plan(struct driver *driver)
{
	const struct run_options *options = driver->options;
	size_t count = driver->drive->chosen ? driver->drive->chosen_count :
					       options->recording->fragments.count;
	size_t most = driver->consumer->part_bytes ? driver->consumer->part_bytes : MAX_PART_BYTES;
	size_t least = MIN(most, MIN_PART_BYTES), part_bytes;
	unsigned threads = options->threads ? options->threads : threads_available();
	uint64_t left_bytes;

	for (size_t i = 0; i < count; i++)
		driver->total_bytes += stretch_at(driver, i).end - stretch_at(driver, i).start;
	driver->threads = (unsigned)MIN(MIN(threads, THREADS_MAX), driver->total_bytes / least + 1);
	part_bytes = driver->total_bytes / driver->threads / PARTS_PER_THREAD;
	part_bytes = MIN(MAX(part_bytes, least), most) & ~(size_t)(FRAME_BYTES - 1);
	driver->part_bytes = part_bytes;
	left_bytes = driver->total_bytes;
	for (size_t i = 0; i < count; i++) {
		if (!plan_stretch(driver, stretch_at(driver, i), part_bytes, left_bytes))
			return false;
		left_bytes -= stretch_at(driver, i).end - stretch_at(driver, i).start;
	}
	return true;
}

/* Takes @error, which is NULL for a mere stop. */
static void halt(struct driver *driver, struct sl_error *error)
{
	pthread_mutex_lock(&driver->lock);
	if (driver->error)
		sl_error_destroy(error);
	else
		driver->error = error;
	driver->halted = true;
	pthread_cond_broadcast(&driver->changed);
	pthread_mutex_unlock(&driver->lock);
}

static void destroy_output(const struct driver *driver, void *output)
{
	if (output && driver->consumer->destroy_output)
		driver->consumer->destroy_output(driver->drive->context, output);
}

static void task_deinit(const struct driver *driver, struct task *task)
{
	destroy_output(driver, task->output);
	task->output = NULL;
	vec_deinit(&task->reports);
	ledger_deinit(&task->on_tape);
	ledger_deinit(&task->off_tape);
	task->on_tape = task->off_tape = (struct ledger){ 0 };
}

static void join_output(struct driver *driver, const struct task *task, void *output)
{
	struct sl_error *error = NULL;
	bool stop = false;

	if (output && driver->consumer->join && !driver->halted)
		error = driver->consumer->join(driver->drive->context, &task->part, output, &stop);
	destroy_output(driver, output);
	if (error || stop)
		halt(driver, error);
}

static bool count_tape(struct ledger *ledger, const struct tape *tape)
{
	uint64_t instructions = 0, branches = 0;

	vec_for_each(step, &tape->steps) {
		instructions += tape->graph->path_instructions.items[step->path];
		branches += tape->graph->paths.items[step->path].edge_count;
	}
	ledger->instructions += instructions;
	ledger->branches += branches;
	vec_for_each(mark, &tape->marks) {
		if (!ledger_add_mark(ledger, tape->fragment, mark))
			return false;
	}
	return true;
}

static struct sl_error *run_chunk(struct driver *driver, struct lane *lane, struct task *task)
{
	const struct consumer *consumer = driver->consumer;
	struct worker *worker = &lane->worker;
	bool resolves = !task->part.is_tentative && !task->part.work.start;
	struct sl_error *error = NULL;

	if (worker_cache_is_full(worker)) {
		if (consumer->forget_graph)
			error = consumer->forget_graph(driver->drive->context, lane->state);
		if (!error)
			error = worker_empty_cache(worker);
	}
	if (!error)
		error = resolves ? resolution_advance(worker, &lane->options, &lane->scout) :
				   worker_advance(worker);
	if (error)
		return error;
	block_cache_catch_up(&worker->cache);
	if (task->part.is_tentative && !task->stretch.start && !lane->options.version_map &&
	    resolution_is_due(worker))
		task->needs_version_map = true;
	vec_for_each(decoder, &worker->open) {
		const struct tape *tape = tape_to_read(worker, *decoder);

		if (!tape)
			return error_no_memory();
		if (!tape->steps.count && !tape->marks.count)
			continue;
		if (consumer->wants_ledger && !count_tape(&task->on_tape, tape))
			return error_no_memory();
		error = consumer->tape(driver->drive->context, lane->state, tape);
		if (error)
			return error;
	}
	return NULL;
}

static struct sl_error *begin_task(struct driver *driver, struct lane *lane, struct task *task)
{
	const struct version_map *map =
		resolution_version_map(driver->options, task->part.work.fragment);

	if (!lane->worker.options) {
		struct sl_error *error;

		lane->options = *driver->options;
		lane->options.work = &lane->work;
		error = worker_init(&lane->worker, &lane->options, driver->threads);
		if (error)
			return error;
		block_cache_share(&lane->worker.cache, driver->shared);
		lane->worker.economies = driver->consumer->economies;
		if (driver->options->narrowing)
			lane->worker.economies &= ~(unsigned)TAPE_FOR_COUNTING;
	}
	/* Another thread may have made one since the fragment was cut. */
	if ((task->part.is_tentative || task->part.work.start) && map && map->entries.count)
		map = NULL;
	lane->options.version_map = map;
	lane->worker.resume_after = lane == spare_lane(driver) ? driver->chains : NULL;
	worker_begin(&lane->worker, task->part.work);
	return driver->consumer->begin_part ?
		       driver->consumer->begin_part(driver->drive->context, lane->state,
						    &task->part) :
		       NULL;
}

static struct sl_error *end_task(struct driver *driver, struct lane *lane, struct task *task,
				 void **output_ret)
{
	const struct consumer *consumer = driver->consumer;
	struct worker *worker = &lane->worker;

	task->start_id = worker->start_id;
	task->end_id = worker->end_id;
	task->ends_on_frame = worker->ends_on_frame;
	task->decoded_bytes = worker->demux.offset - task->part.work.start;
	task->off_tape = worker->ledger;
	worker->ledger = (struct ledger){ 0 };
	lane->work.parts++;
	lane->work.decoded_bytes += task->decoded_bytes;
	vec_for_each(decoder, &worker->open) {
		const struct gate *gate = &(*decoder)->gate;
		bool ends = driver->options->narrowing ||
			    ((!gate->entry.exists || gate->entry.reached) && !gate->exit.reached);
		struct sl_error *error =
			consumer->end_source ?
				consumer->end_source(driver->drive->context, lane->state,
						     (*decoder)->walker.tape.source, ends) :
				NULL;

		if (error)
			return error;
		if (task->part.is_tentative &&
		    !vec_push(&task->reports,
			      (struct seam_report){ (*decoder)->source, gate->entry, gate->exit }))
			return error_no_memory();
	}
	return consumer->end_part ?
		       consumer->end_part(driver->drive->context, lane->state, output_ret) :
		       NULL;
}

static bool join_next(struct driver *driver);

/* With the lock held. The caller's thread joins what it can, rather than wait. */
static void wait_for_change(struct driver *driver, const struct lane *lane)
{
	if (lane != driver->lanes || !join_next(driver))
		pthread_cond_wait(&driver->changed, &driver->lock);
}

static void hand_over(struct driver *driver, struct lane *lane, struct task *task, void *output,
		      bool is_last)
{
	pthread_mutex_lock(&driver->lock);
	while (task->output && !driver->halted)
		wait_for_change(driver, lane);
	destroy_output(driver, task->output);
	task->output = output;
	task->is_done = is_last;
	pthread_cond_broadcast(&driver->changed);
	pthread_mutex_unlock(&driver->lock);
}

/* Decodes a chunk. Returns any output so far that is due to be joined. */
static void *advance(struct driver *driver, struct lane *lane, struct task *task)
{
	const struct consumer *consumer = driver->consumer;
	const struct work *work = &task->part.work;
	struct sl_error *error = run_chunk(driver, lane, task);
	/* What is no larger than a part keeps its output, so that its lane need not wait. */
	bool keeps = task->part.is_tentative || (driver->threads > 1 && consumer->cuts_fragments &&
						 work->end - work->start < 2 * driver->part_bytes);

	if (error || (driver->drive->cancel && *driver->drive->cancel))
		halt(driver, error);
	return consumer->take_output && !keeps && !error ?
		       consumer->take_output(driver->drive->context, lane->state) :
		       NULL;
}

static bool has_more(const struct driver *driver, const struct lane *lane)
{
	return !driver->halted && !lane->worker.finished;
}

static void start(struct driver *driver, struct lane *lane, struct task *task)
{
	struct sl_error *error = begin_task(driver, lane, task);

	if (error)
		halt(driver, error);
}

/* Returns the last output. */
static void *finish(struct driver *driver, struct lane *lane, struct task *task)
{
	void *output = NULL;
	struct sl_error *error = driver->halted ? NULL : end_task(driver, lane, task, &output);

	if (error)
		halt(driver, error);
	return output;
}

/* What the caller's thread does between its chunks. */
static void attend(struct driver *driver, const struct work *work)
{
	const struct run_options *options = driver->options;

	if (options->progress)
		options->progress(options->progress_context,
				  driver->done_bytes +
					  MIN(driver->lanes->worker.demux.offset, work->end) -
					  work->start,
				  driver->total_bytes);
	pthread_mutex_lock(&driver->lock);
	while (join_next(driver))
		;
	pthread_mutex_unlock(&driver->lock);
}

static void run_task(struct driver *driver, struct lane *lane, struct task *task)
{
	start(driver, lane, task);
	while (has_more(driver, lane)) {
		void *output = advance(driver, lane, task);

		if (output)
			hand_over(driver, lane, task, output, false);
		if (lane == driver->lanes)
			attend(driver, &task->part.work);
	}
	hand_over(driver, lane, task, finish(driver, lane, task), true);
}

/* Whether a tentative task carries on where the joined ones end. If so, the chains take it in. */
static bool extend_chains(struct driver *driver, const struct task *task)
{
	bool is_first = task->part.work.start == task->stretch.start;

	if (task->needs_version_map ||
	    (!is_first && (!task[-1].ends_on_frame || task[-1].end_id != task->start_id)))
		return false;
	vec_for_each(report, &task->reports) {
		if (!is_first && !seam_chain_fits(&driver->chains[report->source], report))
			return false;
	}
	vec_for_each(report, &task->reports)
		seam_chain_extend(&driver->chains[report->source], report);
	return true;
}

/* Whether a source has stopped at a seam that no part took up. */
static bool has_loose_end(const struct driver *driver, const struct task *last)
{
	const struct recording *recording = driver->options->recording;

	if (last->stretch.end < recording->fragments.items[last->stretch.fragment].size_bytes)
		return false;
	for (size_t i = 0; i < recording->sources.count; i++) {
		if (driver->chains[i].exit.reached)
			return true;
	}
	return false;
}

static void clear_chains(struct driver *driver)
{
	memset(driver->chains, 0,
	       driver->options->recording->sources.count * sizeof(*driver->chains));
}

static void join_ledgers(struct driver *driver, const struct task *task)
{
	if (!ledger_merge(&driver->drive->ledger, &task->on_tape) ||
	    !ledger_merge(&driver->off_tape, &task->off_tape))
		halt(driver, error_no_memory());
}

static void clear_off_tape(struct driver *driver)
{
	ledger_deinit(&driver->off_tape);
	driver->off_tape = (struct ledger){ 0 };
}

/* Decodes the stretch of @failed in one piece, and passes on what has not been joined. */
static void redo_stretch(struct driver *driver, struct task *failed)
{
	struct task whole = { .part.work = failed->stretch, .stretch = failed->stretch };
	struct work_counts *work = &driver->lanes->work;
	struct lane *spare = spare_lane(driver);

	for (struct task *task = failed; task < driver->tasks.items + failed->stretch_end; task++)
		task->is_void = true;
	work->failed_seams++;
	work->discarded_bytes += driver->joined_bytes;
	clear_off_tape(driver);
	if (driver->consumer->void_fragment) {
		driver->consumer->void_fragment(driver->drive->context, failed->stretch.fragment);
		clear_chains(driver);
	}
	start(driver, spare, &whole);
	while (has_more(driver, spare))
		join_output(driver, &whole, advance(driver, spare, &whole));
	join_output(driver, &whole, finish(driver, spare, &whole));
	join_ledgers(driver, &whole);
	task_deinit(driver, &whole);
}

static void join_task(struct driver *driver, struct task *task, void *output)
{
	bool is_last = task + 1 == driver->tasks.items + task->stretch_end;
	bool is_tentative = task->part.is_tentative;

	driver->lanes->work.seams += task->part.work.start != task->stretch.start;
	if (is_tentative && !task->is_void && !extend_chains(driver, task))
		redo_stretch(driver, task);
	if (task->is_void) {
		driver->lanes->work.discarded_bytes += task->decoded_bytes;
		destroy_output(driver, output);
	} else {
		join_output(driver, task, output);
		join_ledgers(driver, task);
		driver->joined_bytes += task->decoded_bytes;
		if (is_tentative && is_last && has_loose_end(driver, task))
			redo_stretch(driver, task);
	}
	task_deinit(driver, task);
	if (!is_last)
		return;
	if (!ledger_merge(&driver->drive->ledger, &driver->off_tape))
		halt(driver, error_no_memory());
	clear_off_tape(driver);
	driver->joined_bytes = 0;
	if (is_tentative)
		clear_chains(driver);
}

/* On the caller's thread, with the lock held, which it lets go meanwhile. False if none is ready.
 */
static bool join_next(struct driver *driver)
{
	struct task *task;
	void *output;
	bool is_done;

	if (driver->halted || driver->next_join == driver->tasks.count)
		return false;
	task = &driver->tasks.items[driver->next_join];
	output = task->output;
	is_done = task->is_done;
	if (!output && !is_done)
		return false;
	task->output = NULL;
	pthread_mutex_unlock(&driver->lock);
	if (is_done)
		join_task(driver, task, output);
	else
		join_output(driver, task, output);
	pthread_mutex_lock(&driver->lock);
	driver->next_join += is_done;
	pthread_cond_broadcast(&driver->changed);
	return true;
}

/* Small fragments count by their size, so that a large one before them stops no thread. */
static bool is_far_ahead(const struct driver *driver)
{
	const struct task *tasks = driver->tasks.items;
	size_t ahead = driver->next_task - driver->next_join;
	size_t most = (size_t)PARTS_AHEAD * driver->threads;

	return driver->consumer->join && ahead >= most &&
	       (ahead >= most * SMALL_PARTS_PER_PART ||
		tasks[driver->next_task].bytes_before - tasks[driver->next_join].bytes_before >=
			most * driver->part_bytes);
}

/* NULL when there are no more. */
static struct task *take_task(struct driver *driver, const struct lane *lane)
{
	struct task *task = NULL;

	pthread_mutex_lock(&driver->lock);
	while (!task && !driver->halted && driver->next_task < driver->tasks.count) {
		if (is_far_ahead(driver)) {
			wait_for_change(driver, lane);
			continue;
		}
		task = &driver->tasks.items[driver->next_task++];
		if (task->is_void) {
			task->is_done = true;
			task = NULL;
			pthread_cond_broadcast(&driver->changed);
		}
	}
	pthread_mutex_unlock(&driver->lock);
	return task;
}

static void end_lane(struct driver *driver, struct lane *lane)
{
	struct sl_error *error =
		driver->consumer->end_lane && lane->worker.options && !driver->halted ?
			driver->consumer->end_lane(driver->drive->context, lane->state) :
			NULL;

	if (error)
		halt(driver, error);
}

static void run_lane(void *context, unsigned index)
{
	struct driver *driver = context;
	struct lane *lane = &driver->lanes[index];

	for (struct task *task; (task = take_task(driver, lane));) {
		run_task(driver, lane, task);
		driver->done_bytes += task->part.work.end - task->part.work.start;
	}
	end_lane(driver, lane);
	if (index)
		return;
	pthread_mutex_lock(&driver->lock);
	while (!driver->halted && driver->next_join < driver->tasks.count)
		wait_for_change(driver, lane);
	pthread_mutex_unlock(&driver->lock);
	end_lane(driver, spare_lane(driver));
}

static bool make_lanes(struct driver *driver)
{
	size_t lanes_bytes = (driver->threads + 1) * sizeof(struct lane);
	size_t state_bytes =
		(driver->consumer->lane_bytes / CACHE_LINE_BYTES + 1) * CACHE_LINE_BYTES;
	size_t size_bytes = lanes_bytes + (driver->threads + 1) * state_bytes;

	driver->lanes = aligned_alloc(CACHE_LINE_BYTES, size_bytes);
	if (!driver->lanes)
		return false;
	memset(driver->lanes, 0, size_bytes);
	for (unsigned i = 0; i <= driver->threads; i++)
		driver->lanes[i].state = (char *)driver->lanes + lanes_bytes + i * state_bytes;
	return true;
}

static void close_lanes(struct driver *driver)
{
	const struct consumer *consumer = driver->consumer;

	driver->lanes->work.passes++;
	for (struct lane *lane = driver->lanes; lane <= spare_lane(driver); lane++) {
		if (consumer->join_lane && !driver->error)
			driver->error = consumer->join_lane(driver->drive->context, lane->state);
	}
	if (consumer->finish && !driver->error)
		driver->error = consumer->finish(driver->drive->context);
	for (struct lane *lane = driver->lanes; lane <= spare_lane(driver); lane++) {
		if (consumer->deinit_lane)
			consumer->deinit_lane(driver->drive->context, lane->state);
		worker_deinit(&lane->worker);
		scout_destroy(lane->scout);
		work_counts_add(driver->options->work, &lane->work);
	}
}

struct sl_error *driver_run(const struct run_options *options, struct drive *drive)
{
	const struct run_options narrowed = narrowed_options(options);
	struct driver driver = { .options = &narrowed,
				 .drive = drive,
				 .consumer = drive->consumer,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };

	if (options->stored)
		return error_create(SL_ERROR_INPUT, "%s", options->recording->no_trace_message);
	if (options->narrowing) {
		drive->chosen = narrowed.chosen;
		drive->chosen_count = narrowed.chosen_count;
	}
	driver.error = resolution_prepare(options);
	if (driver.error)
		return driver.error;
	driver.chains = calloc(options->recording->sources.count + 1, sizeof(*driver.chains));
	if (driver.chains && plan(&driver) && make_lanes(&driver)) {
		driver.shared = driver.threads > 1 ? shared_blocks_create() : NULL;
		threads_run(driver.threads, run_lane, &driver);
		close_lanes(&driver);
		shared_blocks_destroy(driver.shared);
	} else {
		driver.error = error_no_memory();
	}
	drive->stopped = driver.halted;
	vec_for_each(task, &driver.tasks)
		task_deinit(&driver, task);
	vec_deinit(&driver.tasks);
	ledger_deinit(&driver.off_tape);
	free(driver.chains);
	free(driver.lanes);
	pthread_cond_destroy(&driver.changed);
	pthread_mutex_destroy(&driver.lock);
	return vfs_check(options->recording->vfs, driver.error);
}
