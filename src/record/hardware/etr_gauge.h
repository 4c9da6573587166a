/*
 * When an ETR must be emptied. It has no interrupt, so we read its write pointer through
 * sysfs, as often as the fastest trace so far requires. A scatter-gather buffer's pointer
 * says nothing, and there the time since it was last emptied has to serve.
 */
#ifndef RECORD_HARDWARE_ETR_GAUGE_H
#define RECORD_HARDWARE_ETR_GAUGE_H

#include "os/sysfs.h"

/* Set the first three, and the rest to zeros. */
struct etr_gauge {
	const char *root, *name;
	/* Of an AUX buffer. The ETR's own is as large, if the kernel could allocate that. */
	uint64_t ring_bytes;

	/* These are known once it has been seen to capture. */
	uint64_t size_bytes, base;
	bool is_scattered;
	/* When it was last emptied or idle, and whether it has been found stopped since. */
	uint64_t empty_ms;
	bool was_stopped;
	uint64_t peak_bytes_per_ms;
	uint64_t wait_ms, next_look_ms;
};

/* For while something is traced into it. Does nothing before @next_look_ms. */
bool etr_gauge_is_due(struct etr_gauge *gauge, uint64_t time_ms);
/* It has handed over @size_bytes, or with 0, nothing is traced into it. */
void etr_gauge_note_empty(struct etr_gauge *gauge, uint64_t size_bytes, uint64_t time_ms);

#endif
