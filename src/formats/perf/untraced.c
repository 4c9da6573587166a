#include "formats/perf/untraced.h"

#include <inttypes.h>

#include "formats/perf/start_syncs.h"

/* Records with the same bytes are found by this much of their end. */
#define KEY_BYTES 48

/* What is known of one source's CPU, as the markers go by. */
struct cpu_state {
	/* Its starts whose trace has not been seen. */
	uint32_t owed;
	const struct marker *latest;
	/* Its last AUX record that had trace, and the marker before that one. */
	const struct marker *drain, *opening;
	bool is_listed;
};

struct auditor {
	const struct perf_timeline *timeline;
	const struct perf_etm *etm;
	struct recording *recording;
	bool counts_starts;
	/* By source. */
	struct cpu_state *cpus;
	/* The sources that may owe something. */
	VEC(uint32_t) owing;
	/* From the hash of how a record ends to the source that last drained such a one. */
	struct map drainer_of_end;
	struct start_syncs *syncs;
	/* A repeat was dropped, and no fragment shows the loss yet. */
	bool has_open_loss;
	uint64_t repeats, repeated_bytes;
	/* Starts on CPUs that have no trace unit, and the first of them. */
	uint64_t strays;
	const struct marker *first_stray;
};

static struct fragment *fragment_of(const struct auditor *auditor, const struct marker *aux)
{
	return &auditor->recording->fragments.items[aux->fragment];
}

/* After a loss that has its gap, there is no telling which starts it took. */
static void forgive(struct auditor *auditor)
{
	vec_for_each(source, &auditor->owing) {
		auditor->cpus[*source].owed = 0;
		auditor->cpus[*source].is_listed = false;
	}
	auditor->owing.count = 0;
}

static bool note_start(struct auditor *auditor, uint32_t source, const struct marker *start)
{
	struct cpu_state *cpu = &auditor->cpus[source];

	/* An ETE sends nothing until it has something to trace. */
	if (!start->is_silent ||
	    auditor->recording->sources.items[source].protocol != PROTOCOL_ETMV4)
		return true;
	cpu->owed++;
	if (cpu->is_listed)
		return true;
	cpu->is_listed = true;
	return vec_push(&auditor->owing, source);
}

/* Where the ring lacked room, only the newest bytes are kept, under a barrier. */
static bool have_same_bytes(const struct fragment *a, const struct fragment *b)
{
	const struct fragment *shorter = a->size_bytes < b->size_bytes ? a : b;
	size_t size_bytes = shorter->size_bytes;

	if (a->size_bytes != b->size_bytes && !shorter->lost_before)
		return false;
	if (a->lost_before || b->lost_before)
		size_bytes -= MIN(size_bytes, FRAME_BYTES);
	return size_bytes && !memcmp(a->bytes + a->size_bytes - size_bytes,
				     b->bytes + b->size_bytes - size_bytes, size_bytes);
}

/*
 * With no timestamps, a CPU that does the same work twice rightly makes the same trace twice.
 * It is a repeat only if another CPU was using the sink.
 */
static bool had_company(const struct cpu_state *cpu, const struct marker *aux)
{
	for (const struct marker *marker = cpu->opening; marker < aux; marker++)
		if (marker->is_silent && marker->cpu != aux->cpu)
			return true;
	return false;
}

static uint64_t hash_end(const struct fragment *fragment)
{
	size_t size_bytes = MIN(fragment->size_bytes, KEY_BYTES);

	return hash_bytes(fragment->bytes + fragment->size_bytes - size_bytes, size_bytes);
}

/* Frames of mere padding are all alike. */
static bool names_a_source(const struct fragment *fragment)
{
	for (size_t at = 0; at < fragment->size_bytes; at += 2) {
		uint8_t byte = fragment->bytes[at];

		if (byte & 1 && byte >> 1 != TRACE_ID_PADDING && byte >> 1 != TRACE_ID_NONE)
			return true;
	}
	return false;
}

/* Whether what @source drained at @aux is what @earlier drained last. */
static bool is_repeat(const struct auditor *auditor, uint32_t source, const struct marker *aux,
		      uint32_t earlier)
{
	const struct trace_source *sources = auditor->recording->sources.items;
	const struct cpu_state *cpu = earlier == MAP_NONE ? NULL : &auditor->cpus[earlier];
	const struct fragment *fragment = fragment_of(auditor, aux);

	if (!cpu || !have_same_bytes(fragment_of(auditor, cpu->drain), fragment) ||
	    !names_a_source(fragment))
		return false;
	if (earlier == source)
		return auditor->timeline->is_by_time && had_company(cpu, aux);
	/* Two CPUs that have one id, each in a sink of its own, can make the same bytes too. */
	return sources[earlier].trace_id != sources[source].trace_id;
}

/* Settles what the CPUs owe that have trace in @aux. Returns whether any of that is lost. */
static bool settle(struct auditor *auditor, uint32_t drainer, const struct marker *aux)
{
	const struct recording *recording = auditor->recording;
	const struct fragment *fragment = fragment_of(auditor, aux);
	const uint16_t *source_of_id = recording->sinks.items[fragment->origin].source_of_id;
	uint32_t wanted[TRACE_ID_COUNT] = { 0 }, found[TRACE_ID_COUNT];
	bool is_lost = false;
	size_t kept = 0;

	vec_for_each(source, &auditor->owing) {
		const struct cpu_state *cpu = &auditor->cpus[*source];
		uint8_t id = recording->sources.items[*source].trace_id;

		if (source_of_id[id] == *source)
			wanted[id] = cpu->owed + (*source == drainer && cpu->latest->is_start);
	}
	start_syncs_count(auditor->syncs, fragment, wanted, found);
	vec_for_each(source, &auditor->owing) {
		struct cpu_state *cpu = &auditor->cpus[*source];
		uint8_t id = recording->sources.items[*source].trace_id;

		/* A CPU with no bytes here may write to another sink. */
		if (source_of_id[id] == *source && (found[id] || *source == drainer)) {
			uint32_t missing = wanted[id] - MIN(found[id], wanted[id]);

			/* The record of a start comes before the start, which may be yet to come.
			 */
			cpu->owed = missing && cpu->latest->is_silent;
			is_lost |= missing > cpu->owed;
		}
		cpu->is_listed = cpu->owed;
		if (cpu->is_listed)
			auditor->owing.items[kept++] = *source;
	}
	auditor->owing.count = kept;
	return is_lost;
}

static bool take_drain(struct auditor *auditor, uint32_t source, const struct marker *aux)
{
	struct fragment *fragment = fragment_of(auditor, aux);
	struct cpu_state *cpu = &auditor->cpus[source];
	uint64_t key = hash_end(fragment);

	if (is_repeat(auditor, source, aux, map_get(&auditor->drainer_of_end, key, 0))) {
		auditor->repeats++;
		auditor->repeated_bytes += fragment->size_bytes;
		auditor->has_open_loss = true;
		fragment->size_bytes = 0;
		forgive(auditor);
		return true;
	}
	if (fragment->lost_before)
		forgive(auditor);
	if (auditor->owing.count) {
		if (!auditor->syncs)
			auditor->syncs = start_syncs_create();
		if (!auditor->syncs)
			return false;
		auditor->has_open_loss |= settle(auditor, source, aux);
	}
	if (auditor->has_open_loss && !fragment->lost_before)
		fragment->lost_before = GAP_UNTRACED;
	auditor->has_open_loss = false;
	cpu->drain = aux;
	cpu->opening = cpu->latest ? cpu->latest : auditor->timeline->markers.items;
	return map_put(&auditor->drainer_of_end, key, 0, source);
}

static bool take_marker(struct auditor *auditor, const struct marker *marker)
{
	uint32_t source = map_get(&auditor->etm->source_of_cpu, (uint64_t)marker->cpu, 0);
	bool fits = true;

	if (source == MAP_NONE) {
		if (marker->is_silent && marker->cpu != ID_UNKNOWN && !auditor->strays++)
			auditor->first_stray = marker;
		return true;
	}
	if (marker->is_start)
		fits = !auditor->counts_starts || note_start(auditor, source, marker);
	else if (marker->fragment != MAP_NONE &&
		 fragment_of(auditor, marker)->framing == FRAMING_FRAMES)
		fits = take_drain(auditor, source, marker);
	else if (marker->size_bytes || marker->flags & AUX_TRUNCATED)
		forgive(auditor);
	auditor->cpus[source].latest = marker;
	return fits;
}

/* CPUs whose ids tell nothing have a gap of their own. */
static bool owes_at_end(const struct auditor *auditor)
{
	const struct recording *recording = auditor->recording;

	vec_for_each(source, &auditor->owing) {
		const struct trace_source *unit = &recording->sources.items[*source];
		uint32_t sink = perf_etm_origin(auditor->etm, FRAMING_FRAMES, unit->cpu);

		if (recording->sinks.items[sink].source_of_id[unit->trace_id] == *source)
			return true;
	}
	return false;
}

static struct sl_error *report(struct auditor *auditor)
{
	struct recording *recording = auditor->recording;
	struct sl_error *error = NULL;
	size_t kept = 0;

	vec_for_each(fragment, &recording->fragments)
		if (fragment->size_bytes)
			recording->fragments.items[kept++] = *fragment;
	recording->fragments.count = kept;
	if (kept && !vec_last(&recording->fragments)->lost_after &&
	    (auditor->has_open_loss || owes_at_end(auditor)))
		vec_last(&recording->fragments)->lost_after = GAP_UNTRACED;
	if (auditor->repeats)
		error = recording_add_fact(recording, "repeated AUX records",
					   "%" PRIu64 ", of %" PRIu64 " bytes; left out",
					   auditor->repeats, auditor->repeated_bytes);
	if (error || !auditor->strays)
		return error;
	return recording_add_gap(
		recording, GAP_UNTRACED, auditor->strays, 0,
		"%s: threads ran on CPUs that have no trace unit in the recording, the first on CPU %d; keep the program on the others (taskset)",
		recording->path, auditor->first_stray->cpu);
}

struct sl_error *perf_untraced_find(const struct perf_timeline *timeline,
				    const struct perf_etm *etm, bool is_whole,
				    struct recording *recording)
{
	struct auditor auditor = { .timeline = timeline,
				   .etm = etm,
				   .recording = recording,
				   .counts_starts = is_whole && timeline->is_by_time &&
						    !timeline->has_unannounced &&
						    !etm->snapshot_mode };
	struct sl_error *error;
	bool fits;

	/* A thread's own buffer has a sink to itself, and the emulator's sinks do not race. */
	if (recording->per_thread || recording->emulated)
		return NULL;
	auditor.cpus = calloc(recording->sources.count + 1, sizeof(*auditor.cpus));
	fits = auditor.cpus;
	vec_for_each(marker, &timeline->markers)
		fits = fits && take_marker(&auditor, marker);
	error = fits ? report(&auditor) : error_no_memory();
	free(auditor.cpus);
	vec_deinit(&auditor.owing);
	map_deinit(&auditor.drainer_of_end);
	start_syncs_destroy(auditor.syncs);
	return error;
}

struct sl_error *perf_untraced_find_emulated(const struct perf_timeline *timeline,
					     struct recording *recording)
{
	uint64_t count = 0;

	vec_for_each(marker, &timeline->markers)
		count += marker->is_start && marker->tid == ID_UNKNOWN && marker->cpu == ID_UNKNOWN;
	if (!count || !recording->emulated)
		return NULL;
	return recording_add_gap(
		recording, GAP_UNTRACED, count, 0,
		"%s: threads ran that the emulator did not follow: there were too many at once, or they outlived the program; use fewer, or have the program wait for them",
		recording->path);
}
