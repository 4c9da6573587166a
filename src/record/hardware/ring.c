#include "record/hardware/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static int map_trace(struct live_ring *ring, uint64_t size_bytes, bool overwrite)
{
	uint64_t offset = getpagesize() + ring->records_bytes;

	ring->control->aux_offset = offset;
	ring->control->aux_size = size_bytes;
	/* A reader that cannot write is not waited for. */
	void *trace = mmap(NULL, size_bytes, overwrite ? PROT_READ : PROT_READ | PROT_WRITE,
			   MAP_SHARED, ring->fd, (off_t)offset);

	if (trace == MAP_FAILED)
		return errno;
	ring->trace = trace;
	ring->trace_bytes = size_bytes;
	ring->overwrites = overwrite;
	return 0;
}

int ring_map(struct live_ring *ring, uint64_t records_bytes, uint64_t trace_bytes, bool overwrite)
{
	void *pages = mmap(NULL, getpagesize() + records_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			   ring->fd, 0);

	if (pages == MAP_FAILED)
		return errno;
	ring->control = pages;
	ring->records = (uint8_t *)pages + getpagesize();
	ring->records_bytes = records_bytes;
	return ring->has_aux ? map_trace(ring, trace_bytes, overwrite) : 0;
}

void ring_unmap(struct live_ring *ring)
{
	if (ring->trace)
		munmap(ring->trace, ring->trace_bytes);
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->records_bytes);
	ring->trace = NULL;
	ring->control = NULL;
}

void ring_read_records(struct live_ring *ring, record_visitor *visit, void *context)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;
	uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];

	while (tail < head) {
		/* Records are aligned to 8 bytes, so no header wraps. */
		size_t at = tail & (ring->records_bytes - 1), room = ring->records_bytes - at;
		const struct perf_event_header *record = (const void *)(ring->records + at);

		if (record->size < sizeof(*record))
			break;
		if (record->size > room) {
			memcpy(joined, record, room);
			memcpy((uint8_t *)joined + room, ring->records, record->size - room);
			record = (const void *)joined;
		}
		tail += record->size;
		visit(context, record);
	}
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

uint64_t ring_copy_trace(struct live_ring *ring, struct perf_writer *writer)
{
	if (!ring->trace)
		return 0;
	uint64_t head = __atomic_load_n(&ring->control->aux_head, __ATOMIC_ACQUIRE);
	uint64_t size_bytes = MIN(head - ring->trace_tail, ring->trace_bytes);
	uint64_t at = (head - size_bytes) & (ring->trace_bytes - 1);
	uint64_t first_bytes = MIN(size_bytes, ring->trace_bytes - at);
	/* In one record even if it wraps: perf looks for all of an AUX record in one. */
	struct writer_trace trace = {
		.buffer_index = ring->index,
		.cpu = ring->cpu,
		.tid = ring->tid,
		.offset = head - size_bytes,
		.bytes = ring->trace + at,
		.size_bytes = first_bytes,
		.wrapped = ring->trace,
		.wrapped_bytes = size_bytes - first_bytes,
	};

	if (!size_bytes)
		return 0;
	perf_write_trace(writer, &trace);
	ring->trace_tail = head;
	if (!ring->overwrites)
		__atomic_store_n(&ring->control->aux_tail, head, __ATOMIC_RELEASE);
	return size_bytes;
}

struct clock_conversion ring_clock(const struct live_ring *ring)
{
	const struct perf_event_mmap_page *page = ring->control;
	struct clock_conversion clock;
	uint32_t sequence;

	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		clock = (struct clock_conversion){
			.valid = page->cap_user_time_zero,
			.is_short = page->cap_user_time_short,
			.shift = page->time_shift,
			.mult = page->time_mult,
			.zero = page->time_zero,
			.cycles = page->time_cycles,
			.mask = page->time_mask,
		};
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (sequence & 1 || sequence != __atomic_load_n(&page->lock, __ATOMIC_RELAXED));
	return clock;
}
