/* The timed blocks of one stream, held back until their cycles and their time are known. */
#ifndef ENGINE_PENDING_BUFFER_H
#define ENGINE_PENDING_BUFFER_H

#include "engine/timed_reader.h"

/* Gives each distinct block an index that outlasts the graph's generations. All zeros is empty. */
struct block_table {
	VEC(struct block) blocks;
	struct map index;
	/* Beside the blocks of the current graph; 0 until one has run. */
	VEC(uint32_t) of_graph;
};

void block_table_deinit(struct block_table *table);

/* All zeros but for the first two is empty. */
struct pending_buffer {
	struct block_table *table;
	/* NULL leaves timestamps as they are. */
	const struct clock_conversion *conversion;
	bool counts_cycles, has_timestamps;

	VEC(struct timed_block) timed_blocks;
	/* The @at of each is the index of its timed block. */
	VEC(struct mark) marks;
	/*
	 * The timed blocks before these have their cycles; and their time too, so they are ready.
	 */
	size_t costed, ready;

	/* The open window. */
	uint64_t window_instructions;
	bool window_spoilt;
	uint64_t unattributed_cycles;

	/* The last timestamp, the first mark not looked at for one, and any stop since. */
	uint64_t time;
	size_t next_mark, resumed_at;
	bool stopped;
	/* Sums over the intervals with no stop in them. Weight is cycles, or else instructions. */
	uint64_t paced_time, paced_weight;
};

/* How far a tape has been taken. */
struct tape_position {
	const struct tape *tape;
	size_t step, mark;
};

static inline bool tape_position_is_end(const struct tape_position *position)
{
	return !position->tape || (position->step == position->tape->steps.count &&
				   position->mark == position->tape->marks.count);
}

/* The last stream must have been ended, and dropped. */
void pending_buffer_begin(struct pending_buffer *pending, const struct trace_source *source);
/* Takes up to @steps more of the tape, with the marks among them. False when memory runs out. */
bool pending_buffer_take(struct pending_buffer *pending, struct tape_position *position,
			 size_t steps);
/* Nothing more will come, so all is made ready. */
void pending_buffer_end(struct pending_buffer *pending);
/* Forgets the timed blocks that are ready. */
void pending_buffer_drop_ready(struct pending_buffer *pending);
void pending_buffer_deinit(struct pending_buffer *pending);

#endif
