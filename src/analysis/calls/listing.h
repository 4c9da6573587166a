/* The two ways to fill a log of calls. */
#ifndef ANALYSIS_CALLS_LISTING_H
#define ANALYSIS_CALLS_LISTING_H

#include "analysis/calls/call_log.h"

struct call_question {
	const struct run_options *run;
	struct debug *debug;
	/* As in struct sl_call_list_options. */
	const char *function, *until;
	const struct sl_filter *filter;
};

bool is_probe_name(const char *name);

/*
 * From entry to return, on all cores. Without @exact_times, it takes few timestamps. In both, the
 * caller deinitialises the empty @log and @ledger even on failure.
 */
struct sl_error *log_calls(const struct call_question *question, bool exact_times,
			   struct call_log *log, struct ledger *ledger);
/* From one function or probe to another, block by block. */
struct sl_error *log_intervals(const struct call_question *question, struct call_log *log,
			       struct ledger *ledger);

#endif
