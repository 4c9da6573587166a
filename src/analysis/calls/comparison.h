/*
 * What a few slow calls and some typical ones ran, side by side.
 *
 * A scope is a function as it was called from one place in another scope, so the scopes form a tree
 * of calls that knows its call sites. A spot is a segment in a scope. Both count what each group
 * did there, and a spot knows where the slow calls first came from.
 */
#ifndef ANALYSIS_CALLS_COMPARISON_H
#define ANALYSIS_CALLS_COMPARISON_H

#include "analysis/calls/call_log.h"
#include "sightline_calls.h"

enum call_group {
	GROUP_SLOW,
	GROUP_TYPICAL,
	GROUP_COUNT,
};

/* The first is the root, which is no function. Any other comes after its parent. */
struct call_scope {
	uint32_t parent, function;
	/* The first that the slow calls ran in it, or 0. */
	uint32_t first_spot;
	uint64_t entries[GROUP_COUNT];
	/* In the measure, without what it called. */
	double costs[GROUP_COUNT];
};

/* The first is none. */
struct spot {
	struct code *code;
	/* Of its last instruction; and of its first, when it first ran. */
	uint64_t offset, start;
	struct insn last;
	uint32_t scope;
	/* What its frame ran just before the slow calls first got here, or else the caller did. */
	uint32_t from;
	bool was_taken_from;
	/* Where the slow calls first went on, by whether its branch was taken; or 0. */
	uint32_t next[2];
	uint64_t runs[GROUP_COUNT], taken[GROUP_COUNT], runs_after_from[GROUP_COUNT];
	double costs[GROUP_COUNT];
};

struct compared_call {
	/* Beside as many scopes as it needs, if it is slow. */
	VEC(double) costs;

	/* The rest is private. */
	enum call_group group;
	uint64_t instructions_left, time;
	uint32_t last_spot;
	/* By depth; the first is the root's. */
	VEC(struct scope_frame) frames;
};

struct call_comparison {
	/* For the names of its functions. */
	struct stacks stacks;
	size_t counts[GROUP_COUNT];
	/* The slow ones come first. */
	VEC(struct compared_call) calls;
	VEC(struct call_scope) scopes;
	VEC(struct spot) spots;
};

/*
 * @calls are indexes into @log, as many as @counts say, of which none overlaps another. The caller
 * deinitialises @ret even on failure.
 */
struct sl_error *compare_calls(const struct call_log *log, const struct run_options *run,
			       struct debug *debug, enum sl_measure measure, const size_t *calls,
			       const size_t counts[GROUP_COUNT], struct call_comparison *ret);
void call_comparison_deinit(struct call_comparison *comparison);

#endif
