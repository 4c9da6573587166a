/* What stood at an address when an event happened. */
#ifndef ANALYSIS_EVENTS_ADDRESS_H
#define ANALYSIS_EVENTS_ADDRESS_H

#include "analysis/interned.h"
#include "engine/run.h"

/* @event is of @fragment, and its context and locations are interned ones. */
struct sl_error *address_describe(const struct run_options *run, struct debug *debug,
				  const struct fragment *fragment, const struct sl_event *event,
				  uint64_t address, struct sl_address *ret);

#endif
