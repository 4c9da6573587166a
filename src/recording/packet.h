/* A trace packet as it is shown to people. */
#ifndef RECORDING_PACKET_H
#define RECORDING_PACKET_H

#include "recording/recording.h"

struct listed_packet {
	const struct trace_source *source;
	/* In the bytes that the source has in the fragment. */
	uint64_t position;
	const uint8_t *bytes;
	size_t size_bytes;
	const char *type;
	/* Its fields; may be empty. */
	const char *text;
};

/* Returns false to stop the listing. */
typedef bool (*packet_visitor)(void *context, const struct listed_packet *packet);

#endif
