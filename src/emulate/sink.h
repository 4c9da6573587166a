/*
 * A modelled trace sink with its AUX buffer: an ETR, which holds formatter
 * frames, or a TRBE, which holds the bytes as they are.
 */
#ifndef EMULATE_SINK_H
#define EMULATE_SINK_H

#include "formats/perf/writer.h"

/* Half of perf's default buffer, where the kernel wakes the recorder. */
#define SINK_WATERMARK_BYTES (2U << 20)

struct sink {
	bool raw;
	/* It is raw, and its AUX records have the flags of the SPE driver. */
	bool is_spe;
	/* Records are not written in the order of their times, as perf expects across rounds. */
	bool has_no_rounds;
	/* For snapshots: only the newest @capacity_bytes stay, and only sink_save() writes them. */
	bool overwrites;
	/* Of the CPU that writes to it. */
	uint8_t trace_id;
	/* If CPUs share an ETR, the next in the ring of their sinks; otherwise NULL. */
	struct sink *peer;
	/* What one AUX record can hold; 0 for no limit. A multiple of 16. */
	uint64_t capacity_bytes;
	/* Whose buffer it is, and the offset of @closed in it. */
	struct writer_trace place;
	/* The open record, unformatted, and how much of it is already gone. */
	byte_vec open;
	uint64_t dropped_bytes;
	/* Records that have ended and are not yet in the file. */
	byte_vec closed;
};

struct sink_totals {
	uint64_t kept_bytes, lost_bytes;
};

/* The first two return false when memory runs out. */
bool sink_add(struct sink *sink, const uint8_t *bytes, size_t size_bytes);
/* Writes the AUX record for what was added since the last one, here and to any peer. */
bool sink_end_record(struct sink *sink, struct perf_writer *writer,
		     const struct record_origin *origin, struct sink_totals *totals);
/* Writes the trace of the records that have ended. */
void sink_drain(struct sink *sink, struct perf_writer *writer);
/* The same for a sink that overwrites, for which the other does nothing. */
void sink_save(struct sink *sink, struct perf_writer *writer, struct sink_totals *totals);
void sink_deinit(struct sink *sink);

bool sink_at_watermark(const struct sink *sink);

#endif
