/* The native decoder for ETMv4 and ETE. */
#ifndef DECODE_ETM_ETM_H
#define DECODE_ETM_ETM_H

#include "decode/decoder.h"
#include "recording/packet.h"

enum etm_fast_path {
	/* Following several packets of atoms at a time. The others need it. */
	ETM_FAST_PATHS = 1 << 0,
	/* Scanning batches of packets ahead of following them. */
	ETM_FAST_BATCHES = 1 << 1,
	ETM_FAST_VECTOR = 1 << 2,
	ETM_FAST_AVX512 = 1 << 3,
};

/* @fast_paths is a mask of those that it may take. */
struct sl_error *etm_decoder_create(const struct trace_source *source, struct walker *walker,
				    unsigned fast_paths, struct decoder **ret);

/* A decoder that follows no code, and shows each packet to @visit. */
struct sl_error *etm_lister_create(const struct trace_source *source, packet_visitor visit,
				   void *context, struct decoder **ret);

#endif
