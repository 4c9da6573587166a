/* The trace bytes of a perf.data: AUXTRACE payloads, by the AUX buffer that they were copied from.
 */
#ifndef FORMATS_PERF_BUFFERS_H
#define FORMATS_PERF_BUFFERS_H

#include "formats/perf/records.h"
#include "recording/recording.h"

struct payload {
	/* In its buffer's stream. */
	uint64_t offset, size_bytes;
	/* NULL, until the buffers are finished, if they are in the scratch file. */
	const uint8_t *bytes;
	uint64_t scratch_offset;
	uint64_t file_offset;
};

struct aux_buffer {
	int32_t cpu, tid;
	/* Once finished: each starts no earlier, and ends later, than the one before. */
	VEC(struct payload) payloads;
};

/* All zeros is empty. */
struct perf_buffers {
	VEC(struct aux_buffer) list;
	/* Buffers belong to threads, not to CPUs. */
	bool per_thread;
	struct map by_owner;
	/* Holds trace that was compressed. */
	bool has_scratch;
	int scratch_fd;
	uint64_t scratch_bytes;
	/* What has been unpacked or is about to be, records too, and what may be. */
	uint64_t unpacked_bytes, allowed_bytes;
};

/* Sets how much may be unpacked from files of this size. */
void perf_buffers_allow(struct perf_buffers *buffers, uint64_t file_bytes);
/* Counts an unpacked record and the payload that it declares, or refuses them. */
struct sl_error *perf_buffers_charge(struct perf_buffers *buffers, uint64_t size_bytes,
				     uint64_t payload_bytes);
/* Takes in an AUXTRACE record. */
struct sl_error *perf_buffers_add(struct perf_buffers *buffers, struct perf_record *record);
/* A walk's take_payload, with the buffers as its context. */
struct sl_error *perf_buffers_spill(void *context, const void *bytes, size_t size_bytes);
/* Unpacks and orders the payloads. @compressed: the file has compressed records. */
struct sl_error *perf_buffers_finish(struct perf_buffers *buffers, bool compressed,
				     bool snapshot_mode, struct recording *recording);
/* The index of the buffer that a thread on a CPU writes to, or MAP_NONE. */
uint32_t perf_buffers_find(const struct perf_buffers *buffers, int32_t cpu, int32_t tid);
void perf_buffers_deinit(struct perf_buffers *buffers);

static inline uint64_t payload_end(const struct payload *payload)
{
	return payload->offset + payload->size_bytes;
}

#endif
