#include "analysis/listing/scheduler.h"

#include "analysis/listing/row_merge.h"
#include "base/threads.h"

#define SLOTS_PER_THREAD (SL_LISTING_SLOTS / SL_LISTING_THREADS)
#define CACHE_LINE_BYTES 64

struct part {
	/* NULL once it is being formatted. */
	struct chunk *chunk;
	uint64_t first_row;
	unsigned slot;
	bool is_formatted;
};

struct lane {
	struct formatting formatting;
	unsigned index;
	/* The one that it is decoding, or NULL. */
	struct row_piece *piece;
} __attribute__((aligned(CACHE_LINE_BYTES)));

struct scheduler {
	struct schedule *schedule;
	struct lane lanes[SL_LISTING_THREADS];
	/* These two belong to the thread that has set @is_merging. */
	struct row_merge merge;
	VEC(bool) ended_inputs;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	/* A ring, and how many have been merged, taken for formatting, and written. */
	struct part parts[SL_LISTING_SLOTS];
	uint64_t merged, taken, written, rows;
	bool busy_slots[SL_LISTING_SLOTS];
	bool is_merging, is_writing, has_merged_all, halted;
	struct sl_error *error;
};

/* Functions have the lock unless they say otherwise, and let go of it while they do some work. */

static void halt(struct scheduler *scheduler, struct sl_error *error)
{
	if (scheduler->error)
		sl_error_destroy(error);
	else
		scheduler->error = error;
	scheduler->halted = true;
}

static void begin_work(struct scheduler *scheduler)
{
	pthread_mutex_unlock(&scheduler->lock);
}

/* Returns true, for work that has been done. */
static bool end_work(struct scheduler *scheduler, struct sl_error *error)
{
	pthread_mutex_lock(&scheduler->lock);
	if (error)
		halt(scheduler, error);
	return true;
}

static struct part *part_at(struct scheduler *scheduler, uint64_t number)
{
	return &scheduler->parts[number % SL_LISTING_SLOTS];
}

static bool write_part(struct scheduler *scheduler, const struct lane *lane)
{
	const struct sl_listing_options *options = scheduler->schedule->options;
	const struct part *part = part_at(scheduler, scheduler->written);
	bool goes_on;

	if (scheduler->is_writing || scheduler->written == scheduler->taken ||
	    !part->is_formatted || (lane->index && !scheduler->written))
		return false;
	scheduler->is_writing = true;
	begin_work(scheduler);
	goes_on = options->write(options->context, part->slot);
	end_work(scheduler, NULL);
	scheduler->is_writing = scheduler->busy_slots[part->slot] = false;
	scheduler->written++;
	if (!goes_on) {
		scheduler->schedule->stopped = true;
		halt(scheduler, NULL);
	}
	return true;
}

/* A thread has slots of its own, and the first of them is the most likely to be in its cache. */
static bool find_slot(const struct scheduler *scheduler, const struct lane *lane, unsigned *ret)
{
	for (unsigned i = 0; i < SLOTS_PER_THREAD; i++) {
		*ret = lane->index * SLOTS_PER_THREAD + i;
		if (!scheduler->busy_slots[*ret])
			return true;
	}
	return false;
}

/* Without the lock. */
static struct sl_error *call_format(const struct sl_listing_options *options,
				    struct formatting *formatting)
{
	const struct row_mirror *mirror = &formatting->mirror;

	if (!row_mirror_update(&formatting->mirror))
		return error_no_memory();
	formatting->part.context_count = (uint32_t)mirror->contexts.count;
	formatting->part.origin_count = (uint32_t)mirror->origins.count;
	formatting->part.target_count = (uint32_t)mirror->locations.count + 1;
	return options->format(options->context, &formatting->part);
}

static bool format_part(struct scheduler *scheduler, struct lane *lane)
{
	const struct schedule *schedule = scheduler->schedule;
	struct part *part = part_at(scheduler, scheduler->taken);
	struct formatting *formatting = &lane->formatting;
	struct sl_error *error;
	struct chunk *chunk;

	if (scheduler->taken == scheduler->merged || !find_slot(scheduler, lane, &part->slot))
		return false;
	scheduler->taken++;
	scheduler->busy_slots[part->slot] = true;
	chunk = part->chunk;
	part->chunk = NULL;
	formatting->part = (struct sl_listing_part){ .rows = chunk->rows,
						     .row_count = chunk->count,
						     .first_row = part->first_row,
						     .thread = lane->index,
						     .slot = part->slot };
	begin_work(scheduler);
	error = call_format(schedule->options, formatting);
	chunk_give_back(schedule->setup->pool, chunk);
	end_work(scheduler, error);
	part->is_formatted = true;
	return true;
}

/* Without the lock. */
static struct sl_error *feed_from_input(struct scheduler *scheduler)
{
	const struct schedule *schedule = scheduler->schedule;
	bool *ended = &scheduler->ended_inputs.items[scheduler->merge.wanted];
	struct sl_error *error = NULL;
	struct chunk *chunk = NULL;

	if (!*ended) {
		chunk = chunk_take(schedule->setup->pool);
		error = chunk ? schedule->fill(schedule->context, scheduler->merge.wanted, chunk,
					       ended) :
				error_no_memory();
	}
	if (error)
		chunk_give_back(schedule->setup->pool, chunk);
	return error || row_merge_feed(&scheduler->merge, chunk) ? error : error_no_memory();
}

/* False if the merge is left waiting. */
static bool feed_from_pieces(struct scheduler *scheduler)
{
	struct row_merge *merge = &scheduler->merge;

	while (merge->is_waiting && !scheduler->halted) {
		struct chunk *chunk;
		bool ended;
		struct sl_error *error = row_pieces_next_chunk(scheduler->schedule->pieces,
							       merge->wanted, &chunk, &ended);

		if (!error && !chunk && !ended)
			return false;
		if (error || !row_merge_feed(merge, chunk))
			halt(scheduler, error ? error : error_no_memory());
	}
	return true;
}

static bool merge_part(struct scheduler *scheduler)
{
	const struct schedule *schedule = scheduler->schedule;
	unsigned most = schedule->threads == 1 ? 1 : schedule->threads * SLOTS_PER_THREAD;
	struct sl_error *error = NULL;
	struct chunk *chunk = NULL;

	if (scheduler->is_merging || scheduler->has_merged_all ||
	    scheduler->merged - scheduler->written >= most ||
	    (schedule->pieces && !feed_from_pieces(scheduler)))
		return false;
	if (scheduler->halted)
		return true;
	scheduler->is_merging = true;
	begin_work(scheduler);
	if (scheduler->merge.is_waiting)
		error = feed_from_input(scheduler);
	if (!error && !row_merge_next(&scheduler->merge, &chunk))
		error = error_no_memory();
	end_work(scheduler, error);
	scheduler->is_merging = false;
	scheduler->has_merged_all = !chunk && !scheduler->merge.is_waiting;
	if (chunk) {
		*part_at(scheduler, scheduler->merged++) =
			(struct part){ .chunk = chunk, .first_row = scheduler->rows };
		scheduler->rows += chunk->count;
	}
	return true;
}

static bool decode_chunk(struct scheduler *scheduler, struct lane *lane)
{
	const struct run_options *run = &scheduler->schedule->setup->run;
	struct row_pieces *pieces = scheduler->schedule->pieces;
	struct sl_error *error =
		lane->piece ? NULL : row_pieces_hold(pieces, lane->index, &lane->piece);
	uint64_t done_bytes, total_bytes;

	if (error)
		halt(scheduler, error);
	if (!lane->piece)
		return error;
	row_pieces_progress(pieces, &done_bytes, &total_bytes);
	begin_work(scheduler);
	if (!lane->index && run->progress)
		run->progress(run->progress_context, done_bytes, total_bytes);
	end_work(scheduler, row_piece_decode(lane->piece));
	if (!scheduler->halted && !row_pieces_deliver(pieces, lane->piece))
		lane->piece = NULL;
	return true;
}

static bool do_some_work(struct scheduler *scheduler, struct lane *lane)
{
	unsigned slot;

	/* The one reader is what the others wait for, so its thread does little else. */
	if (!scheduler->schedule->pieces)
		return (!lane->index && merge_part(scheduler)) || write_part(scheduler, lane) ||
		       format_part(scheduler, lane);
	return write_part(scheduler, lane) || format_part(scheduler, lane) ||
	       (find_slot(scheduler, lane, &slot) && merge_part(scheduler)) ||
	       decode_chunk(scheduler, lane);
}

static void run_lane(void *context, unsigned index)
{
	struct scheduler *scheduler = context;
	struct lane *lane = &scheduler->lanes[index];

	pthread_mutex_lock(&scheduler->lock);
	while (!scheduler->halted &&
	       !(scheduler->has_merged_all && scheduler->written == scheduler->merged)) {
		if (do_some_work(scheduler, lane))
			pthread_cond_broadcast(&scheduler->changed);
		else
			pthread_cond_wait(&scheduler->changed, &scheduler->lock);
	}
	if (lane->piece)
		row_pieces_let_go(scheduler->schedule->pieces, lane->piece);
	pthread_cond_broadcast(&scheduler->changed);
	pthread_mutex_unlock(&scheduler->lock);
}

struct sl_error *schedule_run(struct schedule *schedule)
{
	const struct row_setup *setup = schedule->setup;
	size_t inputs =
		schedule->pieces ? row_pieces_track_count(schedule->pieces) : schedule->input_count;
	struct scheduler scheduler = { .schedule = schedule,
				       .merge.pool = setup->pool,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER };

	for (unsigned i = 0; i < schedule->threads; i++)
		scheduler.lanes[i] =
			(struct lane){ .formatting = { .mirror.table = setup->table,
						       .code_reader = schedule->code_reader },
				       .index = i };
	if (row_merge_init(&scheduler.merge, inputs) && vec_extend(&scheduler.ended_inputs, inputs))
		threads_run(schedule->threads, run_lane, &scheduler);
	else
		scheduler.error = error_no_memory();
	for (unsigned i = 0; i < schedule->threads; i++) {
		row_mirror_deinit(&scheduler.lanes[i].formatting.mirror);
		row_code_deinit(&scheduler.lanes[i].formatting.code);
	}
	row_merge_deinit(&scheduler.merge);
	vec_deinit(&scheduler.ended_inputs);
	pthread_cond_destroy(&scheduler.changed);
	pthread_mutex_destroy(&scheduler.lock);
	return scheduler.error;
}
