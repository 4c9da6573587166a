/*
 * One CPU's modelled trace unit, for emulated programs and systems alike: told of each waypoint
 * and exception, it decides which packets follow. Its owner says where tracing begins and ends.
 */
#ifndef EMULATE_TRACER_H
#define EMULATE_TRACER_H

#include "emulate/speculation.h"

struct tracer {
	/* Since the last count. The owner adds to them. */
	uint64_t cycles;
	/* The next waypoint or exception calls tracer_mark_time(). */
	bool wants_timestamp;
	/* When the pacing counter next asks for a timestamp, and when there is room for one. */
	uint64_t request_ns, room_ns;
	/* The waypoints that the request has waited for. */
	unsigned passed_over;
	struct etm_encoder encoder;
	struct speculation speculation;
};

void tracer_init(struct tracer *tracer, const struct etm_features *features);
/* Gives the time, unless timestamps are off or only follow syncs. */
void tracer_mark_time(struct tracer *tracer, uint64_t time_ns);
/* Ends an AUX record's trace. */
void tracer_flush(struct tracer *tracer, uint64_t time_ns);
/* @stretch ends in a waypoint, which led to @next_address at @time_ns. */
void tracer_waypoint(struct tracer *tracer, const struct stretch *stretch, uint64_t next_address,
		     uint64_t time_ns);
/* All before @return_address was executed. */
void tracer_exception(struct tracer *tracer, enum etm_exception_type type, uint64_t return_address,
		      uint64_t time_ns);

#endif
