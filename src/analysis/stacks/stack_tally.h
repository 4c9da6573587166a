/* The costs of all stacks, and the durations of calls, from paths and on all cores. */
#ifndef ANALYSIS_STACKS_STACK_TALLY_H
#define ANALYSIS_STACKS_STACK_TALLY_H

#include "analysis/stacks/graft.h"
#include "engine/run.h"

/* All zeros is the quickest way. Each gives the same result, if it gives one. */
struct stack_method {
	/* On one thread, each source read only as far as the order asks for. */
	bool is_serial;
	/* With the full rules for every segment. */
	bool has_no_subtrees;
};

/*
 * Fills the tree of @stacks, and @durations unless that is NULL; they are not in time. If it sets
 * @again_ret, it has given up and changed @method, which is to be tried with fresh ones. The
 * caller deinitialises @ret in any case.
 */
struct sl_error *stack_tally(struct stacks *stacks, struct durations *durations,
			     const struct run_options *run, struct stack_method *method,
			     bool *again_ret, struct ledger *ret);
/* As stack_tally(), for an observer. @measure is that of a run's progress. */
struct sl_error *stack_tally_observed(struct stacks *stacks, const struct graft_observer *observer,
				      enum sl_measure measure, const struct run_options *run,
				      struct stack_method *method, bool *again_ret,
				      struct ledger *ret);

#endif
