#include "analysis/listing/pieces.h"

#include "analysis/listing/stretches.h"
#include "versions/resolution.h"

/* A piece with so many chunks waiting is set aside: 16 MiB, which few pieces come to. */
#define WAITING_CHUNKS_MAX 384
#define CACHE_BYTES ((size_t)48 << 20)

struct decoder_slot {
	struct row_reader *reader;
	/* The last to have it. */
	unsigned thread;
	bool is_busy;
};

struct row_piece {
	struct row_piece *next;
	/* Its first stretch, and all of them. Only a piece of one has handovers. */
	struct stretch stretch;
	VEC(struct work) works;
	VEC(uint64_t) positions;
	uint64_t size_bytes;
	struct handover entry, exit;
	bool is_tentative, is_held, is_done, is_void;
	/* NULL before it is begun, and when it is done. */
	struct row_reader *reader;
	struct chunk *first_chunk, *last_chunk;
	size_t chunk_count;
	struct row_counts counts;

	/* The holder's, from row_piece_decode(). */
	struct chunk *decoded;
	bool has_ended;
};

struct track {
	/* Those that have been begun and not taken. */
	struct row_piece *first, *last;
	unsigned piece_count;
	/* Of the last piece that was taken. */
	struct stretch taken;
	struct handover exit;
};

struct row_pieces {
	struct row_setup setup;
	unsigned threads;
	struct stretches stretches;
	struct track tracks[TRACKS_MAX];
	/* The one that was last asked for. */
	size_t wanted;
	size_t waiting_chunks;
	VEC(struct decoder_slot) decoders;
	struct row_counts counts;
	uint64_t done_bytes;
	struct work_counts work;
};

struct sl_error *row_pieces_create(const struct row_setup *setup, unsigned threads,
				   struct row_pieces **ret)
{
	struct sl_error *error = resolution_prepare(&setup->run);
	struct row_pieces *pieces;

	*ret = NULL;
	/* A selection and a narrowing count instructions from places of their own. */
	if (error || threads == 1 || setup->events.selection || setup->run.narrowing)
		return error;
	pieces = calloc(1, sizeof(*pieces));
	if (!pieces)
		return error_no_memory();
	pieces->setup = *setup;
	if (!setup->run.cache_bytes)
		pieces->setup.run.cache_bytes = CACHE_BYTES;
	pieces->threads = threads;
	error = stretches_init(&pieces->stretches, &pieces->setup.run, setup->merges, threads,
			       &pieces->counts.all);
	if (error || !pieces->stretches.suits)
		row_pieces_destroy(pieces);
	else
		*ret = pieces;
	return error;
}

static void release_reader(struct row_pieces *pieces, struct row_piece *piece)
{
	vec_for_each(decoder, &pieces->decoders)
		decoder->is_busy &= decoder->reader != piece->reader;
	piece->reader = NULL;
}

/* NULL if there is none. */
static struct chunk *pop_chunk(struct row_pieces *pieces, struct row_piece *piece)
{
	struct chunk *chunk = piece->first_chunk;

	if (chunk) {
		piece->first_chunk = chunk->next;
		piece->chunk_count--;
		pieces->waiting_chunks--;
	}
	return chunk;
}

static void destroy_piece(struct row_pieces *pieces, struct row_piece *piece)
{
	while (piece->first_chunk)
		chunk_give_back(pieces->setup.pool, pop_chunk(pieces, piece));
	chunk_give_back(pieces->setup.pool, piece->decoded);
	release_reader(pieces, piece);
	vec_deinit(&piece->works);
	vec_deinit(&piece->positions);
	row_counts_deinit(&piece->counts);
	free(piece);
}

/* One that is held is left for its holder to destroy. */
static void drop_first(struct row_pieces *pieces, struct track *track)
{
	struct row_piece *piece = track->first;

	track->first = piece->next;
	track->piece_count--;
	pieces->done_bytes += piece->size_bytes;
	if (piece->is_held)
		piece->is_void = true;
	else
		destroy_piece(pieces, piece);
}

void row_pieces_destroy(struct row_pieces *pieces)
{
	if (!pieces)
		return;
	for (struct track *track = pieces->tracks; track < pieces->tracks + TRACKS_MAX; track++)
		while (track->first)
			drop_first(pieces, track);
	vec_for_each(decoder, &pieces->decoders)
		row_reader_destroy(decoder->reader);
	vec_deinit(&pieces->decoders);
	stretches_deinit(&pieces->stretches);
	row_counts_deinit(&pieces->counts);
	work_counts_add(pieces->setup.run.work, &pieces->work);
	free(pieces);
}

size_t row_pieces_track_count(const struct row_pieces *pieces)
{
	return pieces->stretches.track_count;
}

void row_pieces_progress(const struct row_pieces *pieces, uint64_t *done_ret, uint64_t *total_ret)
{
	*total_ret = pieces->stretches.total_bytes;
	*done_ret = MIN(pieces->done_bytes, *total_ret);
}

const struct row_counts *row_pieces_counts(const struct row_pieces *pieces)
{
	return &pieces->counts;
}

static bool add_stretch(struct row_piece *piece, const struct stretch *stretch)
{
	piece->size_bytes += stretch->size_bytes;
	return vec_push(&piece->works, stretch->work) &&
	       vec_push(&piece->positions, stretch->position);
}

/* NULL when memory runs out. */
static struct row_piece *make_piece(struct row_pieces *pieces, const struct stretch *stretch)
{
	struct row_piece *piece = calloc(1, sizeof(*piece));

	if (!piece)
		return NULL;
	pieces->work.parts++;
	piece->stretch = *stretch;
	if (add_stretch(piece, stretch))
		return piece;
	destroy_piece(pieces, piece);
	return NULL;
}

/* Adds the track's next piece, and gives it; or NULL if it has no more. */
static struct sl_error *begin_piece(struct row_pieces *pieces, size_t index, struct row_piece **ret)
{
	struct track *track = &pieces->tracks[index];
	struct stretches *stretches = &pieces->stretches;
	const struct stretch *stretch;
	struct sl_error *error = stretches_peek(stretches, index, &stretch);
	struct row_piece *piece;
	bool is_whole;

	*ret = NULL;
	if (error || !stretch)
		return error;
	piece = make_piece(pieces, stretch);
	if (!piece)
		return error_no_memory();
	*(track->first ? &track->last->next : &track->first) = piece;
	track->last = *ret = piece;
	track->piece_count++;
	piece->is_tentative = stretch->is_after_cut;
	piece->entry = (struct handover){ .exists = stretch->is_after_cut, .seam.reached = true };
	piece->exit = (struct handover){
		.exists = stretch->end_position != 0,
		.seam = { .exists = true, .cut_position = stretch->end_position },
	};
	is_whole = !piece->entry.exists && !piece->exit.exists;
	stretches_pop(stretches, index);
	while (is_whole && piece->size_bytes < stretches->piece_bytes &&
	       !(error = stretches_peek(stretches, index, &stretch)) && stretch &&
	       !stretch->end_position) {
		if (!add_stretch(piece, stretch))
			return error_no_memory();
		stretches_pop(stretches, index);
	}
	return error;
}

/* Puts first a piece that goes the way of the last one again, and on to the stream's end. */
static bool redo_rest(struct row_pieces *pieces, struct track *track)
{
	struct row_piece *piece = make_piece(pieces, &track->taken);

	if (!piece)
		return false;
	pieces->work.failed_seams++;
	piece->size_bytes = 0;
	piece->entry = track->exit;
	piece->entry.is_reached = false;
	piece->next = track->first;
	track->first = piece;
	track->piece_count++;
	return true;
}

static bool takes_over(const struct handover *entry, const struct handover *exit)
{
	return entry->is_reached && entry->settling.position == exit->settling.position &&
	       entry->digest == exit->digest;
}

/* Passes over what follows a cut that was not reached, as the piece before it has gone on. */
static struct sl_error *skip_void(struct row_pieces *pieces, size_t index, bool *ended_ret)
{
	struct track *track = &pieces->tracks[index];
	const struct stretch *stretch = NULL;
	struct sl_error *error = NULL;

	while (track->first && track->first->is_tentative && !track->exit.is_reached)
		drop_first(pieces, track);
	while (!track->first && !(error = stretches_peek(&pieces->stretches, index, &stretch)) &&
	       stretch && stretch->is_after_cut && !track->exit.is_reached) {
		pieces->done_bytes += stretch->size_bytes;
		stretches_pop(&pieces->stretches, index);
	}
	*ended_ret = !track->first && !stretch;
	return error;
}

struct sl_error *row_pieces_next_chunk(struct row_pieces *pieces, size_t index, struct chunk **ret,
				       bool *ended_ret)
{
	struct track *track = &pieces->tracks[index];
	struct sl_error *error;

	pieces->wanted = index;
	*ret = NULL;
	while (!(error = skip_void(pieces, index, ended_ret)) && track->first) {
		struct row_piece *piece = track->first;

		if (piece->is_tentative && !piece->entry.is_reached && !piece->is_done)
			return NULL;
		if (piece->is_tentative && !takes_over(&piece->entry, &track->exit))
			return redo_rest(pieces, track) ? NULL : error_no_memory();
		pieces->work.seams += piece->is_tentative;
		piece->is_tentative = false;
		*ret = pop_chunk(pieces, piece);
		if (*ret || !piece->is_done)
			return NULL;
		if (!row_counts_add(&pieces->counts, &piece->counts))
			return error_no_memory();
		track->taken = piece->stretch;
		track->exit = piece->exit;
		drop_first(pieces, track);
	}
	return error;
}

/* One that this thread has had is still in its cache. */
static struct sl_error *find_reader(struct row_pieces *pieces, unsigned thread,
				    struct row_reader **ret)
{
	struct decoder_slot *found = NULL;

	vec_for_each(decoder, &pieces->decoders)
		if (!decoder->is_busy && (!found || decoder->thread == thread))
			found = decoder;
	if (!found) {
		struct sl_error *error = vec_reserve(&pieces->decoders, 1) ?
						 row_reader_create(&pieces->setup, false, ret) :
						 error_no_memory();

		if (error)
			return error;
		found = &pieces->decoders.items[pieces->decoders.count++];
		found->reader = *ret;
	}
	found->thread = thread;
	found->is_busy = true;
	*ret = found->reader;
	return NULL;
}

static struct sl_error *choose_in_track(struct row_pieces *pieces, size_t index,
					struct row_piece **ret)
{
	const struct track *track = &pieces->tracks[index];
	bool has_room = pieces->waiting_chunks <
			(row_pieces_track_count(pieces) + pieces->threads) * WAITING_CHUNKS_MAX / 2;
	bool is_wanted = index == pieces->wanted;

	for (*ret = track->first; *ret; *ret = (*ret)->next)
		if (!(*ret)->is_held && !(*ret)->is_done &&
		    (*ret)->chunk_count <= WAITING_CHUNKS_MAX / 2 &&
		    (has_room || (is_wanted && *ret == track->first && !(*ret)->chunk_count)))
			return NULL;
	if (has_room ? track->piece_count <= (is_wanted ? pieces->threads : 1) :
		       is_wanted && !track->first)
		return begin_piece(pieces, index, ret);
	return NULL;
}

struct sl_error *row_pieces_hold(struct row_pieces *pieces, unsigned thread, struct row_piece **ret)
{
	size_t count = row_pieces_track_count(pieces);
	struct sl_error *error = NULL;
	struct row_piece *piece = NULL;

	*ret = NULL;
	for (size_t i = 0; !error && !piece && i < count; i++)
		error = choose_in_track(pieces, (pieces->wanted + i) % count, &piece);
	if (error || !piece)
		return error;
	if (!piece->reader) {
		error = find_reader(pieces, thread, &piece->reader);
		if (error)
			return error;
		row_reader_restart(piece->reader, piece->works.items, piece->positions.items,
				   piece->works.count);
		piece->reader->entry = piece->entry;
		piece->reader->exit = piece->exit;
	}
	piece->is_held = true;
	*ret = piece;
	return NULL;
}

struct sl_error *row_piece_decode(struct row_piece *piece)
{
	piece->decoded = chunk_take(piece->reader->setup->pool);
	return piece->decoded ?
		       row_reader_fill(piece->reader, 0, piece->decoded, &piece->has_ended) :
		       error_no_memory();
}

void row_pieces_let_go(struct row_pieces *pieces, struct row_piece *piece)
{
	piece->is_held = false;
	if (piece->is_void)
		destroy_piece(pieces, piece);
}

bool row_pieces_deliver(struct row_pieces *pieces, struct row_piece *piece)
{
	struct row_reader *reader = piece->reader;
	struct chunk *chunk = piece->decoded;

	piece->decoded = NULL;
	if (chunk->count || chunk->stop_count) {
		*(piece->first_chunk ? &piece->last_chunk->next : &piece->first_chunk) = chunk;
		piece->last_chunk = chunk;
		piece->chunk_count++;
		pieces->waiting_chunks++;
	} else {
		chunk_give_back(pieces->setup.pool, chunk);
	}
	piece->entry = reader->entry;
	if (piece->has_ended) {
		piece->is_done = true;
		piece->exit = reader->exit;
		piece->counts = reader->counts;
		reader->counts = (struct row_counts){ 0 };
		release_reader(pieces, piece);
	}
	if (!piece->is_done && !piece->is_void && piece->chunk_count < WAITING_CHUNKS_MAX)
		return true;
	row_pieces_let_go(pieces, piece);
	return false;
}
