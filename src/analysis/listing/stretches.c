#include "analysis/listing/stretches.h"

#include "versions/resolution.h"

/* Both pieces decode some 20 KiB after a cut, and a byte of trace gives about 35 bytes of rows. */
#define MIN_PIECE_BYTES ((uint64_t)64 << 10)
#define MAX_PIECE_BYTES ((uint64_t)256 << 10)
#define PIECES_PER_THREAD 8

static size_t count_works(const struct run_options *run)
{
	return run->chosen ? run->chosen_count : run->recording->fragments.count;
}

/* Only the native decoder marks syncs. */
static bool can_cut(const struct run_options *run, struct work work)
{
	return run->decoder != DECODER_OPENCSD &&
	       run->recording->sources.items[work.source].protocol >= PROTOCOL_ETMV4 &&
	       !run->recording->fragments.items[work.fragment].changes_owner &&
	       !resolution_is_likely(run, work.fragment);
}

/* Its index among those that have been met; TRACKS_MAX if it is one too many. */
static size_t meet_source(struct stretches *stretches, uint32_t source)
{
	size_t at = 0;

	while (at < stretches->source_count && stretches->sources[at] != source)
		at++;
	if (at == TRACKS_MAX)
		stretches->suits = false;
	else if (at == stretches->source_count)
		stretches->sources[stretches->source_count++] = source;
	return at;
}

/* @open has each source's last stretch in the fragment, plus 1. False when memory runs out. */
static bool add_bytes(struct stretches *stretches, size_t *open, struct stretch first,
		      size_t offset, size_t size_bytes)
{
	size_t met = meet_source(stretches, first.work.source);
	struct stretch next = first;

	if (met == TRACKS_MAX)
		return true;
	if (!vec_reserve(&stretches->found, 1))
		return false;
	if (open[met]) {
		struct stretch *last = &stretches->found.items[open[met] - 1];

		if (last->size_bytes < stretches->piece_bytes || offset % FRAME_BYTES ||
		    first.work.end - offset < stretches->piece_bytes / 2 ||
		    !can_cut(stretches->run, first.work)) {
			last->size_bytes += size_bytes;
			return true;
		}
		next.work.start = offset;
		next.position = last->end_position = last->position + last->size_bytes;
		next.is_after_cut = true;
	}
	next.size_bytes = size_bytes;
	stretches->found.items[stretches->found.count++] = next;
	open[met] = stretches->found.count;
	return true;
}

static bool find_stretches(struct stretches *stretches, struct work work, uint64_t position)
{
	const struct fragment *fragment =
		&stretches->run->recording->fragments.items[work.fragment];
	struct stretch first = { .work = work, .position = position };
	struct demux *demux = &stretches->demux;
	size_t open[TRACKS_MAX] = { 0 };
	bool ok = work.source == SOURCE_ALL || add_bytes(stretches, open, first, work.start, 0);

	demux_start(demux, fragment, work.start);
	for (size_t offset = demux->offset; ok && demux_next(demux, work.end);
	     offset = demux->offset) {
		for (unsigned i = 0; ok && i < demux->chunk_count; i++) {
			const struct source_chunk *chunk = &demux->chunks[i];

			if (work.source != SOURCE_ALL && work.source != chunk->source)
				continue;
			first.work.source = chunk->source;
			ok = chunk->source == SOURCE_UNKNOWN ?
				     ledger_add_gap(
					     stretches->ledger,
					     &(struct ledger_gap){ .reason = chunk->reason,
								   .size_bytes = chunk->size_bytes,
								   .first_fragment = fragment }) :
				     add_bytes(stretches, open, first, offset, chunk->size_bytes);
		}
	}
	return ok;
}

static int compare_stretches(const void *left, const void *right)
{
	const struct work *a = &((const struct stretch *)left)->work;
	const struct work *b = &((const struct stretch *)right)->work;

	return a->source != b->source ? COMPARE(a->source, b->source) : COMPARE(a->start, b->start);
}

static struct sl_error *plan_next_work(struct stretches *stretches)
{
	const struct run_options *run = stretches->run;
	size_t index = stretches->next_work++;
	struct sl_error *error = run_check_cancelled(run->cancelled);

	if (error)
		return error;
	stretches->found.count = 0;
	if (!find_stretches(stretches, run_work_at(run, index),
			    run->chosen ? run->chosen_positions[index] : 0))
		return error_no_memory();
	vec_sort(&stretches->found, compare_stretches);
	vec_for_each(stretch, &stretches->found) {
		size_t track = stretches->merges ? meet_source(stretches, stretch->work.source) : 0;

		if (!vec_push(&stretches->queues[track].list, *stretch))
			return error_no_memory();
	}
	return NULL;
}

struct sl_error *stretches_init(struct stretches *stretches, const struct run_options *run,
				bool merges, unsigned threads, struct ledger *ledger)
{
	/* Otherwise fragments are looked at only as the listing comes to them. */
	bool needs_all = merges || run->recording->sources.count > TRACKS_MAX;
	struct sl_error *error = NULL;

	*stretches = (struct stretches){ .run = run, .merges = merges, .ledger = ledger };
	for (size_t i = 0; i < count_works(run); i++)
		stretches->total_bytes += run_work_at(run, i).end - run_work_at(run, i).start;
	stretches->piece_bytes =
		MIN(MAX(stretches->total_bytes / threads / PIECES_PER_THREAD, MIN_PIECE_BYTES),
		    MAX_PIECE_BYTES);
	stretches->suits = stretches->total_bytes >= 2 * MIN_PIECE_BYTES;
	if (stretches->suits &&
	    !demux_init(&stretches->demux, run->recording, !(run->fast_paths_off & FAST_VECTOR)))
		return error_no_memory();
	while (!error && needs_all && stretches->suits && stretches->next_work < count_works(run))
		error = plan_next_work(stretches);
	stretches->track_count = merges ? stretches->source_count : 1;
	return error;
}

void stretches_deinit(struct stretches *stretches)
{
	work_counts_add(stretches->run->work,
			&(struct work_counts){ .demuxed_bytes = stretches->demux.read_bytes });
	demux_deinit(&stretches->demux);
	for (size_t i = 0; i < TRACKS_MAX; i++)
		vec_deinit(&stretches->queues[i].list);
	vec_deinit(&stretches->found);
}

struct sl_error *stretches_peek(struct stretches *stretches, size_t track,
				const struct stretch **ret)
{
	struct stretch_queue *queue = &stretches->queues[track];
	struct sl_error *error = NULL;

	if (queue->next == queue->list.count)
		queue->next = queue->list.count = 0;
	while (!error && !queue->list.count && stretches->next_work < count_works(stretches->run))
		error = plan_next_work(stretches);
	*ret = !error && queue->list.count ? &queue->list.items[queue->next] : NULL;
	return error;
}
