/*
 * A listing's trace, cut into pieces that are decoded side by side.
 *
 * A track is what has one order: a source if sources are merged, and else the whole recording. A
 * piece is some consecutive streams of a track, or a stretch of a long one. The merge asks for each
 * track's chunks as it needs them, so no track runs far ahead of another, whatever their order in
 * the file; and a piece that has many chunks waiting is set aside.
 *
 * A piece that starts at a cut is tentative. It is taken only if it begins at the same sync, and in
 * the same state, as the one before it ended. If it does not, the rest of its stream is decoded in
 * one piece. So the rows are always those of one reader.
 *
 * One lock, the caller's, is held for all the calls here but row_piece_decode().
 */
#ifndef ANALYSIS_LISTING_PIECES_H
#define ANALYSIS_LISTING_PIECES_H

#include "analysis/listing/row_reader.h"

struct row_piece;
struct row_pieces;

/* @ret is NULL if one reader is to take all. */
struct sl_error *row_pieces_create(const struct row_setup *setup, unsigned threads,
				   struct row_pieces **ret);
/* None may be held. */
void row_pieces_destroy(struct row_pieces *pieces);
size_t row_pieces_track_count(const struct row_pieces *pieces);
void row_pieces_progress(const struct row_pieces *pieces, uint64_t *done_ret, uint64_t *total_ret);
/* Once every track has ended. */
const struct row_counts *row_pieces_counts(const struct row_pieces *pieces);

/* The next chunk of a track. If there is none, the track has ended, or else has to wait. */
struct sl_error *row_pieces_next_chunk(struct row_pieces *pieces, size_t track, struct chunk **ret,
				       bool *ended_ret);

/* A piece for @thread to hold, if one is worth decoding now; or NULL. */
struct sl_error *row_pieces_hold(struct row_pieces *pieces, unsigned thread,
				 struct row_piece **ret);
/* Decodes a chunk of it. */
struct sl_error *row_piece_decode(struct row_piece *piece);
/* Passes that chunk on. False if the piece is no longer held. */
bool row_pieces_deliver(struct row_pieces *pieces, struct row_piece *piece);
void row_pieces_let_go(struct row_pieces *pieces, struct row_piece *piece);

#endif
