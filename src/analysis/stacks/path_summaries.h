/* Tapes as segments. A path recurs very often, so it is summed up only once. */
#ifndef ANALYSIS_STACKS_PATH_SUMMARIES_H
#define ANALYSIS_STACKS_PATH_SUMMARIES_H

#include "analysis/stacks/segments.h"
#include "engine/ledger.h"

struct path_summary {
	struct slice segments;
	uint32_t instructions, blocks;
};

/* Zero all but the first two. */
struct path_summaries {
	struct functions *functions;
	/* A bit for each enum mark_kind that is to be left out. None that a ledger counts. */
	unsigned unwanted_marks;
	/* That of the last tape. */
	const struct graph *graph;
	/* Beside the graph's blocks and its paths. */
	VEC(struct slice) blocks;
	VEC(struct path_summary) paths;
	segment_list of_blocks, of_paths;
};

/* The @at of its mark is the index of a segment. */
struct placed_mark {
	struct mark mark;
	uint64_t instructions_before;
};

/* One run of a segment: indexes into the segments of paths, and into the graph's biases. */
struct segment_step {
	uint32_t segment, mapping;
};

/* All zeros is empty. */
struct segment_tape {
	VEC(struct segment_step) segments;
	VEC(struct placed_mark) marks;
	/* All that it has ever had. */
	uint64_t instructions;
};

/* Drops so many of each from the front. */
void segment_tape_drop(struct segment_tape *tape, size_t segments, size_t marks);
void segment_tape_deinit(struct segment_tape *tape);

/* Appends @tape to @to, and counts its steps in @ledger. */
struct sl_error *path_summaries_translate(struct path_summaries *summaries, const struct tape *tape,
					  struct segment_tape *to, struct ledger *ledger);
/*
 * For when the graph is about to be emptied: first each tape that is to outlast it adds its
 * segments to @kept, and then the summaries take that over. False when memory runs out.
 */
bool path_summaries_keep(const struct path_summaries *summaries, struct segment_tape *tape,
			 segment_list *kept);
void path_summaries_forget(struct path_summaries *summaries, segment_list kept);
void path_summaries_deinit(struct path_summaries *summaries);

#endif
