/* From ranges and marks to the jumps between them. */
#ifndef ANALYSIS_EVENTS_BRANCHES_H
#define ANALYSIS_EVENTS_BRANCHES_H

#include "analysis/events/ranges.h"

#define TAKEN_BRANCH (SL_FLAG_TAKEN | SL_FLAG_BRANCH)

enum branch_state {
	/* Nothing is known to have run just before. */
	AFTER_NOTHING,
	AFTER_RANGE,
	AFTER_EXCEPTION,
};

/* One for each source. All zeros is the start of a recording. */
struct branches {
	enum branch_state state;
	/* The range or exception whose destination is not known yet. */
	struct sl_event last;
	/* That exception came from code that was not decoded. */
	bool from_gap;
	/* Of the ranges since the last branch. */
	uint64_t cycles;
};

static inline bool range_has_branched(const struct sl_event *range)
{
	return (range->flags & TAKEN_BRANCH) == TAKEN_BRANCH;
}

/* Whether the next block would follow a whole range, with nothing between them. */
static inline bool branches_follow_on(const struct branches *branches, const struct ranges *ranges)
{
	return branches->state == AFTER_RANGE &&
	       branches->last.context == ranges->stream->context && !ranges->stream->has_open &&
	       !ranges->stream->next_flags;
}

/* For one who goes past such blocks by other means: @timed was the last, and @cycles are left. */
void branches_pass_block(struct branches *branches, struct ranges *ranges,
			 const struct timed_block *timed, uint64_t cycles);

/* Appends the branches that @events, of one source, complete. @ret has room for two for each. */
void branches_add(struct branches *branches, const event_list *events, event_list *ret);
/*
 * The same, straight from the timed blocks of the batch of @ranges, for as long as each is a range
 * that follows on from the last, as nearly all are. Returns how far it got. @ret has room for one
 * for each, and one more.
 */
size_t branches_add_run(struct branches *branches, struct ranges *ranges, size_t start, size_t end,
			event_list *ret);

#endif
