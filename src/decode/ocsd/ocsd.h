/* The libopencsd back end, and the only caller of that library. */
#ifndef DECODE_OCSD_OCSD_H
#define DECODE_OCSD_OCSD_H

#include "decode/decoder.h"
#include "recording/packet.h"

/* Fails with SL_ERROR_UNSUPPORTED in a build without libopencsd. */
struct sl_error *ocsd_decoder_create(const struct trace_source *source, struct walker *walker,
				     struct decoder **ret);
/* A decoder that follows no code, and shows each packet to @visit. */
struct sl_error *ocsd_lister_create(const struct trace_source *source, packet_visitor visit,
				    void *context, struct decoder **ret);

#endif
