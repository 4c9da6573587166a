/*
 * Why and when each snapshot of a flight recording was taken, in a feature of our own, which perf
 * ignores. It is a u64 version, which is 1, and then entries in the order of their numbers:
 *
 *	u32 number, cause, pid, tid, signal
 *	u64 time, address, end
 *	a name, with its NUL
 *
 * A snapshot's trace is what the file holds before the offset `end`, and after the snapshot before
 * it. Threads that met triggers together have an entry each, with one number.
 */
#ifndef FORMATS_PERF_SNAPSHOTS_H
#define FORMATS_PERF_SNAPSHOTS_H

#include "base/reader.h"
#include "formats/perf/writer.h"

/* With its number, this makes the name of a snapshot's buffers. */
#define SNAPSHOT_PREFIX "snapshot-"
#define SNAPSHOT_TEXT_BYTES 512

enum snapshot_cause {
	SNAPSHOT_TRIGGER,
	SNAPSHOT_CRASH,
	SNAPSHOT_REQUEST,
	SNAPSHOT_END,
};

/* What is unknown, or does not apply, is 0 or NULL. */
struct snapshot_entry {
	/* From 1. */
	uint32_t number;
	enum snapshot_cause cause;
	int32_t pid, tid, signal;
	uint64_t time_ns;
	/* Of the trigger. */
	uint64_t address;
	const char *name;
};

/* The snapshot's trace has just been written. */
void perf_snapshots_write(struct perf_writer *writer, const struct snapshot_entry *entry);
/* Returns @text, which says why it was taken. */
const char *perf_snapshots_describe(const struct snapshot_entry *entry,
				    char text[static SNAPSHOT_TEXT_BYTES]);
/*
 * Adds a fact for each entry, and names the fragments' buffers. @chosen is NULL, or "N" or "N-M"
 * for the only snapshots whose fragments are to stay.
 */
struct sl_error *perf_snapshots_read(struct reader body, const char *chosen,
				     struct recording *recording);

#endif
