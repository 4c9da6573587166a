/*
 * A recording in order, block by block, each with its cycles and its time.
 * Cycles follow the rule in cycle_window.h, and times that in stream_clock.h.
 */
#ifndef ENGINE_TIMED_READER_H
#define ENGINE_TIMED_READER_H

#include "engine/run.h"
#include "engine/stream_clock.h"

/* One run of a block, or one mark. */
struct timed_block {
	/* An EDGE() into the batch's blocks; 0 for a mark. */
	uint32_t edge;
	/* Rounded so that each window keeps its total. */
	uint32_t cycles;
	union {
		/* Of the block's first instruction. */
		uint64_t address;
		/* An index into the batch's marks. */
		uint64_t mark;
	};
	/* When the block began. */
	uint64_t time;
	/* With CYCLE_FRACTION_BITS of fraction. Sums of these are exactly a tally's. */
	uint64_t fine_cycles;
	/* Of those, each instruction's even share. The rest is the last instruction's. */
	uint64_t fine_each;
};

/*
 * Consecutive timed blocks of one stream, which is what one source has in one
 * fragment. Streams of different sources may interleave, so keep state by source.
 */
struct timed_batch {
	const struct trace_source *source;
	const struct fragment *fragment;
	/* It is the first, or the last, of its stream. Only a last one can be empty. */
	bool starts, ends;
	const struct timed_block *timed_blocks;
	size_t count;
	/* Their @at means nothing here. */
	const struct mark *marks;
	/* Dense from 1, and an index means the same block for as long as the reader lasts. */
	const struct block *blocks;
	size_t block_count;
};

/* NULL unless @timed is a mark. */
static inline const struct mark *timed_batch_mark(const struct timed_batch *batch,
						  const struct timed_block *timed)
{
	return timed->edge ? NULL : &batch->marks[timed->mark];
}

static inline const struct block *timed_batch_block(const struct timed_batch *batch,
						    const struct timed_block *timed)
{
	return &batch->blocks[EDGE_BLOCK(timed->edge)];
}

enum read_order {
	/* As tape_reader_next() gives the tapes. */
	READ_BY_FRAGMENT,
	/* Sources merged by time. Without timestamps it is the same as by fragment. */
	READ_BY_TIME,
};

struct timed_reader;

struct sl_error *timed_reader_create(const struct run_options *options, enum read_order order,
				     struct timed_reader **ret);
void timed_reader_destroy(struct timed_reader *reader);
/* @ret is NULL at the end. The batch, and all it points to, lasts until the next call. */
struct sl_error *timed_reader_next(struct timed_reader *reader, const struct timed_batch **ret);
/* For when timed_reader_next() has given NULL. The caller deinitialises @ret even on failure. */
struct sl_error *timed_reader_ledger(const struct timed_reader *reader, struct ledger *ret);

#endif
