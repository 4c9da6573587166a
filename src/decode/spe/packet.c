#include "decode/spe/packet.h"

#include <inttypes.h>
#include <stdio.h>

const char *spe_describe(const struct spe_packet *packet, char *text, size_t size_bytes)
{
	static const struct {
		const char *name, *fields[5];
	} kinds[] = {
		[SPE_BAD] = { "bad", { NULL } },
		[SPE_PADDING] = { "padding", { NULL } },
		[SPE_END] = { "end", { NULL } },
		[SPE_TIMESTAMP] = { "timestamp", { "value" } },
		[SPE_EVENTS] = { "events", { "bits" } },
		[SPE_DATA_SOURCE] = { "data_source", { "value" } },
		[SPE_CONTEXT] = { "context", { "el1", "el2" } },
		[SPE_OPERATION] = { "operation", { "other", "memory", "branch" } },
		[SPE_ADDRESS] = { "address",
				  { "pc", "target", "data", "physical", "previous_target" } },
		[SPE_COUNTER] = { "counter", { "total", "issue", "translation" } },
	};
	const char *field = packet->index < ARRAY_SIZE(kinds->fields) ?
				    kinds[packet->kind].fields[packet->index] :
				    NULL;

	if (packet->kind < SPE_TIMESTAMP)
		*text = '\0';
	else if (!field)
		(void)snprintf(text, size_bytes, "index=%u value=0x%" PRIx64, packet->index,
			       packet->payload);
	else if (packet->kind == SPE_COUNTER || packet->kind == SPE_CONTEXT)
		(void)snprintf(text, size_bytes, "%s=%" PRIu64, field, packet->payload);
	else
		(void)snprintf(text, size_bytes, "%s=0x%" PRIx64, field, packet->payload);
	return kinds[packet->kind].name;
}
