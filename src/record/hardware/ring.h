/* The kernel's buffers for one CPU or one thread: a ring of records, and perhaps one of trace. */
#ifndef RECORD_HARDWARE_RING_H
#define RECORD_HARDWARE_RING_H

#include "formats/perf/writer.h"

struct live_ring {
	/* The event that it is mapped from, which stays the caller's; -1 if there is none. */
	int fd;
	/* One of the two is ID_UNKNOWN. */
	int32_t cpu, tid;
	uint32_t index;
	bool has_aux;
	struct perf_event_mmap_page *control;
	uint8_t *records, *trace;
	uint64_t records_bytes, trace_bytes;
	/* The kernel overwrites old trace, and does not wait for us. */
	bool overwrites;
	/* How much trace is in the file or has been passed over. */
	uint64_t trace_tail;
};

/* Gets each record, which is valid only during the call. */
typedef void record_visitor(void *context, const struct perf_event_header *record);

/* The sizes are powers of two, of at least a page. Returns 0 or an errno. */
int ring_map(struct live_ring *ring, uint64_t records_bytes, uint64_t trace_bytes, bool overwrite);
void ring_unmap(struct live_ring *ring);
void ring_read_records(struct live_ring *ring, record_visitor *visit, void *context);
/* Writes the trace that is new, and returns its size. Stop an overwriting event first. */
uint64_t ring_copy_trace(struct live_ring *ring, struct perf_writer *writer);
/* How the counter that stamps trace converts to the time of records. */
struct clock_conversion ring_clock(const struct live_ring *ring);

#endif
