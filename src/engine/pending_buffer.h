/* The moments of one stream, held back until their cycles and their time are known. */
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
struct backlog {
	struct block_table *table;
	/* NULL leaves timestamps as they are. */
	const struct clock_conversion *conversion;
	bool counts_cycles, has_timestamps;

	VEC(struct moment) moments;
	/* The @at of each is the index of its moment. */
	VEC(struct mark) marks;
	/* The moments before these have their cycles; and their time too, so they are ready. */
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
struct tape_reader {
	const struct tape *tape;
	size_t step, mark;
};

static inline bool tape_reader_is_done(const struct tape_reader *reader)
{
	return !reader->tape || (reader->step == reader->tape->steps.count &&
				 reader->mark == reader->tape->marks.count);
}

/* The last stream must have been ended, and dropped. */
void backlog_begin(struct backlog *backlog, const struct trace_source *source);
/* Takes up to @steps more of the tape, with the marks among them. False when memory runs out. */
bool backlog_take(struct backlog *backlog, struct tape_reader *reader, size_t steps);
/* Nothing more will come, so all is made ready. */
void backlog_end(struct backlog *backlog);
/* Forgets the moments that are ready. */
void backlog_drop_ready(struct backlog *backlog);
void backlog_deinit(struct backlog *backlog);

#endif
