/* Listing a recording's records and packets. */
#include "api/recording.h"
#include "decode/spe/packet.h"
#include "engine/packets.h"
#include "formats/input.h"

struct listing {
	sl_item_visitor visit;
	void *context;
	const struct fragment *fragment;
	bool stopped;
};

static bool show_record(void *context, const struct input_record *record)
{
	const struct listing *listing = context;
	struct sl_item item = { .type = record->type,
				.text = record->text,
				.file_offset = record->file_offset,
				.size_bytes = record->size_bytes,
				.cpu = SL_UNKNOWN,
				.trace_id = SL_UNKNOWN };

	return listing->visit(listing->context, &item);
}

struct sl_error *sl_visit_records(struct sl_recording *recording, sl_item_visitor visit,
				  void *context)
{
	struct listing listing = { .visit = visit, .context = context };

	if (recording->run.stored)
		return error_create(SL_ERROR_INPUT, "%s", recording->recording.no_trace_message);
	if (recording->recording.kind != RECORDING_PERF)
		return NULL;
	return input_visit_records(&recording->recording, show_record, &listing);
}

static bool show_packet(void *context, const struct listed_packet *packet)
{
	struct listing *listing = context;
	struct sl_item item = { .type = packet->type,
				.text = packet->text,
				.file_offset = listing->fragment->file_offset,
				.size_bytes = packet->size_bytes,
				.bytes = packet->bytes ? packet->bytes : (const uint8_t *)"",
				.position = packet->position,
				.buffer = listing->fragment->buffer_name,
				.cpu = packet->source->cpu,
				.trace_id = packet->source->trace_id };

	listing->stopped = !listing->visit(listing->context, &item);
	return !listing->stopped;
}

/* False if the listing is to stop. */
static bool show_spe_packets(const struct listing *listing, const struct fragment *fragment)
{
	struct reader rest = reader_of(fragment->bytes, fragment->size_bytes);
	char text[64];
	struct sl_item item = { .text = text,
				.file_offset = fragment->file_offset,
				.cpu = fragment->cpu,
				.trace_id = SL_UNKNOWN };

	while (rest.left) {
		item.bytes = rest.at;
		item.position = fragment->size_bytes - rest.left;
		struct spe_packet packet = spe_read_packet(&rest);

		while (packet.kind == SPE_PADDING && rest.left && !*rest.at)
			read_u8(&rest);
		if (rest.overrun)
			packet.kind = SPE_BAD;
		item.type = spe_describe(&packet, text, sizeof(text));
		item.size_bytes = fragment->size_bytes - rest.left - item.position;
		if (!listing->visit(listing->context, &item))
			return false;
	}
	return true;
}

struct sl_error *sl_visit_packets(struct sl_recording *recording, sl_item_visitor visit,
				  void *context)
{
	struct listing listing = { .visit = visit, .context = context };

	if (recording->run.stored)
		return error_create(SL_ERROR_INPUT, "%s", recording->recording.no_trace_message);
	vec_for_each(fragment, &recording->recording.spe.fragments)
		if (!show_spe_packets(&listing, fragment))
			return NULL;
	vec_for_each(fragment, &recording->recording.fragments) {
		struct sl_error *error;

		listing.fragment = fragment;
		error = run_visit_packets(&recording->run, fragment, show_packet, &listing);
		if (error || listing.stopped)
			return error;
	}
	return NULL;
}
