/* Finding out how the bytes of a sink dump are laid out, from the bytes alone. */
#ifndef FORMATS_SINK_PROBE_H
#define FORMATS_SINK_PROBE_H

#include "formats/capture.h"

#define SINK_PROBE_MAX_MIB 4

/*
 * Sets the layout and first frame of @capture, and marks in @ids_ret the trace
 * ids that reach a synchronisation point. Fails if no layout shows one within
 * SINK_PROBE_MAX_MIB of the first byte that is not zero. A @framing, as in struct
 * sl_capture_options, leaves only its own layouts to choose from.
 */
struct sl_error *sink_probe(struct capture *capture, const struct trace_source *source,
			    const char *framing, struct recording *recording,
			    bool ids_ret[TRACE_ID_COUNT]);

#endif
