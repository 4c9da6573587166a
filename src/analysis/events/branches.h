/* From ranges and marks to the jumps between them. */
#ifndef ANALYSIS_EVENTS_BRANCHES_H
#define ANALYSIS_EVENTS_BRANCHES_H

#include "analysis/events/ranges.h"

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

/*
 * Replaces @ret with the branches that @events complete. @by_source lies beside
 * @sources. False when memory runs out.
 */
bool branches_next(struct branches *by_source, const struct trace_source *sources,
		   const event_list *events, event_list *ret);

#endif
