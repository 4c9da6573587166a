/*
 * What a recorder knew to be missing, in a feature of our own, which perf ignores. It is a
 * u64 version, which is 1, and then a u64 count for each kind of omission. Kinds are only added.
 */
#ifndef FORMATS_PERF_OMISSIONS_H
#define FORMATS_PERF_OMISSIONS_H

#include "base/reader.h"
#include "formats/perf/writer.h"

enum omission {
	/* The recording stopped at its largest size. */
	OMITTED_AT_MAX_SIZE,
	/* Threads and processes that were started, and not followed. */
	OMITTED_THREADS,
	/* Processes that still ran when the program ended. */
	OMITTED_SURVIVORS,
	/* Turns that threads had on CPUs which cannot trace. */
	OMITTED_TURNS,
	/* Snapshots before which threads ran on for a moment, with their trace stopped. */
	OMITTED_AT_SNAPSHOTS,
	OMISSION_COUNT,
};

struct omissions {
	uint64_t counts[OMISSION_COUNT];
};

/* Writes nothing if all are 0. */
void perf_omissions_write(struct perf_writer *writer, const struct omissions *omissions);
/* Adds a gap for each kind. The recording has its fragments. */
struct sl_error *perf_omissions_read(struct reader body, struct recording *recording);

#endif
