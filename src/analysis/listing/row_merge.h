/* Merges the chunks of several sources into chunks in the order of a timed reader. */
#ifndef ANALYSIS_LISTING_ROW_MERGE_H
#define ANALYSIS_LISTING_ROW_MERGE_H

#include "analysis/listing/chunks.h"
#include "engine/merge.h"

struct merge_source {
	/* First, so that the merge leads to the rest. */
	struct merge_input place;
	struct chunk *chunk;
	/* The next of each. */
	uint32_t row, stop;
};

/* Zero all but @pool. */
struct row_merge {
	struct chunk_pool *pool;
	VEC(struct merge_source) sources;
	/* How many have had their first chunk. */
	size_t begun;
	struct merge heap;
	/* Nothing can be merged until the source with the index @wanted has been fed. */
	bool is_waiting;
	size_t wanted;
	struct chunk *merged;
};

/* False when memory runs out, here and below. */
bool row_merge_init(struct row_merge *merge, size_t source_count);
void row_merge_deinit(struct row_merge *merge);

/* Takes the next chunk of the wanted source, or NULL at its end. */
bool row_merge_feed(struct row_merge *merge, struct chunk *chunk);
/* Gives a chunk that has rows. If there is none and it is not waiting, that is the end. */
bool row_merge_next(struct row_merge *merge, struct chunk **ret);

#endif
