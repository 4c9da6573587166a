/* From a recording to its call graph, or to its calls in order. */
#ifndef ANALYSIS_STACKS_STACK_REPORT_H
#define ANALYSIS_STACKS_STACK_REPORT_H

#include "analysis/stacks/calls.h"

/* Settles SL_MEASURE_AUTO, and refuses a measure that the recording lacks. */
struct sl_error *measure_choose(const struct recording *recording, enum sl_measure wanted,
				enum sl_measure *ret);

/* Fills in all of @ret, from @arena. */
struct sl_error *stack_report(struct arena *arena, const struct run_options *run,
			      struct debug *debug, const struct sl_stacks_options *options,
			      struct sl_stacks *ret);

struct stack_limit {
	size_t max_nodes;
	/*
	 * Keep to it as folding.h says, with no durations. That takes one thread, since what is
	 * folded depends on the order of work. Otherwise give up there, with no result or error.
	 */
	bool folds;
	bool was_reached;
};

/* Reads a tree that has call sites, once its call graph is made. */
struct site_reader {
	struct sl_error *(*read)(void *context, struct stacks *stacks,
				 const struct sl_stacks *graph);
	void *context;
	/* The filter on code leaves nothing out of that graph. */
	bool wants_all_code;
};

/* As stack_report(), which it is if @reader and @limit are NULL. */
struct sl_error *stack_report_with(struct arena *arena, const struct run_options *run,
				   struct debug *debug, const struct sl_stacks_options *options,
				   const struct site_reader *reader, struct stack_limit *limit,
				   struct sl_stacks *ret);

/* Gives a closed ledger the stacks that were lost or guessed. False when memory runs out. */
bool stacks_add_doubts(const struct stacks *stacks, struct ledger *ledger);

/* As sl_visit_calls(). Of @options only the filter and the time matter. */
struct sl_error *stack_visit(struct arena *arena, const struct run_options *run,
			     struct debug *debug, const struct sl_stacks_options *options,
			     const struct call_visitor *visitor, struct sl_stacks *ret);

#endif
