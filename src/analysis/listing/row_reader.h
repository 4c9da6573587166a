/*
 * From trace to chunks of rows: for all of a listing, or for one piece of it after another.
 *
 * Anything can go through timed blocks and events, as for a cursor. Nearly all of a listing of
 * branches goes straight from steps to rows instead (path_rows.h).
 */
#ifndef ANALYSIS_LISTING_ROW_READER_H
#define ANALYSIS_LISTING_ROW_READER_H

#include "analysis/listing/chunks.h"
#include "analysis/listing/path_rows.h"
#include "analysis/listing/row_table.h"
#include "engine/pending_buffer.h"
#include "engine/seam.h"
#include "engine/settling.h"

/* A chunk with less room than this is full. */
#define READER_ROOM_ROWS 64

/* What all the readers of a listing have in common. */
struct row_setup {
	/* With the trace that is to be read. */
	struct run_options run;
	/* One that has had no batch. */
	struct events events;
	struct row_table *table;
	struct chunk_pool *pool;
	bool merges;
};

/* Of what has been gone through, whatever the filter. All zeros is nothing. */
struct row_counts {
	/* The latter has the totals of what lies within the spans of time. Neither is closed. */
	struct ledger all, within;
	uint64_t untimed_instructions;
};

/* False when memory runs out. */
bool row_counts_add(struct row_counts *sum, const struct row_counts *counts);
void row_counts_deinit(struct row_counts *counts);

/*
 * Where one piece hands a stream over to the next: the first sync after a cut at which a reader
 * that began at the cut has settled. Both readers find it, each for itself. All zeros is none.
 */
struct handover {
	bool exists, is_reached;
	/* The reader after the cut sees nothing before the seam, so for it that has been reached.
	 */
	struct seam seam;
	struct settling settling;
	/* Of the reader's state there. */
	uint64_t digest;
};

/* What is read in one order: all there is, or one source's cursor. */
struct row_input {
	struct pending_buffer pending;
	/* The first of its timed blocks that has not been taken. */
	size_t next;
	const struct trace_source *source;
	/* NULL between streams. */
	const struct fragment *fragment;
	/* The stream: none of it has been taken; its last tape is; it is known to the end. */
	bool starts, has_last_tape, ends;
	/* Where the clock's interval at hand ends. */
	uint64_t latest;
};

struct row_reader {
	const struct row_setup *setup;
	struct run_options options;
	struct work_counts work;
	struct tape_reader *tapes;
	enum trace_clock clock;
	bool is_split, takes_paths;
	VEC(struct row_input) inputs;
	struct block_table table;
	struct timed_batch batch;
	struct events events;
	event_list made;
	struct row_mirror mirror;
	struct path_rows paths;
	/* The chunk at hand may have rows outside the spans of time. */
	bool has_left_spans;
	/* It gives only the rows between these, and counts only what lies there. */
	struct handover entry, exit;
	struct row_counts counts;
};

/* It has an input for each source if they are merged and it is @for_all, and else one. */
struct sl_error *row_reader_create(const struct row_setup *setup, bool for_all,
				   struct row_reader **ret);
/* On the caller's thread. */
void row_reader_destroy(struct row_reader *reader);

/* The arrays are as in struct run_options, and must last. The caller then sets the handovers. */
void row_reader_restart(struct row_reader *reader, const struct work *works,
			const uint64_t *positions, size_t count);
/* Does a bounded amount of work, so @chunk may stay empty. An input that has ended is done with. */
struct sl_error *row_reader_fill(struct row_reader *reader, size_t input, struct chunk *chunk,
				 bool *ended_ret);

/* Turns the reader's events to @input, and to some of its timed blocks. */
struct sl_error *row_reader_begin_batch(struct row_reader *reader, const struct row_input *input,
					const struct timed_block *timed_blocks, size_t count);

#endif
