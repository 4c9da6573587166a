/*
 * Events as lines of text. There can be billions, so the text for each context, origin and target
 * is made once, and a branch's line is three copies and the digits of its time.
 */
#ifndef CLI_OUTPUT_EVENT_TEXT_H
#define CLI_OUTPUT_EVENT_TEXT_H

#include "output/event_code.h"

/* Where some text lies in the pool. */
struct label {
	/* Until it has been made, it is larger than any room there is. */
	uint32_t offset, size_bytes;
	/* What it shows of the last row that had it: an address, or a time but for its last digits.
	 */
	uint64_t shown;
};

/* By the number that rows have for it. */
struct labels {
	struct label *items;
	size_t count;
};

/* One thread's. */
struct event_text {
	struct output_view *view;
	struct event_code *code;
	/* A mask of enum event_field, without what the trace lacks. */
	unsigned fields;
	struct out pool;
	struct labels contexts, origins, targets;
	/* Where a branch's context has its time's decimals, counted from its end. */
	uint32_t decimals_from_end_bytes;
};

void event_text_init(struct event_text *text, struct output_view *view, struct event_code *code,
		     const struct sl_timing *timing);
void event_text_deinit(struct event_text *text);

/* In the columns of `perf script --itrace=b`. */
void event_text_branches(struct event_text *text, const struct sl_listing_part *part);
void event_text_ranges(struct event_text *text, const struct sl_listing_part *part);

#endif
