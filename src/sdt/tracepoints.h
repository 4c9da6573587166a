/* Where a hit's arguments are in the raw data of its sample, from a recording's tracing data. */
#ifndef SDT_TRACEPOINTS_H
#define SDT_TRACEPOINTS_H

#include "recording/recording.h"
#include "sdt/operand.h"
#include "sightline_probes.h"

/* A @size_bytes of 0 is a field that the tracepoint lacks. */
struct raw_field {
	uint16_t offset;
	uint8_t size_bytes;
	enum sl_value_kind kind;
};

struct tracepoint {
	/* "sdt_PROVIDER:NAME". */
	const char *name;
	struct raw_field ip, unavailable;
	struct raw_field values[SDT_ARGUMENTS_MAX], strings[SDT_ARGUMENTS_MAX];
	unsigned argument_count;
};

/* Those of SDT probes only. All zeros is none. */
struct tracepoints {
	VEC(struct tracepoint) list;
	struct map index_of_id;
	struct names names;
};

/* Deinitialise @ret even after a failure. */
struct sl_error *tracepoints_read(const struct recording *recording, struct tracepoints *ret);
void tracepoints_deinit(struct tracepoints *tracepoints);
/* NULL if @event is not a probe. */
const struct tracepoint *tracepoint_of(const struct tracepoints *tracepoints,
				       const struct sampled_event *event);
/* Strings point into @raw. @ip is set if @raw has it. False if @raw is too short. */
bool tracepoint_decode(const struct tracepoint *tracepoint, struct reader raw, uint64_t *ip,
		       struct sl_value values[static SDT_ARGUMENTS_MAX]);

#endif
