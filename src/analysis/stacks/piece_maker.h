/* One thread's way from tapes to pieces. */
#ifndef ANALYSIS_STACKS_PIECE_MAKER_H
#define ANALYSIS_STACKS_PIECE_MAKER_H

#include "analysis/stacks/path_summaries.h"
#include "analysis/stacks/subtrees.h"

/* What pieces are to have. */
struct piece_options {
	const struct recording *recording;
	struct functions *functions;
	/* As in struct subtree_builder. */
	enum sl_measure measure;
	bool has_no_subtrees, has_no_costs;
	/* Each call, return, gap and exception is to be seen by the join, with its place. */
	bool shows_calls;
	/* Timestamps to put stints in order by; all that a clock needs. */
	bool orders_stints, dates_calls;
	/* Not even those that change little may be left out. */
	bool needs_all_timestamps;
	/* The functions whose calls are listed, or NULL. */
	const struct listed_name *listed;
};

/* Zero all but @options. */
struct piece_maker {
	const struct piece_options *options;
	struct path_summaries summaries;
	struct subtree_builder *builder;
	struct listed_functions listed;
	/* By source; NULL until needed. */
	struct stream_state **streams;
	/* In the order in which they were begun. */
	struct piece *first, *last;
};

void piece_maker_deinit(struct piece_maker *maker);
struct sl_error *piece_maker_read(struct piece_maker *maker, const struct tape *tape);
/* The source has no more for now. If it goes on, that is at the start of a window of cycles. */
struct sl_error *piece_maker_end(struct piece_maker *maker, const struct trace_source *source,
				 const struct fragment *fragment, bool ends_stream);
/* Due just before the graph is emptied. */
struct sl_error *piece_maker_forget_graph(struct piece_maker *maker);
size_t piece_maker_size_bytes(const struct piece_maker *maker);
/* Hands over the pieces so far, which may be none. */
struct sl_error *piece_maker_take(struct piece_maker *maker, struct piece **ret);

#endif
