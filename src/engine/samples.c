#include "engine/samples.h"

#include <unistd.h>

#include "decode/spe/spe.h"
#include "formats/perf/samples.h"

#define SCRATCH_NAME "the scratch file for compressed samples (set TMPDIR to move it)"

/* A sample that waits for its turn. */
struct entry {
	uint64_t time_ns;
	/* NULL if it is in the scratch file. */
	const uint8_t *bytes;
	uint64_t scratch_offset;
	/* That of a SAMPLE record, or the index of the fragment that has an SPE record. */
	uint32_t number;
	uint16_t size_bytes, misc;
	bool is_spe;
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
	if (sample->tid == ID_UNKNOWN)
		placed->thread = space_process(space, sample->pid);
	if (sample->pid != ID_UNKNOWN && placed->thread->pid != sample->pid)
		placed->thread = space_thread(space, moment, sample->pid);
	placed->view = space_view(space, placed->thread->history, fragment_events(moment));
}

static struct sl_error *deliver(struct walker *walker)
{
	struct placed_sample *placed = &walker->placed;

	place(walker);
	if (placed->sample.pid == ID_UNKNOWN)
		placed->sample.pid = placed->thread->pid;
	walker->walk->visited++;
	return walker->walk->visit(walker->walk->context, placed);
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

static struct sl_error *take_spe_fragment(struct walker *walker, uint32_t index)
{
	struct sample_walk *walk = walker->walk;
	const struct fragment *fragment = &walk->recording->spe.fragments.items[index];
	struct spe_cursor cursor = spe_cursor_of(walk->recording, fragment);
	struct sample *sample = &walker->placed.sample;
	struct sl_error *error = NULL;

	while (!error && !walk->stop) {
		struct entry entry = { .bytes = cursor.rest.at, .number = index, .is_spe = true };
		enum spe_step step = spe_next(&cursor, sample);

		if (step == SPE_STEP_DONE)
			break;
		entry.time_ns = sample->time_ns ? sample->time_ns : fragment->time_ns;
		if (step == SPE_STEP_DAMAGE)
			walk->damaged++;
		else if (!walk->in_order)
			error = deliver(walker);
		else if (!vec_push(&walker->entries, entry))
			error = error_no_memory();
	}
	return error;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return COMPARE(a->time_ns, b->time_ns);
	if (a->number != b->number)
		return COMPARE(a->number, b->number);
	return COMPARE((uintptr_t)a->bytes, (uintptr_t)b->bytes);
}

static void read_again(const struct recording *recording, const struct entry *entry,
		       const uint8_t *scratch, struct sample *ret)
{
	const uint8_t *bytes = entry->bytes;

	if (entry->is_spe) {
		struct spe_cursor cursor =
			spe_cursor_of(recording, &recording->spe.fragments.items[entry->number]);

		read_bytes(&cursor.rest, (uint64_t)(bytes - cursor.rest.at));
		spe_next(&cursor, ret);
		return;
	}
	if (!bytes && entry->size_bytes)
		bytes = scratch + entry->scratch_offset;
	perf_sample_parse(recording, reader_of(bytes, entry->size_bytes), entry->misc,
			  entry->number, ret);
}

static struct sl_error *deliver_postponed(struct walker *walker)
{
	struct mapped_file scratch = { 0 };
	struct sl_error *error = NULL;

	if (walker->scratch_fd >= 0)
		error = file_map_fd(walker->scratch_fd, SCRATCH_NAME, &scratch);
	vec_sort(&walker->entries, compare_entries);
	for (size_t i = 0; i < walker->entries.count && !error && !walker->walk->stop; i++) {
		read_again(walker->walk->recording, &walker->entries.items[i], scratch.bytes,
			   &walker->placed.sample);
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

	for (uint32_t i = 0; i < walk->recording->spe.fragments.count && !error; i++)
		error = take_spe_fragment(&walker, i);
	if (!error)
		error = deliver_postponed(&walker);
	if (walker.scratch_fd >= 0)
		close(walker.scratch_fd);
	vec_deinit(&walker.entries);
	return error;
}
