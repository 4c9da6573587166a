/* Walking a run of perf.data records, and those that are compressed inside them. */
#ifndef FORMATS_PERF_RECORDS_H
#define FORMATS_PERF_RECORDS_H

#include "base/error.h"
#include "base/reader.h"
#include "formats/perf/format.h"

struct perf_record {
	uint32_t type;
	uint16_t misc;
	/* It came out of a compressed record, so @body lasts only until the next one. */
	bool unpacked;
	/* With the header, without the payload. */
	uint32_t size_bytes;
	/* Of the record, or of the compressed record in which it ends. */
	uint64_t file_offset;
	struct reader body;
	/*
	 * What follows an AUXTRACE or TRACING_DATA record, as far as the file has it.
	 * An unpacked record's is NULL here, and goes to the walk's @take_payload.
	 */
	const uint8_t *payload;
	uint64_t payload_bytes;
};

enum records_end {
	RECORDS_COMPLETE,
	RECORDS_CUT,
	RECORDS_DAMAGED,
};

struct perf_records {
	/* Optional: is given the payloads of unpacked AUXTRACE records, piece by piece. */
	struct sl_error *(*take_payload)(void *context, const void *bytes, size_t size_bytes);
	void *context;

	/* Once the walk is over: how it ended, and in which record. */
	enum records_end end;
	uint64_t end_offset;
	/* A failure that is not the file's. The caller takes it over. */
	struct sl_error *error;

	const uint8_t *file;
	struct reader rest;
	struct unpacker *unpacker;
};

/* A walk over @records, which lie in the mapping that starts at @file. */
struct perf_records perf_records_of(const uint8_t *file, struct reader records);
/* In file order; a compressed record comes before those in it. False when the walk is over. */
bool perf_records_next(struct perf_records *walk, struct perf_record *ret);
void perf_records_deinit(struct perf_records *walk);

/* As `perf report --stats` spells it; "UNKNOWN" for a type newer than this program. */
const char *perf_record_name(uint32_t type);

#endif
