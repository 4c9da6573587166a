/* A trace unit's counters and comparators: which instructions it traces, and when it stamps. */
#ifndef BOARD_RESOURCES_H
#define BOARD_RESOURCES_H

#include "component.h"
#include "emulate/stretch.h"

#define TRCVICTLR 0x080

/* Whether the unit's registers leave nothing out but whole exception levels. */
bool resources_trace_all(const struct component *unit);
bool resources_trace_level(const struct component *unit, unsigned level);
/* The first instruction of @stretch that is traced, or NOWHERE. It obeys starts and stops. */
unsigned resources_first_traced(struct component *unit, const struct stretch *stretch,
				unsigned level);
/* Runs the counters. True if a timestamp was asked for. */
bool resources_count(struct component *unit, unsigned cycles);

#endif
