/* What a timed reader gives, as public events: instruction ranges, and the marks between them. */
#ifndef ANALYSIS_EVENTS_RANGES_H
#define ANALYSIS_EVENTS_RANGES_H

#include "analysis/interned.h"
#include "engine/timed_reader.h"

typedef VEC(struct sl_event) event_list;

struct ranges;

/* @options and @interned must outlive the result. */
struct sl_error *ranges_create(const struct run_options *options, struct interned *interned,
			       struct ranges **ret);
void ranges_destroy(struct ranges *ranges);
/*
 * Replaces @events with the next few hundred. There are none only at the end.
 * An SL_EVENT_TRACE_END closes each stream.
 */
struct sl_error *ranges_next(struct ranges *ranges, event_list *events);
/* For its ledger. */
const struct timed_reader *ranges_timed_reader(const struct ranges *ranges);

#endif
