#include "engine/owners.h"

#include "decode/etm/stream.h"
#include "decode/spe/spe.h"
#include "decode/walker.h"
#include "engine/demux.h"
#include "recording/switches.h"

/* In TRCCONFIGR: context ids, and VMIDs. */
#define CONFIGR_IDS (3U << 6)
#define CR_CONTEXT_ID_SIZE (3U << 14)

struct finder {
	struct recording *recording;
	const struct space *space;
	struct demux demux;
	/* By source, for the fragment at hand; @stream_fragments says for which each was set up. */
	struct stream *streams;
	const struct fragment **stream_fragments;
	bool out_of_memory;
};

/* False to stop. */
typedef bool packet_taker(void *context, uint32_t source, const struct stream_packet *in);

/* Shows @take the ETMv4 and ETE packets of the source @only, or of all. False if it stopped. */
static bool read_packets(struct finder *finder, const struct fragment *fragment, uint32_t only,
			 packet_taker *take, void *context)
{
	const struct trace_source *sources = finder->recording->sources.items;
	struct demux *demux = &finder->demux;
	struct stream_packet in;

	demux_start(demux, fragment, 0);
	while (demux_next(demux, fragment->size_bytes)) {
		for (const struct source_chunk *chunk = demux->chunks;
		     chunk < demux->chunks + demux->chunk_count; chunk++) {
			uint32_t source = chunk->source;
			struct stream *stream;

			if (source == SOURCE_UNKNOWN || (only != MAP_NONE && source != only) ||
			    sources[source].protocol < PROTOCOL_ETMV4)
				continue;
			stream = &finder->streams[source];
			if (finder->stream_fragments[source] != fragment)
				*stream = (struct stream){ .config = etm_config_of(
								   &sources[source]) };
			finder->stream_fragments[source] = fragment;
			stream_feed(stream, chunk->bytes, chunk->size_bytes, stream->end_position);
			while (stream_next(stream, &in))
				if (!take(context, source, &in))
					return false;
		}
	}
	return true;
}

/* The context ids that have been seen. The idle task's, 0, is also that of a kernel with none. */
struct census {
	const struct finder *finder;
	const struct fragment *fragment;
	int32_t stranger;
	bool has_ids, has_known, has_many_strangers;
};

/* False once an id is known to be one of the recording's tids. */
static bool count_id(struct census *census, int32_t tid)
{
	census->has_ids |= tid != ID_UNKNOWN;
	if (tid < 0 || (!tid && census->finder->recording->switches.count))
		return true;
	census->has_known = space_thread(census->finder->space, census->fragment, tid)->index;
	if (tid) {
		census->has_many_strangers |= census->stranger && census->stranger != tid;
		census->stranger = tid;
	}
	return !census->has_known;
}

static bool count_packet(void *context, uint32_t source, const struct stream_packet *in)
{
	struct census *census = context;
	const struct trace_source *sources = census->finder->recording->sources.items;

	return !in->packet.has_context ||
	       count_id(census, context_tid(&sources[source], &in->packet.context));
}

/* All of an event's records have a context packet, or none. */
static bool count_samples(struct census *census)
{
	struct spe_cursor cursor = spe_cursor_of(census->finder->recording, census->fragment);
	struct sample sample;

	for (enum spe_step step; (step = spe_next(&cursor, &sample));)
		if (step == SPE_STEP_SAMPLE &&
		    (!cursor.had_context || !count_id(census, sample.tid)))
			return false;
	return true;
}

static bool asks_for_ids(const struct recording *recording)
{
	vec_for_each(source, &recording->sources)
		if (source->protocol >= PROTOCOL_ETMV4 ? source->etm4.configr & CONFIGR_IDS :
							 source->etm3.cr & CR_CONTEXT_ID_SIZE)
			return true;
	return false;
}

/* As a rule the first context packet settles it. */
static struct census take_census(struct finder *finder)
{
	const struct recording *recording = finder->recording;
	struct census census = { .finder = finder };
	bool goes_on = !recording->per_thread && asks_for_ids(recording);

	/* The older protocols are taken at their word. */
	if (goes_on && recording->sources.items[0].protocol < PROTOCOL_ETMV4)
		return (struct census){ .has_ids = true, .has_known = true };
	for (size_t i = 0; goes_on && i < recording->fragments.count; i++) {
		census.fragment = &recording->fragments.items[i];
		goes_on = read_packets(finder, census.fragment, MAP_NONE, count_packet, &census);
	}
	vec_for_each(fragment, &recording->spe.fragments) {
		census.fragment = fragment;
		if (!count_samples(&census))
			break;
	}
	memset(finder->stream_fragments, 0, recording->sources.count * sizeof(void *));
	return census;
}

/* Where some trace begins, and a time no later than that. */
struct origin {
	uint64_t position, time_ns;
};

/* Shares one stream out among the tasks that ran. */
struct splitter {
	struct finder *finder;
	const struct fragment *fragment;
	struct owner_change change;
	int32_t cpu;
	/* The last timestamp. */
	uint64_t time_ns;
	/* The stretch being read. */
	struct origin stretch;
	bool has_flow, has_context, has_time, is_user;
	/* Stretches whose owner the next timestamp will tell. */
	bool is_waiting;
	struct origin waiting;
	/* How many owner changes the stream has, and since when the last of them holds. */
	size_t count;
	uint64_t changed_ns;
};

static void give(struct splitter *splitter, struct origin from, struct task_id task)
{
	struct recording *recording = splitter->finder->recording;

	if (splitter->count && splitter->change.pid == task.pid && splitter->change.tid == task.tid)
		return;
	splitter->change.position = from.position;
	splitter->change.pid = task.pid;
	splitter->change.tid = task.tid;
	splitter->changed_ns = from.time_ns;
	if (vec_push(&recording->owner_changes, splitter->change))
		splitter->count++;
	else
		splitter->finder->out_of_memory = true;
}

static void end_wait(struct splitter *splitter, uint64_t time_ns)
{
	const struct recording *recording = splitter->finder->recording;
	struct task_id task;

	if (!splitter->is_waiting)
		return;
	if (!switches_between(recording, splitter->cpu, splitter->waiting.time_ns, time_ns, &task))
		task = switches_at(recording, splitter->cpu, time_ns);
	give(splitter, splitter->waiting, task);
	splitter->is_waiting = false;
}

static void end_stretch(struct splitter *splitter, uint64_t position)
{
	struct recording *recording = splitter->finder->recording;

	/* With no context packet, the decoder goes on with the thread of the stretch before. */
	if (splitter->has_flow && !splitter->has_context && splitter->count &&
	    !splitter->is_waiting) {
		splitter->count--;
		splitter->stretch = (struct origin){
			recording->owner_changes.items[--recording->owner_changes.count].position,
			splitter->changed_ns
		};
		splitter->changed_ns = splitter->fragment->start_ns;
	}
	if (splitter->has_flow && splitter->has_context && splitter->is_user &&
	    splitter->has_time) {
		give(splitter, splitter->stretch,
		     switches_at(recording, splitter->cpu, splitter->time_ns));
	} else if (splitter->has_flow && !splitter->is_waiting) {
		splitter->is_waiting = true;
		splitter->waiting = splitter->stretch;
	}
	if (splitter->has_flow) {
		splitter->stretch.position = position;
		splitter->has_flow = splitter->has_context = false;
	}
	splitter->stretch.time_ns = splitter->time_ns;
	splitter->has_time = false;
}

static void take_timestamp(struct splitter *splitter, uint64_t timestamp)
{
	const struct fragment *fragment = splitter->fragment;
	uint64_t time_ns = clock_to_ns(&splitter->finder->recording->clock, timestamp);

	/* Some chips write zeros. */
	if (time_ns < splitter->time_ns || (fragment->time_ns && time_ns > fragment->time_ns))
		return;
	end_wait(splitter, time_ns);
	splitter->time_ns = time_ns;
	splitter->has_time = true;
}

static bool split_at_packet(void *context, UNUSED uint32_t source, const struct stream_packet *in)
{
	const struct packet *packet = &in->packet;
	struct splitter *splitter = context;

	if (packet->has_context || packet->type == PACKET_TRACE_ON || packet->type == PACKET_ASYNC)
		end_stretch(splitter, in->position);
	if (packet->has_context) {
		splitter->has_context = true;
		splitter->is_user = !packet->context.exception_level;
	}
	if (packet->type == PACKET_TIMESTAMP)
		take_timestamp(splitter, packet->value);
	splitter->has_flow |= packet->atom_count || packet->type == PACKET_EXCEPTION ||
			      packet->type == PACKET_Q || packet->type == PACKET_SOURCE_ADDRESS;
	return !splitter->finder->out_of_memory;
}

static void find_owners(struct finder *finder, struct fragment *fragment, uint32_t index)
{
	const struct recording *recording = finder->recording;
	const struct trace_source *source = &recording->sources.items[index];
	struct splitter splitter = {
		.finder = finder,
		.fragment = fragment,
		.change = { .fragment = (uint32_t)(fragment - recording->fragments.items),
			    .source = index },
		.cpu = source->cpu,
		.time_ns = fragment->start_ns,
		.stretch.time_ns = fragment->start_ns,
	};
	struct task_id task;

	if (!switches_during(recording, source->cpu, fragment, &task))
		return;
	if (task.tid == ID_UNKNOWN && source->virtual_timestamps && recording->clock.valid &&
	    source_has_timestamps(source)) {
		read_packets(finder, fragment, index, split_at_packet, &splitter);
		end_stretch(&splitter, 0);
		end_wait(&splitter, fragment->time_ns ? fragment->time_ns : UINT64_MAX);
	}
	if (!splitter.count)
		give(&splitter, (struct origin){ 0 }, task);
	fragment->changes_owner |= splitter.count > 1;
}

static int compare_changes(const void *left, const void *right)
{
	const struct owner_change *a = left, *b = right;

	if (a->fragment != b->fragment)
		return COMPARE(a->fragment, b->fragment);
	return a->source != b->source ? COMPARE(a->source, b->source) :
					COMPARE(a->position, b->position);
}

static void follow_switches(struct finder *finder)
{
	struct recording *recording = finder->recording;

	vec_for_each(fragment, &recording->fragments) {
		if (fragment->framing == FRAMING_RAW) {
			find_owners(finder, fragment, fragment->origin);
			continue;
		}
		for (size_t id = 0; id < TRACE_ID_COUNT; id++) {
			uint32_t source = recording->sinks.items[fragment->origin].source_of_id[id];

			if (source < SOURCE_IGNORED &&
			    recording->sources.items[source].trace_id == id)
				find_owners(finder, fragment, source);
		}
	}
	vec_sort(&recording->owner_changes, compare_changes);
}

static void find(struct finder *finder)
{
	struct recording *recording = finder->recording;
	struct census census = take_census(finder);

	if (census.has_known)
		return;
	/* With no switches, all of a record would go to one thread, though the ids say otherwise.
	 */
	recording->has_foreign_ids =
		census.has_ids &&
		(!census.has_many_strangers || recording->switches.count || recording->per_thread);
	if (recording->switches.count)
		follow_switches(finder);
}

struct sl_error *owners_find(struct recording *recording, const struct space *space)
{
	struct finder finder = { .recording = recording, .space = space };

	if (recording->kind != RECORDING_PERF || recording->emulated ||
	    (!recording->fragments.count && !recording->spe.fragments.count))
		return NULL;
	finder.streams = calloc(recording->sources.count + 1, sizeof(*finder.streams));
	finder.stream_fragments = calloc(recording->sources.count + 1, sizeof(void *));
	finder.out_of_memory = !demux_init(&finder.demux, recording, true) || !finder.streams ||
			       !finder.stream_fragments;
	if (!finder.out_of_memory)
		find(&finder);
	demux_deinit(&finder.demux);
	free(finder.streams);
	free(finder.stream_fragments);
	if (finder.out_of_memory)
		return error_no_memory();
	if (!recording->has_foreign_ids)
		return NULL;
	return recording_add_fact(recording, "context ids", "name no recorded thread; ignored");
}
