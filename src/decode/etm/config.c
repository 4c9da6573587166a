#include "decode/etm/config.h"

#include "isa/isa.h"

static uint8_t version_of(const struct trace_source *source)
{
	if (source->protocol == PROTOCOL_ETE)
		return (uint8_t)(0x50 | bit_field(source->etm4.devarch, 19, 16));
	return (uint8_t)(0x40 | bit_field(source->etm4.idr1, 7, 4));
}

/* The ID registers give sizes in bytes; other values are reserved. */
static uint8_t id_bytes(uint32_t field)
{
	return field == 1 || field == 2 || field == 4 ? (uint8_t)field : 0;
}

struct etm_config etm_config_of(const struct trace_source *source)
{
	uint32_t configr = source->etm4.configr, idr0 = source->etm4.idr0, idr2 = source->etm4.idr2;
	struct etm_config config = {
		.version = version_of(source),
		.context_id_bytes = id_bytes(bit_field(idr2, 9, 5)),
		.vmid_bytes = id_bytes(bit_field(idr2, 14, 10)),
		.max_speculation = source->etm4.idr8,
		.is_ete = source->protocol == PROTOCOL_ETE,
		.is_m_profile = source->profile == PROFILE_M,
		.has_q = bit_field(idr0, 16, 15),
		.has_return_stack = bit_field(configr, 12, 12),
		.cycles_commit = !(bit_field(idr0, 29, 29) && bit_field(idr0, 7, 7)),
		.transaction_is_p0 = !bit_field(idr0, 30, 30),
		/* INSTP0, COND, DA and DV. */
		.traces_data = bit_field(configr, 2, 1) || bit_field(configr, 10, 8) ||
			       bit_field(configr, 17, 16),
	};

	config.is_v7_m = config.is_m_profile && source->arch_version < 8;
	config.has_timestamp_markers = config.version >= 0x51 && bit_field(idr0, 23, 23);
	if (config.version >= 0x43 && bit_field(idr2, 31, 31))
		config.waypoint_rules |= WAYPOINT_WFX;
	if (config.is_ete)
		config.waypoint_rules |= WAYPOINT_TSTART;
	if (config.is_m_profile)
		config.waypoint_rules |= WAYPOINT_M_PROFILE;
	return config;
}
