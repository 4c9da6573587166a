/*
 * Events as lines of text. There can be billions, so the text for each context
 * and location is made once, and a line is three copies and the digits of its time.
 */
#ifndef CLI_OUTPUT_EVENT_TEXT_H
#define CLI_OUTPUT_EVENT_TEXT_H

#include "output/view.h"

/* Where some text lies in the pool. Its size is 0 until it has been made. */
struct label {
	uint32_t offset, size_bytes;
	/* What it shows of the last event that had it: an address, or a time's whole seconds. */
	uint64_t shown;
};

/* By the index of a context or a location. */
struct labels {
	struct label *items;
	size_t count;
};

/* For the events of one cursor. */
struct event_text {
	struct output_view *view;
	struct out pool;
	struct labels contexts, locations;
	bool has_time, has_cycles;
};

void event_text_init(struct event_text *text, struct output_view *view,
		     const struct sl_timing *timing);
void event_text_deinit(struct event_text *text);

/* In the columns of `perf script --itrace=b`. */
void event_text_branches(struct event_text *text, const struct sl_event *const *events,
			 size_t count);
void event_text_ranges(struct event_text *text, const struct sl_event *const *events, size_t count);

#endif
