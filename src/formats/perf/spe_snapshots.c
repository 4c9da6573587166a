#include "formats/perf/spe_snapshots.h"

#define RING_MAX_BYTES ((uint64_t)1 << 32)

/* The AUX records of one buffer that have bytes. */
typedef VEC(struct marker *) aux_list;

static uint64_t end_of(const struct marker *aux)
{
	return aux->offset + aux->size_bytes;
}

/* A power of two, of which a lap fills more than half. 0 if the offsets never wrap. */
static uint64_t find_ring_bytes(const aux_list *records)
{
	uint64_t furthest = 0, ring_bytes = 1;
	bool wraps = false;

	vec_for_each(aux, records) {
		wraps |= (*aux)->offset < furthest;
		furthest = MAX(furthest, end_of(*aux));
	}
	if (!wraps || furthest > RING_MAX_BYTES)
		return 0;
	while (ring_bytes < furthest)
		ring_bytes *= 2;
	return ring_bytes;
}

static void unwrap_records(const aux_list *records, uint64_t ring_bytes)
{
	uint64_t lap_start = 0, end = 0;

	vec_for_each(aux, records) {
		if (lap_start + (*aux)->offset < end)
			lap_start += ring_bytes;
		(*aux)->offset += lap_start;
		end = end_of(*aux);
	}
}

/*
 * The event is stopped for a snapshot, so an AUX record ends where the snapshot does. It is the
 * last one before it in the file, or was copied later, before the next snapshot. If it was lost,
 * the snapshot is taken to end as early as it can.
 */
static void unwrap_payloads(struct aux_buffer *buffer, const aux_list *records, uint64_t ring_bytes)
{
	struct marker *const *list = records->items;
	size_t last = 0;

	vec_for_each(payload, &buffer->payloads) {
		bool is_last = payload == vec_last(&buffer->payloads);
		uint64_t head = payload_end(payload), end;

		while (last + 1 < records->count &&
		       list[last + 1]->file_offset < payload->file_offset)
			last++;
		end = end_of(list[last]) + ((head - end_of(list[last])) & (ring_bytes - 1));
		for (size_t i = last; i < records->count &&
				      (is_last || list[i]->file_offset < payload[1].file_offset);
		     i++) {
			/* The head counts the payload's padding too. */
			uint64_t past_bytes = (head - end_of(list[i])) & (ring_bytes - 1);

			if (past_bytes < sizeof(uint64_t)) {
				end = end_of(list[i]) + past_bytes;
				break;
			}
		}
		if (end >= payload->size_bytes && end <= INT64_MAX)
			payload->offset = end - payload->size_bytes;
	}
}

struct sl_error *perf_spe_snapshots_unwrap(struct perf_buffers *buffers,
					   struct perf_timeline *timeline)
{
	aux_list *lists = calloc(buffers->list.count + 1, sizeof(*lists));
	bool fits = true;

	if (!lists)
		return error_no_memory();
	vec_for_each(marker, &timeline->markers) {
		uint32_t index = perf_buffers_find(buffers, marker->cpu, marker->tid);

		if (fits && marker->size_bytes && index != MAP_NONE)
			fits = vec_push(&lists[index], marker);
	}
	for (size_t i = 0; i < buffers->list.count; i++) {
		uint64_t ring_bytes = fits ? find_ring_bytes(&lists[i]) : 0;

		if (ring_bytes) {
			unwrap_records(&lists[i], ring_bytes);
			unwrap_payloads(&buffers->list.items[i], &lists[i], ring_bytes);
		}
		vec_deinit(&lists[i]);
	}
	free(lists);
	return fits ? NULL : error_no_memory();
}
