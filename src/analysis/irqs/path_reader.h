/*
 * A recording path by path, with its sources merged by time. Steps through user code are passed
 * over, and no cycles or times are worked out for the others: the visitor asks the clock.
 *
 * CPUs share only what threads take along, so a source gives way to another only at a mark.
 */
#ifndef ANALYSIS_IRQS_PATH_READER_H
#define ANALYSIS_IRQS_PATH_READER_H

#include "analysis/irqs/sub_blocks.h"
#include "engine/run.h"
#include "engine/stream_clock.h"

struct path_step {
	/* To be added to the addresses of the path's parts. */
	uint64_t bias;
	/* An index into the sub-blocks. */
	uint32_t path;
} __attribute__((packed));

/* Steps with no mark of any kind among them. */
struct path_slice {
	const struct path_step *steps;
	size_t count;
	struct stream_place start;
	/* How many instructions its source had run before it, in all its streams. */
	uint64_t instructions_before;
	/* It knows all of the slice. */
	struct stream_clock *clock;
	/* The steps up to here will come in later slices. */
	const struct path_step *held_end;
};

/* @source is an index into the recording's. Each returns false to stop. */
struct path_visitor {
	bool (*slice)(void *context, size_t source, const struct path_slice *slice);
	/* For contexts, exceptions, targets, starts of tracing and gaps; NULL at a stream's end. */
	bool (*mark)(void *context, size_t source, const struct mark *mark, uint64_t time);
	void *context;
};

struct path_reading {
	const struct run_options *run;
	struct sub_blocks *sub_blocks;
	bool wants_user_code, wants_time;
	struct path_visitor visitor;
};

/* Unless the visitor stops it, fills in @ret, which the caller deinitialises even on failure. */
struct sl_error *path_reader_run(const struct path_reading *reading, struct ledger *ret);

static inline bool is_user(const struct context *context)
{
	return context->has_level && !context->exception_level;
}

#endif
