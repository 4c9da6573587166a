/*
 * Runs a listing on several threads. Each does whatever is most pressing: it writes the next part,
 * formats one, merges one, or decodes a chunk. So rows wait only while nothing else can be done.
 */
#ifndef ANALYSIS_LISTING_SCHEDULER_H
#define ANALYSIS_LISTING_SCHEDULER_H

#include "analysis/listing/pieces.h"
#include "analysis/listing/row_code.h"

/* What is behind a struct sl_listing_part. */
struct formatting {
	struct sl_listing_part part;
	struct row_mirror mirror;
	struct code_reader *code_reader;
	struct sl_event event;
	struct row_code code;
};

struct schedule {
	const struct sl_listing_options *options;
	const struct row_setup *setup;
	struct code_reader *code_reader;
	unsigned threads;

	/* The rows come from these. */
	struct row_pieces *pieces;
	/* Or else from this, as from row_reader_fill(). It runs on the caller's thread. */
	struct sl_error *(*fill)(void *context, size_t input, struct chunk *chunk, bool *ended_ret);
	void *context;
	size_t input_count;

	/* Set if the caller's @write stopped it. */
	bool stopped;
};

struct sl_error *schedule_run(struct schedule *schedule);

#endif
