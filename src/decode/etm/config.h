/* What a trace unit's registers say about its packets. */
#ifndef DECODE_ETM_CONFIG_H
#define DECODE_ETM_CONFIG_H

#include "recording/recording.h"

struct etm_config {
	/* Major and minor as two hex digits: 0x42 is ETMv4.2, and 0x50 is the first ETE. */
	uint8_t version;
	uint8_t context_id_bytes, vmid_bytes;
	/* How many elements may be speculative. With 0, each is final as it comes. */
	uint32_t max_speculation;
	/* A mask of enum waypoint_rule. */
	unsigned waypoint_rules;
	bool is_ete, is_m_profile, is_v7_m;
	bool has_q, has_return_stack, has_timestamp_markers;
	/* Cycle-count packets also commit elements. */
	bool cycles_commit;
	/* The start of a transaction counts as a speculative element. */
	bool transaction_is_p0;
	/* It traces data or conditional instructions, which changes what an atom stands for. */
	bool traces_data;
};

struct etm_config etm_config_of(const struct trace_source *source);

#endif
