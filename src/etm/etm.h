/* The native decoder for ETMv4 and ETE. */
#ifndef ETM_ETM_H
#define ETM_ETM_H

#include "flow/decoder.h"
#include "recording/packet.h"

/* @sprint allows the fast loop, which follows several packets of atoms at a time. */
struct sl_error *etm_decoder_create(const struct trace_source *source, struct walker *walker,
				    bool sprint, struct decoder **ret);

/* A decoder that follows no code, and shows each packet to @visit. */
struct sl_error *etm_lister_create(const struct trace_source *source, packet_visitor visit,
				   void *context, struct decoder **ret);

#endif
