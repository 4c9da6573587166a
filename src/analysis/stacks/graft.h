/* Runs subtrees on the stacks that they turn out to belong to. */
#ifndef ANALYSIS_STACKS_GRAFT_H
#define ANALYSIS_STACKS_GRAFT_H

#include "analysis/stacks/durations.h"
#include "analysis/stacks/listed.h"
#include "analysis/stacks/piece.h"

/* How many of each of its lists a piece's subtrees so far have had. */
struct piece_position {
	size_t subtree, node, frame, open_call, ended_entry, listed_call;
};

/* What a thread ran within one frame. */
struct frame_run {
	uint64_t instructions;
	/* In the measure of the pieces. */
	uint64_t progress;
	uint64_t end_time;
};

/* Follows every call, with its time or TIME_UNKNOWN. To return false is to fail the run. */
struct graft_observer {
	/* As in struct stack_world. */
	void (*frame)(void *context, const struct stack *stack, enum sl_call_type type);
	/* Before the frames open and close that a run starts with; after the run. */
	bool (*arrive)(void *context, const struct thread_stack *thread, uint64_t time);
	bool (*ran)(void *context, const struct thread_stack *thread, struct frame_run run);
	/* Before a gap or an exception takes effect. */
	bool (*mark)(void *context, const struct trace_source *source, const struct mark *mark,
		     uint64_t time);
	void *context;

	/*
	 * If set, subtrees hide their calls as usual, but list those of these functions. In place
	 * of
	 * @ran, @subtree is then to move past its open and listed calls.
	 */
	const struct listed_name *listed;
	bool needs_all_timestamps;
	bool (*piece)(void *context, const struct piece *piece);
	bool (*subtree)(void *context, const struct thread_stack *thread, const struct piece *piece,
			struct piece_position *position, struct stream_clock *clock);
};

/* Zero all but the first four. */
struct grafter {
	struct stacks *stacks;
	/* NULL unless calls are measured. */
	struct durations *durations;
	/* NULL unless the pieces show their calls. */
	const struct graft_observer *observer;
	/* No subtree opens a frame. */
	bool is_plain;
	/* Beside the nodes of the subtree at hand. */
	uint32_t nodes[SUBTREE_MAX_NODES], spreads[SUBTREE_MAX_NODES];
	bool is_chosen[SUBTREE_MAX_NODES];
	VEC(struct dating) datings;
	bool failed;
};

/*
 * Runs the subtree at @position, which it moves on. @clock is NULL, or knows all of its places.
 * False if the stack is so deep that the subtree may hide where it overflows.
 */
bool graft_next(struct grafter *grafter, const struct piece *piece, struct piece_position *position,
		struct stream_clock *clock);
/* It makes @clock, which may be NULL, forget the subtree. */
struct frame_run subtree_run(const struct piece *piece, const struct subtree_timing *timing,
			     struct stream_clock *clock);
void grafter_deinit(struct grafter *grafter);

#endif
