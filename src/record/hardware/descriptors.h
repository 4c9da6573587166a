/* A plan's events, open on each CPU and thread, and the rings that they write to. */
#ifndef RECORD_HARDWARE_DESCRIPTORS_H
#define RECORD_HARDWARE_DESCRIPTORS_H

#include <sys/resource.h>

#include "record/hardware/plan.h"
#include "record/hardware/ring.h"

struct descriptor {
	int fd;
	const struct live_event *event;
	struct live_ring *ring;
	pid_t tid;
};

/* All zeros is none. */
struct descriptors {
	VEC(struct descriptor) list;
	/* Some may be unmapped: those of threads that ended first. */
	VEC(struct live_ring) rings;
};

struct buffer_sizes {
	uint64_t records_bytes, trace_bytes;
};

/* What each ring will be, unless the limit on locked memory forces less. */
struct buffer_sizes descriptors_buffer_sizes(const struct plan *plan);
/* @child is what is recorded if the plan has no other target. Fills in the events' ids. */
struct sl_error *descriptors_open(struct descriptors *descriptors, struct plan *plan, pid_t child);
/* Enables or disables the event that carries the side band, or else all the others. */
void descriptors_switch(const struct descriptors *descriptors, bool side_band, bool on);
/* The same for what writes trace: to @ring, or with NULL to any. */
void descriptors_switch_trace(const struct descriptors *descriptors, const struct live_ring *ring,
			      bool on);
/* All the records that found no room; 0 before Linux 6.0, which does not say. */
uint64_t descriptors_count_lost(const struct descriptors *descriptors);
void descriptors_deinit(struct descriptors *descriptors);

/* Of open files. False if it is @needed already, or cannot go higher. */
bool raise_descriptor_limit(rlim_t needed);

#endif
