#include "run/samples.h"

#include <unistd.h>

#include "input/perf_samples.h"

#define SCRATCH_NAME "the scratch file for compressed samples (set TMPDIR to move it)"

/* A sample that waits for its turn. */
struct entry {
	uint64_t time_ns;
	/* NULL if it is in the scratch file. */
	const uint8_t *bytes;
	uint64_t scratch_offset;
	uint32_t number;
	uint16_t size_bytes, misc;
};

struct walker {
	struct sample_walk *walk;
	/* Its thread and view serve the next sample too, as a rule. */
	struct placed_sample placed;
	struct fragment moment;
	VEC(struct entry) entries;
	int scratch_fd;
	uint64_t scratch_bytes;
};

static void place(struct walker *walker)
{
	const struct space *space = walker->walk->space;
	struct placed_sample *placed = &walker->placed;
	const struct sample *sample = &placed->sample;
	struct fragment *moment = &walker->moment;

	if (placed->thread && moment->tid == sample->tid && moment->pid == sample->pid &&
	    moment->first_event == sample->first_event && moment->end_event == sample->end_event)
		return;
	*moment = (struct fragment){ .pid = sample->pid,
				     .tid = sample->tid,
				     .first_event = sample->first_event,
				     .end_event = sample->end_event };
	placed->thread = space_thread(space, moment, sample->tid);
	if (sample->pid != ID_UNKNOWN && placed->thread->pid != sample->pid)
		placed->thread = space_thread(space, moment, sample->pid);
	placed->view = space_view(space, placed->thread->history, fragment_events(moment));
}

static struct sl_error *deliver(struct walker *walker)
{
	place(walker);
	walker->walk->visited++;
	return walker->walk->visit(walker->walk->context, &walker->placed);
}

static struct sl_error *postpone(struct walker *walker, const struct perf_record *record,
				 uint32_t number)
{
	struct entry entry = { .time_ns = walker->placed.sample.time_ns,
			       .bytes = record->unpacked ? NULL : record->body.at,
			       .scratch_offset = walker->scratch_bytes,
			       .number = number,
			       .size_bytes = (uint16_t)record->body.left,
			       .misc = record->misc };
	struct sl_error *error = NULL;

	if (!vec_push(&walker->entries, entry))
		return error_no_memory();
	if (!record->unpacked)
		return NULL;
	if (walker->scratch_fd < 0)
		error = file_open_scratch(&walker->scratch_fd);
	walker->scratch_bytes += entry.size_bytes;
	return error ? error :
		       file_write(walker->scratch_fd, SCRATCH_NAME, record->body.at,
				  entry.size_bytes);
}

static struct sl_error *take_record(void *context, const struct perf_record *record,
				    uint32_t number)
{
	struct walker *walker = context;
	struct sample_walk *walk = walker->walk;

	if (!perf_sample_parse(walk->recording, record->body, record->misc, number,
			       &walker->placed.sample)) {
		walk->damaged++;
		return NULL;
	}
	return walk->in_order ? postpone(walker, record, number) : deliver(walker);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) :
					  COMPARE(a->number, b->number);
}

static struct sl_error *deliver_postponed(struct walker *walker)
{
	struct mapped_file scratch = { 0 };
	struct sl_error *error = NULL;

	if (walker->scratch_fd >= 0)
		error = file_map_fd(walker->scratch_fd, SCRATCH_NAME, &scratch);
	vec_sort(&walker->entries, compare_entries);
	for (size_t i = 0; i < walker->entries.count && !error && !walker->walk->stop; i++) {
		const struct entry *entry = &walker->entries.items[i];
		const uint8_t *bytes = entry->bytes;

		if (!bytes && entry->size_bytes)
			bytes = scratch.bytes + entry->scratch_offset;
		perf_sample_parse(walker->walk->recording, reader_of(bytes, entry->size_bytes),
				  entry->misc, entry->number, &walker->placed.sample);
		error = deliver(walker);
	}
	file_unmap(&scratch);
	return error;
}

struct sl_error *samples_walk(struct sample_walk *walk)
{
	struct walker walker = { .walk = walk, .scratch_fd = -1 };
	struct sl_error *error =
		perf_samples_visit(walk->recording, take_record, &walker, &walk->stop);

	if (!error)
		error = deliver_postponed(&walker);
	if (walker.scratch_fd >= 0)
		close(walker.scratch_fd);
	vec_deinit(&walker.entries);
	return error;
}
