#include "decode/etm/elements.h"
#include "decode/etm/etm.h"
#include "decode/etm/fast_path.h"
#include "decode/etm/stream.h"
#include "decode/follow.h"

enum phase {
	/* Packets mean nothing until an A-sync, and then a Trace Info. */
	AWAITING_INFO,
	DECODING,
};

struct etm_decoder {
	struct decoder base;
	struct walker *walker;
	struct stream stream;
	struct elements elements;
	enum phase phase;
	/* NULL if it is switched off. */
	struct fast_path *fast;
	/* The last A-sync, if no Trace Info has followed it yet. */
	bool after_async;
	uint64_t async_position;
	/* Why the bytes now being passed over are lost, and how many packets already were. */
	enum gap_reason skip_reason;
	uint64_t skipped_bytes;
};

/* A loss is written where it starts. The bytes passed over after it are added once known. */
static void report_skipped(struct etm_decoder *decoder, uint64_t size_bytes)
{
	size_bytes += decoder->skipped_bytes;
	decoder->skipped_bytes = 0;
	if (size_bytes && decoder->skip_reason == GAP_NO_SYNC)
		walker_lose(decoder->walker, GAP_NO_SYNC, size_bytes);
	else if (size_bytes)
		walker_mark(decoder->walker,
			    (struct mark){ .kind = MARK_GAP,
					   .reason = decoder->skip_reason,
					   .gap = { .amount = size_bytes, .repeated = true } });
}

static void break_off(struct etm_decoder *decoder, const struct stream_packet *cause,
		      enum gap_reason reason)
{
	elements_discard(&decoder->elements);
	walker_set_position(decoder->walker, cause->position);
	if (reason)
		walker_lose(decoder->walker, reason, 0);
	else
		walker_stop(decoder->walker);
	/* Not even the context can be trusted until the trace gives it again. */
	decoder->walker->context.traced = false;
	decoder->skip_reason = reason ? reason : GAP_NO_SYNC;
	decoder->phase = AWAITING_INFO;
	decoder->after_async = false;
	stream_desynchronise(&decoder->stream);
}

static void await_info(struct etm_decoder *decoder, const struct stream_packet *in,
		       const struct element *element)
{
	if (in->packet.type == PACKET_TRACE_INFO) {
		report_skipped(decoder, 0);
		decoder->skip_reason = GAP_NO_SYNC;
		elements_start(&decoder->elements, element);
		decoder->phase = DECODING;
	} else if (in->packet.type == PACKET_EVENT && decoder->stream.config.is_ete) {
		elements_add(&decoder->elements, element);
	} else {
		decoder->skipped_bytes += in->size_bytes;
	}
}

static void take_packet(struct etm_decoder *decoder, const struct stream_packet *in)
{
	struct element element = { .packet = in->packet, .position = in->position };

	walker_set_position(decoder->walker, in->position);
	switch (in->packet.type) {
	case PACKET_IGNORE:
		return;
	case PACKET_ASYNC:
		if (in->skipped_bytes && decoder->phase == DECODING) {
			/* What looked like padding was not. */
			break_off(decoder, in, GAP_BAD_PACKET);
			decoder->stream.synchronised = true;
		}
		decoder->skipped_bytes += in->skipped_bytes;
		decoder->after_async = true;
		decoder->async_position = in->position;
		return;
	case PACKET_BAD:
		break_off(decoder, in, GAP_BAD_PACKET);
		return;
	case PACKET_OVERFLOW:
		break_off(decoder, in, GAP_OVERFLOW);
		return;
	case PACKET_DISCARD:
		break_off(decoder, in, GAP_NONE);
		return;
	case PACKET_TRACE_INFO:
		element.is_sync = decoder->after_async;
		if (element.is_sync)
			element.position = decoder->async_position;
		decoder->after_async = false;
		break;
	default:
		break;
	}
	if (decoder->phase == AWAITING_INFO)
		await_info(decoder, in, &element);
	else if (!elements_add(&decoder->elements, &element))
		break_off(decoder, in, GAP_BAD_PACKET);
}

static bool is_between_packets(const struct etm_decoder *decoder)
{
	return decoder->phase == DECODING && decoder->stream.synchronised &&
	       !decoder->stream.partial_bytes;
}

/* Atoms need no parsing while each takes effect as it comes. Returns whether it took a packet. */
static bool take_atom_packet(struct etm_decoder *decoder)
{
	struct stream *stream = &decoder->stream;
	uint32_t atoms;
	unsigned count;

	if (stream->at == stream->end || *stream->at < FIRST_ATOM_HEADER ||
	    !elements_idle(&decoder->elements) || stream->config.max_speculation)
		return false;
	walker_set_position(decoder->walker, stream_position(stream));
	count = packet_atoms(*stream->at++, &atoms);
	follow_atoms(decoder->walker, atoms, count);
	return true;
}

static void feed(struct decoder *base, const uint8_t *bytes, size_t size_bytes)
{
	struct etm_decoder *decoder = (struct etm_decoder *)base;
	const uint8_t *fast_from = bytes;
	struct stream_packet packet;

	stream_feed(&decoder->stream, bytes, size_bytes, base->position);
	base->position += size_bytes;
	if (decoder->stream.config.traces_data) {
		decoder->skip_reason = GAP_UNSUPPORTED;
		report_skipped(decoder, size_bytes);
		return;
	}
	(void)walker_diverts(decoder->walker, DIVERTED_RESUME);
	for (;;) {
		bool is_between = is_between_packets(decoder);

		if (is_between && decoder->fast && decoder->stream.at >= fast_from &&
		    decoder->walker->state != AT_SITE)
			fast_from = fast_path_run(decoder->fast);
		decoder->walker->cache->counts.slow_packets++;
		if (is_between && take_atom_packet(decoder))
			continue;
		if (!stream_next(&decoder->stream, &packet))
			break;
		take_packet(decoder, &packet);
	}
	(void)walker_diverts(decoder->walker, DIVERTED_PAUSE);
}

static void finish(struct decoder *base)
{
	struct etm_decoder *decoder = (struct etm_decoder *)base;
	uint64_t leftover_bytes = stream_leftover_bytes(&decoder->stream);
	struct walker *walker = decoder->walker;

	(void)walker_diverts(walker, DIVERTED_RESUME);
	elements_finish(&decoder->elements);
	walker_set_position(walker, base->position);
	if (decoder->phase == AWAITING_INFO)
		report_skipped(decoder, leftover_bytes);
	else if (leftover_bytes)
		walker_lose(walker, decoder->stream.synchronised ? GAP_CUT_PACKET : GAP_BAD_PACKET,
			    leftover_bytes);
	walker_stop(walker);
	walker->context.traced = false;
	decoder->stream = (struct stream){ .config = decoder->stream.config };
	decoder->phase = AWAITING_INFO;
	decoder->skip_reason = GAP_NO_SYNC;
	decoder->after_async = false;
}

static void destroy(struct decoder *base)
{
	struct etm_decoder *decoder = (struct etm_decoder *)base;

	vec_deinit(&decoder->elements.queue);
	free(decoder->fast);
	free(decoder);
}

struct sl_error *etm_decoder_create(const struct trace_source *source, struct walker *walker,
				    unsigned fast_paths, struct decoder **ret)
{
	struct etm_decoder *decoder = malloc(sizeof(*decoder));
	struct etm_config config = etm_config_of(source);

	if (!decoder)
		return error_no_memory();
	*decoder = (struct etm_decoder){
		.base = { .feed = feed, .finish = finish, .destroy = destroy },
		.walker = walker,
		.stream.config = config,
		.elements = { .config = &decoder->stream.config, .walker = walker },
		.skip_reason = GAP_NO_SYNC,
	};
	if (fast_paths & ETM_FAST_PATHS) {
		decoder->fast = fast_path_create(&decoder->stream, &decoder->elements, fast_paths);
		if (!decoder->fast) {
			free(decoder);
			return error_no_memory();
		}
	}
	walker->rules = config.waypoint_rules;
	walker->has_return_stack = config.has_return_stack;
	*ret = &decoder->base;
	return NULL;
}
