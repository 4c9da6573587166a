/* Finding out how the bytes of a sink dump are laid out, from the bytes alone. */
#ifndef FORMATS_SINK_PROBE_H
#define FORMATS_SINK_PROBE_H

#include "formats/capture.h"

#define SINK_PROBE_MAX_MIB 4

/*
 * Sets the layout and first frame of @capture, and marks in @ids_ret the trace
 * ids that reach a synchronisation point. Fails if no layout shows one within
 * SINK_PROBE_MAX_MIB of the first byte that is not zero.
 */
struct sl_error *sink_probe(struct capture *capture, enum trace_protocol protocol,
			    bool ids_ret[TRACE_ID_COUNT]);

#endif
