/*
 * The streams of some fragments, for those who read a fragment one source at a time. When the
 * first stream of a shared sink begins, the bytes of all are sorted out of the frames and kept, so
 * that the fragment is not stripped again for each.
 */
#ifndef ENGINE_STREAM_TABLE_H
#define ENGINE_STREAM_TABLE_H

#include "engine/worker.h"

struct stream_entry {
	/* Its source may be SOURCE_UNKNOWN. */
	struct work work;
	/* The source's own bytes; 0 if it was asked for alone, and is never sorted. */
	size_t size_bytes;
	bool is_begun;
	/* For the demultiplexer, from its beginning to its end. NULL to read the fragment itself.
	 */
	struct sorted_stream *sorted;
};

/* All zeros is empty. */
struct stream_table {
	/* By fragment, and then by source. */
	VEC(struct stream_entry) streams;
	size_t sorted_bytes;
};

/* Leaves it empty. */
void stream_table_deinit(struct stream_table *table);

/*
 * These two use @demux for their own ends, and return false when memory runs out. @work is a whole
 * fragment, or a stretch of one source.
 */
bool stream_table_add(struct stream_table *table, struct demux *demux, struct work work);
bool stream_table_begin(struct stream_table *table, struct demux *demux, size_t index);
void stream_table_end(struct stream_table *table, size_t index);

#endif
