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

/* As sl_visit_calls(). Of @options only the filter and the time matter. */
struct sl_error *stack_visit(struct arena *arena, const struct run_options *run,
			     struct debug *debug, const struct sl_stacks_options *options,
			     const struct call_visitor *visitor, struct sl_stacks *ret);

#endif
