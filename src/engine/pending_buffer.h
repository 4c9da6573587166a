/*
 * One stream's steps and marks, held back until their cycles and their time are known. They become
 * timed blocks, which are many times larger, only a few at a time.
 */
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

/* A run of a block whose step has lost its graph. */
struct kept_block {
	uint64_t address;
	/* An EDGE() into the block table. */
	uint32_t edge;
} __attribute__((packed));

/* @edge is of a step that a pending buffer has taken. The result's is 0 when memory runs out. */
struct kept_block block_table_keep(struct block_table *table, const struct graph *graph,
				   uint32_t edge, uint32_t mapping);

/* All zeros but for @table is empty. */
struct pending_buffer {
	struct block_table *table;
	struct stream_clock clock;

	/* What pending_buffer_expand() last gave. */
	VEC(struct timed_block) timed_blocks;
	/* The @at of each counts the kept blocks, and then the steps. */
	VEC(struct mark) marks;
	VEC(struct kept_block) kept;
	VEC(struct step) steps;
	const struct graph *graph;
	/* How far they have been given, counted likewise. */
	size_t next, next_mark;
	struct stream_place given, taken;
};

void pending_buffer_deinit(struct pending_buffer *pending);
/* Drops what is left of the stream. */
void pending_buffer_clear(struct pending_buffer *pending);
/* The last stream must have been given whole, or dropped. @kind is what trace_clock_of() gives. */
void pending_buffer_begin(struct pending_buffer *pending, const struct recording *recording,
			  const struct trace_source *source, enum trace_clock kind);

/* Those that return bool give false when memory runs out. */

/* Copies a tape. The timed blocks lose their meaning. */
bool pending_buffer_take(struct pending_buffer *pending, const struct tape *tape);
/* Nothing more will come, so all is made ready. */
bool pending_buffer_end(struct pending_buffer *pending);
/* Replaces the timed blocks with the next few that are ready, if there are any. */
bool pending_buffer_expand(struct pending_buffer *pending);
/* The same for one that is ready: with its next mark alone, or with blocks up to that. */
bool pending_buffer_expand_next(struct pending_buffer *pending, uint32_t most_steps);
/* Due before the graph is emptied. The table's @of_graph is then to be emptied too. */
bool pending_buffer_leave_graph(struct pending_buffer *pending);

static inline bool pending_buffer_is_empty(const struct pending_buffer *pending)
{
	return stream_place_index(pending->given) == stream_place_index(pending->taken);
}

/* Its peak, as it never shrinks. */
size_t pending_buffer_size_bytes(const struct pending_buffer *pending);

#endif
