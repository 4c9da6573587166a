/* What a timed reader gives, as public events: instruction ranges, and the marks between them. */
#ifndef ANALYSIS_EVENTS_RANGES_H
#define ANALYSIS_EVENTS_RANGES_H

#include "analysis/interned.h"
#include "engine/timed_reader.h"

typedef VEC(struct sl_event) event_list;

/* Bits of an event's flags that no caller of the library sees: its instruction set, plus 1. */
#define FLAGS_ISA_SHIFT 30
#define FLAGS_OF_ISA (3U << FLAGS_ISA_SHIFT)

static inline uint32_t flag_of_isa(enum isa isa)
{
	return (uint32_t)(isa + 1) << FLAGS_ISA_SHIFT;
}

static inline enum isa isa_of_flags(uint32_t flags)
{
	return (flags >> FLAGS_ISA_SHIFT) - 1;
}

/* What a block's event needs that is worth working out only once. */
struct named_block {
	/* NULL until the block is first seen. */
	const struct sl_location *first, *last;
	uint32_t flags, size_bytes, last_offset;
	/* It has been seen, and its range ends with it. */
	bool is_range;
};

/* What is kept of one source between its batches. */
struct range_stream {
	const struct thread *thread;
	const struct sl_context *context;
	/* SL_FLAG_BREAK if the next event is to have it. */
	uint32_t next_flags;
	/* A range whose last block goes on in the next. */
	struct sl_event open;
	bool has_open;
	/* Where the last block ended, which is where most exceptions return to. */
	struct code *last_code;
	uint64_t last_start, last_end, last_bias;
	uint64_t time;
};

/* Zero all but the first four. What they point to must outlive it. */
struct ranges {
	const struct run_options *options;
	struct interned *interned;
	/* Events are to have FLAGS_OF_ISA; a block that is cut short is to be a range by itself. */
	bool flags_isa, keeps_blocks;
	/* The batch being read, and its source's stream. */
	const struct timed_batch *batch;
	struct range_stream *stream;
	/* Beside the timed reader's blocks. */
	VEC(struct named_block) blocks;
	/* By source. */
	VEC(struct range_stream) streams;
};

void ranges_deinit(struct ranges *ranges);
struct sl_error *ranges_begin_batch(struct ranges *ranges, const struct timed_batch *batch);
/* Appends the events of the batch's timed blocks from @start up to @end. */
struct sl_error *ranges_add(struct ranges *ranges, size_t start, size_t end, event_list *events);
/* Appends what closes the batch's stream, the last of it an SL_EVENT_TRACE_END. */
struct sl_error *ranges_end_stream(struct ranges *ranges, event_list *events);
/* @block has @index among the timed reader's. @ret lasts until the next call for @ranges. */
struct sl_error *ranges_name_block(struct ranges *ranges, uint32_t index, const struct block *block,
				   const struct named_block **ret);
/* For one who goes past blocks without ranges_add(): @timed was the last. */
void ranges_pass_block(struct ranges *ranges, const struct timed_block *timed);

#endif
