/* Listing a fragment's packets, for `dump`. */
#ifndef ENGINE_PACKETS_H
#define ENGINE_PACKETS_H

#include "engine/run.h"
#include "recording/packet.h"

/* Shows each packet to @visit, source by source, until it returns false. */
struct sl_error *run_visit_packets(const struct run_options *options,
				   const struct fragment *fragment, packet_visitor visit,
				   void *context);

#endif
