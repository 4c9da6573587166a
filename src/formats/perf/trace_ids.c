#include "formats/perf/trace_ids.h"

#include "recording/frames.h"

/* What Linux gives a CPU: up to 6.2 always, even past the valid ids; since then if it is free. */
#define PREFERRED_ID(cpu) (0x10 + 2 * (int64_t)(cpu))

/* What the records say of one source. */
struct usage {
	bool has_hw_id, ran;
	/* It stopped without emptying its sink, so another CPU did. */
	bool shares_sink;
};

struct assigner {
	struct perf_etm *etm;
	struct recording *recording;
	/* By source. */
	struct usage *usages;
	/* Only the CPUs that have records can have made trace. */
	bool knows_who_ran;
	bool has_frames;
};

static bool add_sink(struct recording *recording)
{
	struct trace_sink sink;

	for (size_t id = 0; id < TRACE_ID_COUNT; id++)
		sink.source_of_id[id] = SOURCE_UNKNOWN;
	return vec_push(&recording->sinks, sink);
}

static bool is_usable(uint8_t trace_id)
{
	return trace_id != TRACE_ID_PADDING && trace_id != TRACE_ID_NONE;
}

/* The first claim to an id stands. */
static void claim_id(struct trace_sink *sink, uint8_t trace_id, uint32_t source)
{
	if (is_usable(trace_id) && sink->source_of_id[trace_id] == SOURCE_UNKNOWN)
		sink->source_of_id[trace_id] = (uint16_t)source;
}

static void read_markers(struct assigner *assigner, const struct perf_timeline *timeline)
{
	bool has_starts = false;

	vec_for_each(marker, &timeline->markers) {
		uint32_t source = perf_etm_source(assigner->etm, marker->cpu);

		has_starts |= marker->is_start && marker->cpu != ID_UNKNOWN;
		assigner->has_frames |= marker->size_bytes && !(marker->flags & AUX_RAW);
		if (source == MAP_NONE || marker->cpu == ID_UNKNOWN)
			continue;
		assigner->usages[source].ran = true;
		assigner->usages[source].shares_sink |=
			marker->is_silent && !assigner->recording->per_thread;
	}
	assigner->knows_who_ran &= has_starts;
}

static bool may_have_run(const struct assigner *assigner, uint32_t source)
{
	return assigner->usages[source].ran || !assigner->knows_who_ran;
}

static struct sl_error *apply_hw_id(struct assigner *assigner, const struct hw_id *id,
				    struct map *sink_of_id)
{
	struct recording *recording = assigner->recording;
	uint32_t source = perf_etm_source(assigner->etm, id->cpu);
	uint8_t trace_id = id->value & (TRACE_ID_COUNT - 1);
	uint32_t sink_id = bit_field(id->value, 39, 8);
	uint32_t sink = map_get(sink_of_id, sink_id, 0);

	if (bit_field(id->value, 63, 60))
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"%s: its trace ids (AUX_OUTPUT_HW_ID) are in version %u, and only 0 is known; use a newer sightline",
			recording->path, bit_field(id->value, 63, 60));
	if (source == MAP_NONE)
		return NULL;
	assigner->usages[source].has_hw_id = true;
	recording->sources.items[source].trace_id = trace_id;
	claim_id(&recording->sinks.items[0], trace_id, source);
	if (!bit_field(id->value, 59, 56) || id->cpu == ID_UNKNOWN)
		return NULL;
	if (sink == MAP_NONE) {
		sink = (uint32_t)recording->sinks.count;
		if (!add_sink(recording) || !map_put(sink_of_id, sink_id, 0, sink))
			return error_no_memory();
	}
	claim_id(&recording->sinks.items[sink], trace_id, source);
	return map_put(&assigner->etm->sink_of_cpu, (uint64_t)id->cpu, 0, sink) ? NULL :
										  error_no_memory();
}

/* A CPU whose record was lost has its preferred id, in whichever sink it writes to. */
static void make_up_for_lost_ids(const struct assigner *assigner)
{
	struct recording *recording = assigner->recording;

	for (uint32_t i = 0; i < recording->sources.count; i++) {
		struct trace_source *source = &recording->sources.items[i];
		int64_t id = PREFERRED_ID(source->cpu);

		if (assigner->usages[i].has_hw_id || !may_have_run(assigner, i) ||
		    id >= TRACE_ID_RESERVED)
			continue;
		source->trace_id = (uint8_t)id;
		vec_for_each(sink, &recording->sinks)
			claim_id(sink, source->trace_id, i);
	}
}

/* Gives the CPU's own buffer a sink in which its id means it. */
static bool add_own_sink(const struct assigner *assigner, uint32_t index)
{
	struct recording *recording = assigner->recording;
	const struct trace_source *source = &recording->sources.items[index];
	struct trace_sink sink = recording->sinks.items[0];

	claim_id(&sink, source->trace_id, index);
	return vec_push(&recording->sinks, sink) &&
	       map_put(&assigner->etm->sink_of_cpu, (uint64_t)source->cpu, 0,
		       (uint32_t)recording->sinks.count - 1);
}

/*
 * Ids have 7 bits, so from CPU 56 up they are null or repeat. A repeated id still tells whose trace
 * it is if only one of its CPUs ran, or if each emptied the sink itself whenever it stopped.
 */
static struct sl_error *use_metadata(const struct assigner *assigner)
{
	struct recording *recording = assigner->recording;
	const struct trace_source *sources = recording->sources.items, *first = NULL;
	uint32_t users[TRACE_ID_COUNT] = { 0 }, nameless = 0;
	bool is_mixed[TRACE_ID_COUNT] = { 0 };

	for (uint32_t i = 0; i < recording->sources.count; i++) {
		users[sources[i].trace_id] += may_have_run(assigner, i);
		is_mixed[sources[i].trace_id] |=
			assigner->usages[i].shares_sink ||
			(!assigner->knows_who_ran && !recording->per_thread);
	}
	for (uint32_t i = 0; i < recording->sources.count; i++)
		if (users[sources[i].trace_id] == may_have_run(assigner, i))
			claim_id(&recording->sinks.items[0], sources[i].trace_id, i);
	for (uint32_t i = 0; i < recording->sources.count && assigner->has_frames; i++) {
		uint8_t id = sources[i].trace_id;

		if (!may_have_run(assigner, i) || (is_usable(id) && users[id] == 1))
			continue;
		if (is_usable(id) && !is_mixed[id] && assigner->usages[i].ran) {
			if (!add_own_sink(assigner, i))
				return error_no_memory();
		} else if (!nameless++) {
			first = &sources[i];
		}
	}
	if (!first)
		return NULL;
	return recording_add_gap(
		recording, GAP_UNKNOWN_SOURCE, nameless, 0,
		"%s: the trace of CPUs whose ids are null or repeated is left out: CPU %d has 0x%x. Linux before 6.3 has too few ids for more than 56 CPUs; keep the program on CPUs 0 to 47 (taskset), or use a newer kernel",
		recording->path, first->cpu, first->trace_id);
}

struct sl_error *perf_trace_ids_assign(struct perf_etm *etm, const struct perf_timeline *timeline,
				       bool lost_records, struct recording *recording)
{
	CLEANUP(map_deinit) struct map sink_of_id = { 0 };
	struct usage *usages = calloc(recording->sources.count + 1, sizeof(*usages));
	struct assigner assigner = { etm, recording, usages, .knows_who_ran = !lost_records };
	struct sl_error *error = NULL;

	if (!usages || !add_sink(recording)) {
		free(usages);
		return error_no_memory();
	}
	read_markers(&assigner, timeline);
	for (size_t i = 0; i < etm->hw_ids.count && !error; i++)
		error = apply_hw_id(&assigner, &etm->hw_ids.items[i], &sink_of_id);
	if (!error && etm->hw_ids.count)
		make_up_for_lost_ids(&assigner);
	else if (!error)
		error = use_metadata(&assigner);
	free(usages);
	return error;
}
