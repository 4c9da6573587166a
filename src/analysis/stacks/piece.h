/*
 * What a thread of ours makes of a piece of one stream, without knowing the stack that it runs on.
 *
 * A subtree starts at a segment whose frame is not known, its base, and goes on for as long as
 * nothing happens but plain calls, tail calls, and returns to frames that it has opened itself.
 * It has the costs of each distinct stack above the base. The join finds the base by the full
 * rules, and grafts the rest on.
 */
#ifndef ANALYSIS_STACKS_PIECE_H
#define ANALYSIS_STACKS_PIECE_H

#include "analysis/stacks/segments.h"
#include "engine/ledger.h"
#include "engine/stream_clock.h"

#define SUBTREE_MAX_NODES 8192
#define SUBTREE_MAX_FRAMES 256
#define SUBTREE_MAX_OPEN_CALLS 512

/* A subtree's first node is its base. Any other comes after its parent. */
struct subtree_node {
	uint32_t parent, function;
	uint64_t instructions, calls, fine_cycles;
};

/* A frame that is open at a subtree's end. The first is the base. */
struct subtree_frame {
	uint64_t resume;
	uint32_t function;
	uint16_t node, leaf;
	uint8_t traits;
};

struct subtree {
	/* Of its first segment. */
	uint64_t address;
	uint32_t function;
	uint8_t traits;
	/* Of its last. */
	uint8_t transfer;
	uint16_t node_count, frame_count;
};

/* Of the calls that have ended at a node. @min is UINT64_MAX if there are none. */
struct extremes {
	uint64_t min, max;
	/* The first of the slowest: how many calls of the subtree ended before, and its start. */
	uint64_t slowest;
	struct stream_place start;
	/* Each is also among the listed calls. */
	bool is_listed;
};

/* Calls that have ended at one node, with durations in one bucket. There may be several such. */
struct ended_calls {
	uint16_t node, bucket;
	uint32_t count;
};

/* A call that has not ended, though its frame may have given way to a tail call. */
struct open_call {
	/* In the measure of the durations, as a subtree's. */
	uint64_t progress;
	struct stream_place start;
	/* The depth counts from the base. */
	uint16_t node, depth;
};

/* A call of a listed function that has ended in the subtree that it began in. */
struct listed_call {
	struct open_call opened;
	uint64_t end_progress;
	struct stream_place end;
};

struct piece_sync {
	uint64_t instructions, position;
};

struct subtree_timing {
	uint64_t start_progress, end_progress;
	struct stream_place start, end;
	uint32_t open_call_count;
	/* How many calls have ended, and in how many entries. */
	uint64_t ended_call_count;
	size_t ended_entry_count;
	/* How many listed calls the piece has by its end. */
	size_t listed_call_end;
};

/* The @at of its mark is the index of a subtree. */
struct stack_event {
	struct mark mark;
	uint64_t instructions_before;
	/* Of a gap or an exception, in the piece's count. */
	struct stream_place place;
	/* For the join: when the stint that starts at a context is to be taken. */
	uint64_t date;
	bool is_dated;
};

struct piece {
	struct piece *next;
	const struct trace_source *source;
	const struct fragment *fragment;
	bool ends_stream;
	/* Its places count from some point before @start. */
	struct stream_place start, end;
	struct ledger ledger;

	/* The marks that bear on stacks; of timestamps, only those next to a context or an end. */
	VEC(struct stack_event) events;
	VEC(struct subtree) subtrees;
	/* Those of all subtrees, one after another. */
	VEC(struct subtree_node) nodes;
	VEC(struct subtree_frame) frames;

	/* Only for durations. The first two lie beside the subtrees and the nodes. */
	VEC(struct subtree_timing) timings;
	VEC(struct extremes) extremes;
	VEC(struct open_call) open_calls;
	VEC(struct ended_calls) ended_calls;
	VEC(struct clock_mark) clock_marks;
	/* Only where calls are listed. The join adds @position_base to the positions. */
	VEC(struct listed_call) listed_calls;
	VEC(struct piece_sync) syncs;
	uint64_t position_base;

	/* For the join: what turns its places into the stream's. */
	struct stream_place shift;
	bool starts_stream;
	/* If it does: how many streams have begun by then. */
	uint64_t stream_number;
};

size_t piece_size_bytes(const struct piece *piece);
/* With all that follow it. @piece may be NULL. */
void pieces_destroy(struct piece *piece);

static inline struct stream_place piece_place(const struct piece *piece, struct stream_place place)
{
	return (struct stream_place){ place.instructions + piece->shift.instructions,
				      place.blocks + piece->shift.blocks,
				      place.marks + piece->shift.marks };
}

#endif
