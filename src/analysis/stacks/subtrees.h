/* Sums up segments as the subtrees of a piece. */
#ifndef ANALYSIS_STACKS_SUBTREES_H
#define ANALYSIS_STACKS_SUBTREES_H

#include "analysis/stacks/listed.h"
#include "analysis/stacks/path_summaries.h"
#include "analysis/stacks/piece.h"

#define SUBTREE_SLOT_BITS 14
#define SUBTREE_RECENT_BITS 12

/* How far a stream has come. */
struct odometer {
	/* Only for durations, but for the marks. */
	struct stream_place place;
	/* In their measure: whole units, and the fraction of one, which starts at a half. */
	uint64_t progress, fine_progress;
};

struct subtree_builder {
	const struct path_summaries *summaries;
	/* SL_MEASURE_NONE, SL_MEASURE_INSTRUCTIONS or SL_MEASURE_CYCLES. */
	enum sl_measure measure;
	/* Each segment is to be a subtree by itself. */
	bool is_off;
	/* A subtree ends at each call; and so, past the last frame that one may have. */
	bool is_flat;
	const struct subtree_frame *end_of_frames;
	/* Only the frames that it leaves open count, so a subtree has just one node. */
	bool has_no_costs;
	/* NULL unless calls are listed. */
	struct listed_functions *listed;
	/* Memory has run out. */
	bool failed;

	/* The open subtree's; NULL if there is none. */
	struct piece *piece;
	struct subtree subtree;
	struct subtree_timing timing;
	struct odometer at;
	/* An enum transfer; and more than any of those if the subtree has to end. */
	unsigned pending, full;
	uint32_t node_count;
	struct subtree_frame *top;
	struct open_call *end_of_calls;
	/* It tells the slots of the open subtree from those of earlier ones. */
	uint64_t stamp;

	/* The first of each of these two is none. */
	struct subtree_frame frames[SUBTREE_MAX_FRAMES + 1];
	struct open_call calls[SUBTREE_MAX_OPEN_CALLS + 1];
	struct subtree_node nodes[SUBTREE_MAX_NODES];
	struct extremes extremes[SUBTREE_MAX_NODES];
	/* By a hash of a node and a bucket: a guess at their entry, from the subtree's first. */
	uint32_t recent[1 << SUBTREE_RECENT_BITS];
	size_t first_entry;
	struct subtree_slot {
		uint64_t key;
		uint32_t node;
	} slots[1 << SUBTREE_SLOT_BITS];
};

/* For free(). NULL when memory runs out. */
struct subtree_builder *subtree_builder_create(const struct path_summaries *summaries,
					       enum sl_measure measure, bool is_off, bool is_flat);

/*
 * Adds at least one segment to @piece, from @at on, which it moves. Each instruction has @each
 * cycles and the last has @last more, in fixed point. No other piece may have an open subtree.
 */
void subtrees_add(struct subtree_builder *builder, struct piece *piece, struct odometer *at,
		  const struct segment_step *steps, size_t count, uint64_t each, uint64_t last);
/* Ends the open subtree, if there is one. */
void subtrees_cut(struct subtree_builder *builder);

#endif
