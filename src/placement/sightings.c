#include "placement/sightings.h"

#include "base/bisect.h"
#include "decode/etm/stream.h"
#include "decode/walker.h"
#include "engine/demux.h"

#define ATOMS_MAX 32

/* What one source has said so far in a fragment. */
struct watch {
	struct stream stream;
	/* The sighting that takes its atoms, from 1. */
	uint32_t open;
	bool is_after_branch, is_in_exception, wants_time;
	/* The first timestamp after its last sync. Others may be of bytes that are no trace. */
	uint64_t timestamp;
};

struct gatherer {
	const struct recording *recording;
	struct sightings *sightings;
	struct demux demux;
	struct watch *watches;
	struct map by_address, by_tid;
	/* Of other addresses, and of the kernel's. */
	size_t counts[2];
	bool out_of_memory;
};

/* NULL if there is no room for it. */
static struct sighting *sighting_at(struct gatherer *gatherer, uint64_t address, bool *is_new_ret)
{
	struct sightings *sightings = gatherer->sightings;
	uint32_t index = map_get(&gatherer->by_address, address, 0);

	*is_new_ret = index == MAP_NONE;
	if (index != MAP_NONE)
		return &sightings->all.items[index];
	if (gatherer->counts[address >> 63] == SIGHTINGS_MAX)
		return NULL;
	gatherer->counts[address >> 63]++;
	if (map_put(&gatherer->by_address, address, 0, (uint32_t)sightings->all.count) &&
	    vec_push(&sightings->all, (struct sighting){ .address = address }))
		return vec_last(&sightings->all);
	gatherer->out_of_memory = true;
	return NULL;
}

static void end_leg(struct gatherer *gatherer, struct watch *watch, bool at_branch)
{
	if (watch->open)
		gatherer->sightings->all.items[watch->open - 1].ends_at_branch = at_branch;
	watch->open = 0;
	watch->is_after_branch = false;
}

static void take_atoms(struct gatherer *gatherer, struct watch *watch, const struct packet *packet)
{
	struct sighting *open =
		watch->open ? &gatherer->sightings->all.items[watch->open - 1] : NULL;

	if (open && open->atom_count + packet->atom_count <= ATOMS_MAX) {
		open->atoms |= packet->atoms << open->atom_count;
		open->atom_count += packet->atom_count;
	} else {
		watch->open = 0;
	}
	watch->is_after_branch = packet->atoms >> (packet->atom_count - 1) & 1;
}

static void take_address(struct gatherer *gatherer, struct watch *watch, uint64_t address)
{
	bool is_target = watch->is_after_branch, is_interrupted = watch->is_in_exception, is_new;
	struct sighting *sighting;

	end_leg(gatherer, watch, is_target);
	watch->is_in_exception = false;
	if (watch->stream.history.is_32_bit ||
	    !(sighting = sighting_at(gatherer, address, &is_new)))
		return;
	sighting->is_target |= is_target;
	sighting->is_interrupted |= is_interrupted;
	sighting->hides_returns = watch->stream.config.has_return_stack;
	if (is_new && !is_interrupted)
		watch->open = (uint32_t)gatherer->sightings->all.count;
}

static void take_context(struct gatherer *gatherer, struct trace_source source,
			 const struct context *context)
{
	struct sightings *sightings = gatherer->sightings;
	int32_t tid;

	source.fixed_pid = ID_UNKNOWN;
	tid = context_tid(&source, context);
	if (tid >= 0 && sightings->tids.count < SIGHTINGS_MAX &&
	    map_get(&gatherer->by_tid, (uint32_t)tid, 0) == MAP_NONE)
		gatherer->out_of_memory |= !map_put(&gatherer->by_tid, (uint32_t)tid, 0, 0) ||
					   !vec_push(&sightings->tids, tid);
}

/* Some chips write zeros. */
static void take_timestamp(struct gatherer *gatherer, struct watch *watch, uint64_t timestamp)
{
	if (!watch->wants_time || !timestamp)
		return;
	if (timestamp < watch->timestamp && !gatherer->sightings->step_back_offset)
		gatherer->sightings->step_back_offset =
			gatherer->demux.fragment->file_offset + gatherer->demux.offset;
	watch->timestamp = timestamp;
	watch->wants_time = false;
}

static void take_packet(struct gatherer *gatherer, uint32_t source, const struct packet *packet)
{
	struct watch *watch = &gatherer->watches[source];

	if (packet->has_context)
		take_context(gatherer, gatherer->recording->sources.items[source],
			     &packet->context);
	switch (packet->type) {
	case PACKET_ATOMS:
		take_atoms(gatherer, watch, packet);
		break;
	case PACKET_ADDRESS:
		take_address(gatherer, watch, packet->address);
		break;
	case PACKET_TIMESTAMP:
		take_timestamp(gatherer, watch, packet->value);
		break;
	case PACKET_CONTEXT:
	case PACKET_COMMIT:
	case PACKET_CYCLES:
	case PACKET_TIMESTAMP_MARKER:
	case PACKET_EVENT:
	case PACKET_IGNORE:
		break;
	default:
		end_leg(gatherer, watch, packet->type == PACKET_EXCEPTION_RETURN);
		watch->is_in_exception = packet->type == PACKET_EXCEPTION && packet->needs_address;
		watch->wants_time |= packet->type == PACKET_ASYNC;
		break;
	}
}

static void start_streams(struct gatherer *gatherer)
{
	for (size_t i = 0; i < gatherer->recording->sources.count; i++)
		gatherer->watches[i] = (struct watch){
			.stream.config = etm_config_of(&gatherer->recording->sources.items[i])
		};
}

static void read_chunk(struct gatherer *gatherer, const struct source_chunk *chunk)
{
	struct stream_packet in;
	struct stream *stream;

	if (chunk->source == SOURCE_UNKNOWN ||
	    gatherer->recording->sources.items[chunk->source].protocol < PROTOCOL_ETMV4)
		return;
	stream = &gatherer->watches[chunk->source].stream;
	stream_feed(stream, chunk->bytes, chunk->size_bytes, stream->end_position);
	while (!gatherer->out_of_memory && stream_next(stream, &in))
		take_packet(gatherer, chunk->source, &in.packet);
}

static void read_fragment(struct gatherer *gatherer, const struct fragment *fragment)
{
	struct demux *demux = &gatherer->demux;

	start_streams(gatherer);
	demux_start(demux, fragment, 0);
	while (!gatherer->out_of_memory && demux_next(demux, fragment->size_bytes)) {
		for (unsigned i = 0; i < demux->chunk_count; i++)
			read_chunk(gatherer, &demux->chunks[i]);
		if (demux->lost_after)
			start_streams(gatherer);
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct sighting *)a)->address,
		       ((const struct sighting *)b)->address);
}

struct sl_error *sightings_gather(const struct recording *recording, struct sightings *ret)
{
	struct gatherer gatherer = { .recording = recording, .sightings = ret };

	gatherer.watches = calloc(recording->sources.count + 1, sizeof(*gatherer.watches));
	gatherer.out_of_memory = !demux_init(&gatherer.demux, recording, true) || !gatherer.watches;
	for (size_t i = 0; !gatherer.out_of_memory && i < recording->fragments.count; i++)
		read_fragment(&gatherer, &recording->fragments.items[i]);
	vec_sort(&ret->all, compare_addresses);
	demux_deinit(&gatherer.demux);
	map_deinit(&gatherer.by_address);
	map_deinit(&gatherer.by_tid);
	free(gatherer.watches);
	return gatherer.out_of_memory ? error_no_memory() : NULL;
}

void sightings_deinit(struct sightings *sightings)
{
	vec_deinit(&sightings->all);
	vec_deinit(&sightings->tids);
}

size_t sightings_from(const struct sightings *sightings, uint64_t address)
{
	return bisect(at, sightings->all.count, sightings->all.items[at].address < address);
}
