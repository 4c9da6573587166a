/* Tapes as segments. A path recurs very often, so it is summed up only once. */
#ifndef ANALYSIS_STACKS_PATH_SUMMARIES_H
#define ANALYSIS_STACKS_PATH_SUMMARIES_H

#include "analysis/stacks/segments.h"

/* Zero all but @functions. */
struct path_summaries {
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
struct sl_error *path_summaries_translate(struct path_summaries *summaries, const struct tape *tape,
					  struct segment_tape *ret);
/* For when the graph has been emptied. */
void path_summaries_forget(struct path_summaries *summaries);
void path_summaries_deinit(struct path_summaries *summaries);

#endif
