/* A trace unit's registers, as libopencsd wants them. */
#ifndef DECODE_OCSD_UNIT_H
#define DECODE_OCSD_UNIT_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "recording/recording.h"

struct unit_config {
	const char *decoder_name;
	ocsd_trace_protocol_t protocol;
	/* The member that @protocol names. */
	union {
		ocsd_etmv3_cfg etm3;
		ocsd_ptm_cfg ptm;
		ocsd_etmv4_cfg etm4;
	} registers;
};

struct unit_config unit_config_of(const struct trace_source *source, uint8_t trace_id);

#endif
