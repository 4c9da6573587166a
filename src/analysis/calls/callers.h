/* The edges of the call graph, each by the lines that its calls were made from. */
#ifndef ANALYSIS_CALLS_CALLERS_H
#define ANALYSIS_CALLS_CALLERS_H

#include "analysis/stacks/stack_report.h"
#include "sightline_calls.h"
#include "symbols/debug.h"

/* What each struct sl_call_site is the start of. */
struct call_site {
	struct sl_call_site site;
	/* NULL if unknown. */
	const char *file;
	uint32_t line;
	/* Of the calls that are within no other of their callee. These add up to its total. */
	uint64_t outermost_instructions, outermost_cycles;
};

/*
 * Fills in all of @ret, from @arena. An export passes @entries_ret, and no keys, and gets each
 * function's first line. A filter on code then passes the stacks that go through that code, as for
 * a call graph, and not the edges that touch it.
 */
struct sl_error *callers_find(struct arena *arena, const struct run_options *run,
			      struct debug *debug, const struct sl_stacks_options *options,
			      const struct source_line **entries_ret, struct stack_limit *limit,
			      struct sl_callers *ret);

#endif
