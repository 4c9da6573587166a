/* Rows travel from the decoders to the formatters in chunks. */
#ifndef ANALYSIS_LISTING_CHUNKS_H
#define ANALYSIS_LISTING_CHUNKS_H

#include <pthread.h>
#include <sightline_listing.h>

#include "recording/recording.h"

/* Few enough for their text to stay in the cache. */
#define CHUNK_ROWS 1024
#define CHUNK_STOPS 64

/*
 * Sources are merged by the times of all their blocks and marks, of which few become rows. A stop
 * stands for those that bear on the order all the same: no row after it goes before its time.
 */
struct merge_stop {
	const struct fragment *fragment;
	uint64_t time;
	/* It comes before the row with this index. */
	uint32_t at;
	/* Its time holds even if an earlier one was later, as at either end of a stream. */
	bool restarts;
};

struct chunk {
	struct chunk *next;
	/* If sources are merged: whose it is. Between stops, times do not go back. */
	const struct trace_source *source;
	uint32_t count, stop_count;
	struct merge_stop stops[CHUNK_STOPS];
	struct sl_listing_row rows[CHUNK_ROWS];
};

struct slab {
	struct chunk *chunks;
	size_t count, used;
};

/* For any thread. Zero all but @lock. */
struct chunk_pool {
	pthread_mutex_t lock;
	struct chunk *unused;
	/* All but the first are a huge page. */
	VEC(struct slab) slabs;
};

/* An empty one; NULL when memory runs out. */
struct chunk *chunk_take(struct chunk_pool *pool);
/* @chunk may be NULL. */
void chunk_give_back(struct chunk_pool *pool, struct chunk *chunk);
/* Its peak, as it never shrinks. */
size_t chunk_pool_size_bytes(const struct chunk_pool *pool);
/* Frees those that have not been given back, too. */
void chunk_pool_deinit(struct chunk_pool *pool);

#endif
