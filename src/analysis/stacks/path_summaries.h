/* Tapes as segments. A path recurs very often, so it is summed up only once. */
#ifndef ANALYSIS_STACKS_PATH_SUMMARIES_H
#define ANALYSIS_STACKS_PATH_SUMMARIES_H

#include "analysis/stacks/segments.h"

/* Zero all but @functions. */
struct summaries {
	struct functions *functions;
	/* Beside the graph's blocks and its paths. */
	VEC(struct slice) blocks, paths;
	segment_list of_blocks, of_paths;
};

/* A tape that needs no graph. All zeros is empty. */
struct segment_tape {
	segment_list segments;
	/* The @at of each is the index of a segment. */
	VEC(struct mark) marks;
};

/* Replaces what @ret holds. */
struct sl_error *summaries_translate(struct summaries *summaries, const struct tape *tape,
				     struct segment_tape *ret);
/* For when the graph has been emptied. */
void summaries_forget(struct summaries *summaries);
void summaries_deinit(struct summaries *summaries);

#endif
