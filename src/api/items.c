/* Listing a recording's records and packets. */
#include "api/recording.h"
#include "input/input.h"
#include "run/packets.h"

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

struct sl_error *sl_visit_packets(struct sl_recording *recording, sl_item_visitor visit,
				  void *context)
{
	struct listing listing = { .visit = visit, .context = context };

	vec_for_each(fragment, &recording->recording.fragments) {
		struct sl_error *error;

		listing.fragment = fragment;
		error = run_visit_packets(&recording->run, fragment, show_packet, &listing);
		if (error || listing.stopped)
			return error;
	}
	return NULL;
}
