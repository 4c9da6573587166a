/* The framing of a sink dump is chosen by statistics, which cannot say that none is right. */
#include <inttypes.h>

#include "engine/packets.h"
#include "placement/placer.h"

#define SAMPLE_BYTES ((size_t)32 << 10)
/* Damage spoils a packet here and there. Noise spoils one in so many, or more. */
#define NOISE_PACKETS 50
#define NOISE_MIN_BAD 3

struct packet_counts {
	uint64_t packets, bad;
};

/* The native decoder has the one name, and libopencsd the others. */
static bool count_packet(void *context, const struct listed_packet *packet)
{
	struct packet_counts *counts = context;

	counts->packets++;
	counts->bad += !strcmp(packet->type, "bad") || strstr(packet->type, "BAD_") ||
		       strstr(packet->type, "RESERVED");
	return true;
}

struct sl_error *check_framing(const struct recording *recording)
{
	struct fragment head = recording->fragments.items[0];
	struct recording part = *recording;
	struct packet_counts counts = { 0 };
	struct sl_error *error;

	head.size_bytes = MIN(head.size_bytes, SAMPLE_BYTES);
	part.fragments.items = &head;
	part.fragments.count = 1;
	error = run_visit_packets(&(struct run_options){ .recording = &part }, &head, count_packet,
				  &counts);
	if (error && sl_error_kind(error) == SL_ERROR_MEMORY)
		return error;
	/* A build that cannot decode the protocol says so when it is asked to. */
	sl_error_destroy(error);
	if (counts.bad < NOISE_MIN_BAD || counts.bad * NOISE_PACKETS < counts.packets)
		return NULL;
	return error_create(
		SL_ERROR_INPUT,
		"%s: is noise under the likeliest framing (%s): %" PRIu64 " of its first %" PRIu64
		" packets are not valid; check the registers, or give --framing raw, frames, frames@BYTE, tpiu or dstream",
		recording->path, recording_fact(recording, "framing"), counts.bad, counts.packets);
}
