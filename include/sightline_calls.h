/* libsightline: who called a function, which of its calls were slow, and why. */
#ifndef SIGHTLINE_CALLS_H
#define SIGHTLINE_CALLS_H

#include "sightline_stacks.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Callers and callees ---- */

struct sl_callers_options {
	size_t size;
	/* As in struct sl_stacks_options. */
	const enum sl_key *keys;
	size_t key_count;
	/* A filter on code passes the edges from and to that code. None may be on source lines. */
	const struct sl_filter *filter;
	/* As in struct sl_stacks_options. */
	const char *time;
	bool irqs_off;
	const char *contexts;
};

/* The part of an edge that one line of its caller has. */
struct sl_call_site {
	/* "FILE:LINE", or NULL if unknown. */
	const char *srcline;
	uint64_t calls, instructions, cycles;
};

/* All calls from one function to another. A tail call counts for the caller that it returns to. */
struct sl_call_edge {
	/* @caller is NULL for the outermost frames. */
	const struct sl_stack_function *caller, *callee;
	/* With all that the callee called. A call within another of this edge costs nothing more.
	 */
	uint64_t calls, instructions, cycles;
	/* Largest first. */
	const struct sl_call_site *const *sites;
	size_t site_count;
};

struct sl_callers {
	/* All that ran, whatever the filter on code; largest total first. */
	const struct sl_stack_function *const *functions;
	size_t function_count;
	/* Most cycles first, then most instructions. */
	const struct sl_call_edge *const *edges;
	size_t edge_count;
	const struct sl_ledger *ledger;
};

/* Fails with SL_ERROR_INPUT, and the reason, if the recording has no trace. */
SL_API struct sl_error *sl_callers_create(struct sl_recording *recording,
					  const struct sl_callers_options *options,
					  struct sl_callers **ret);
SL_API void sl_callers_destroy(struct sl_callers *callers);

/* ---- A function's calls, slowest first ---- */

struct sl_call_list_options {
	size_t size;
	/* As a filter takes a symbol. With @until it may be a probe, "sdt_PROVIDER:NAME". */
	const char *function;
	/* A function or a probe: a call lasts until its thread gets there, not until it returns. */
	const char *until;
	/* These two choose among the calls, by how each began. They change no call's number. */
	const struct sl_filter *filter;
	const char *time;
	/* What slow means. SL_MEASURE_NONE stands for SL_MEASURE_AUTO. */
	enum sl_measure measure;
	/* The most calls to list; 0 for all. The figures beside the list are of all. */
	size_t limit;
	/* Find the causes, which reads the trace of a few slow and typical calls again. */
	bool explains;
};

/* Where the slow calls leave the way of the typical ones. */
struct sl_parting {
	/* The branch. @srcline is "FILE:LINE", or NULL. */
	const char *dso, *symbol, *srcline;
	uint64_t symbol_offset;
	/* The way that the slow ones went, and the line that it led to, or NULL. */
	bool taken;
	const char *to_srcline;
	/* How often it went that way, in all the slow and all the typical calls that were compared.
	 */
	uint64_t slow_count, typical_count;
};

/* A function that only the slow calls called from there, or whose own code they ran more of. */
struct sl_cause {
	const char *dso, *symbol;
	/* How much more than a typical call the slow ones spent on it, on average, in the measure.
	 */
	uint64_t extra;
	/* NULL, or the cause that called it, and whose @extra includes this one's. */
	const struct sl_cause *within;
	/* The symbols from the listed function down to this one. An unknown one is NULL. */
	const char *const *path;
	size_t path_length;
	/* Its line with the most of that, or NULL. */
	const char *srcline;
	/* NULL if they took the same branches, but more slowly. */
	const struct sl_parting *parting;
};

struct sl_listed_call {
	/* From 1, in the order in which the calls of all threads began. */
	uint64_t number;
	const char *comm;
	int32_t pid, tid;
	/* Otherwise its end was not seen, and its figures are of the part that was. */
	bool is_whole;
	/* All that its thread ran in it. */
	uint64_t instructions, cycles;
	/* On the recording's clock. If @time is 0, neither is known. */
	uint64_t time, duration;
	/* Its largest cause, if it is one of the slow calls that were compared; else NULL. */
	const struct sl_cause *cause;
};

/* How many whole calls took from @min to @max, both included. */
struct sl_call_bin {
	uint64_t min, max, count;
};

struct sl_call_list {
	/* Slowest first, then by number. With the option @until, only whole ones. */
	const struct sl_listed_call *const *calls;
	size_t call_count;
	/* Whatever the limit: the calls whose start was seen, and those whose end was too. */
	uint64_t total_count, whole_count;
	/* Calls whose start was not seen. They have no number, and are in no other figure. */
	uint64_t unseen_count;
	/* Never SL_MEASURE_NONE or SL_MEASURE_AUTO. */
	enum sl_measure measure;
	/* Of the whole calls, exactly; 0 if there are none. */
	uint64_t min, median, p90, p99, max;
	/* Ascending, from the first that has a call to the last. */
	const struct sl_call_bin *const *bins;
	size_t bin_count;
	/* How many calls of each sort were compared, and what set them apart, largest first. */
	size_t slow_count, typical_count;
	const struct sl_cause *const *causes;
	size_t cause_count;
	const struct sl_ledger *ledger;
};

/* A function that never ran is no error: it has no calls. */
SL_API struct sl_error *sl_call_list_create(struct sl_recording *recording,
					    const struct sl_call_list_options *options,
					    struct sl_call_list **ret);
SL_API void sl_call_list_destroy(struct sl_call_list *list);

/*
 * From now on, all that is made from the recording's trace is of one call and what it called, and
 * so are the totals of its ledger. A list of calls has those that began within it, but their
 * numbers and its ledger are still the whole recording's. The arguments are as for that list; a
 * NULL @function gives back the whole recording. No cursor may be open.
 * @ret, which may be NULL, lasts until the next call of this.
 */
SL_API struct sl_error *sl_recording_narrow(struct sl_recording *recording, const char *function,
					    const char *until, uint64_t number,
					    const struct sl_listed_call **ret);

#ifdef __cplusplus
}
#endif

#endif
