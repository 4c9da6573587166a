/* A recording in order, segment by segment, each with the stack that it is to run on. */
#ifndef ANALYSIS_CALLS_SEGMENT_READER_H
#define ANALYSIS_CALLS_SEGMENT_READER_H

#include "analysis/stacks/stacks.h"
#include "engine/timed_reader.h"

struct timed_segment {
	const struct timed_batch *batch;
	const struct timed_block *timed;
	const struct block *block;
	struct thread_stack *thread;
	/* As for stack_run(). */
	struct segment segment;
	/* Of its first instruction: in the code; how many come before in the block, and the stream.
	 */
	uint64_t offset;
	uint32_t in_block;
	uint64_t in_stream;
};

/* Each returns false when memory runs out. */
struct segment_visitor {
	/* It calls stack_run() itself. */
	bool (*segment)(void *context, const struct timed_segment *run);
	/* May be NULL. */
	bool (*sync)(void *context, const struct timed_batch *batch, uint64_t in_stream,
		     uint64_t position);
	void *context;
};

/* @ledger may be NULL. The caller deinitialises it even on failure. */
struct sl_error *segments_read(struct stacks *stacks, const struct run_options *run,
			       const struct segment_visitor *visitor, struct ledger *ledger);

#endif
