#include "decode/ocsd/unit.h"

static ocsd_arch_version_t architecture_of(const struct trace_source *source)
{
	if (source->arch_version < 8)
		return ARCH_V7;
	/* Later A64 branches take encodings that were undefined, so the newest set suits all. */
	return source->profile == PROFILE_M ? ARCH_V8 : ARCH_AA64;
}

/*
 * libopencsd decodes ETE as ETMv5, with the version moved from TRCDEVARCH to TRCIDR1. We do that
 * ourselves, since 1.3.3 cannot attach a packet monitor to a decoder made under the name ETE.
 */
static uint32_t idr1_with_version(const struct trace_source *source)
{
	if (source->protocol != PROTOCOL_ETE)
		return source->etm4.idr1;
	return (source->etm4.idr1 & ~0xff0U) | ETE_ARCH_VERSION << 8 |
	       bit_field(source->etm4.devarch, 19, 16) << 4;
}

struct unit_config unit_config_of(const struct trace_source *source, uint8_t trace_id)
{
	static const ocsd_core_profile_t profiles[] = {
		[PROFILE_A] = profile_CortexA,
		[PROFILE_R] = profile_CortexR,
		[PROFILE_M] = profile_CortexM,
	};
	struct unit_config config = { 0 };

/* The structures share field names, but not a layout. */
#define CORE .arch_ver = architecture_of(source), .core_prof = profiles[source->profile]
#define ETM3_REGISTERS                                                                           \
	.reg_idr = source->etm3.idr, .reg_ctrl = source->etm3.cr, .reg_ccer = source->etm3.ccer, \
	.reg_trc_id = trace_id

	switch (source->protocol) {
	case PROTOCOL_ETMV3:
		config.decoder_name = OCSD_BUILTIN_DCD_ETMV3;
		config.protocol = OCSD_PROTOCOL_ETMV3;
		config.registers.etm3 = (ocsd_etmv3_cfg){ ETM3_REGISTERS, CORE };
		break;
	case PROTOCOL_PTM:
		config.decoder_name = OCSD_BUILTIN_DCD_PTM;
		config.protocol = OCSD_PROTOCOL_PTM;
		config.registers.ptm = (ocsd_ptm_cfg){ ETM3_REGISTERS, CORE };
		break;
	case PROTOCOL_ETMV4:
	case PROTOCOL_ETE:
		config.decoder_name = OCSD_BUILTIN_DCD_ETMV4I;
		config.protocol = OCSD_PROTOCOL_ETMV4I;
		config.registers.etm4 = (ocsd_etmv4_cfg){ .reg_idr0 = source->etm4.idr0,
							  .reg_idr1 = idr1_with_version(source),
							  .reg_idr2 = source->etm4.idr2,
							  .reg_idr8 = source->etm4.idr8,
							  .reg_configr = source->etm4.configr,
							  .reg_traceidr = trace_id,
							  CORE };
		break;
	}
	return config;
}
