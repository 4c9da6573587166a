#include "formats/registers.h"

#include <stdio.h>
#include <strings.h>

/* What the snapshot format assumes of a unit that does not say: ETMv4.0, or ETE 1.0. */
#define DEFAULT_TRCIDR1 0x4100f403
#define DEFAULT_ETE_TRCDEVARCH 0x47705a13

struct wanted {
	const char *name;
	bool required;
	uint32_t *value;
};

bool protocol_of_type(const char *type, enum trace_protocol *ret)
{
	static const struct {
		const char *prefix;
		enum trace_protocol protocol;
	} types[] = {
		{ "ETM3", PROTOCOL_ETMV3 }, { "ETMv3", PROTOCOL_ETMV3 },
		{ "PTM", PROTOCOL_PTM },    { "PFT", PROTOCOL_PTM },
		{ "ETM4", PROTOCOL_ETMV4 }, { "ETMv4", PROTOCOL_ETMV4 },
		{ "ETE", PROTOCOL_ETE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (strncasecmp(type, types[i].prefix, strlen(types[i].prefix)) == 0) {
			*ret = types[i].protocol;
			return true;
		}
	}
	return false;
}

/* A bad value is reported when the registers are read. */
static uint64_t peek(const struct ini_section *registers, const char *name)
{
	const char *text = ini_value(registers, name);
	uint64_t value;

	return text && ini_parse_number(text, &value) ? value : 0;
}

enum trace_protocol protocol_of_registers(const struct ini_section *registers)
{
	if (ini_value(registers, "ETMCR") || ini_value(registers, "ETMIDR"))
		return bit_field(peek(registers, "ETMIDR"), 11, 8) == 3 ? PROTOCOL_PTM :
									  PROTOCOL_ETMV3;
	/* The major version is in TRCDEVARCH, and an ETE unit has all ones for it in TRCIDR1. */
	if (bit_field(peek(registers, "TRCDEVARCH"), 15, 0) == 0x5a13 ||
	    bit_field(peek(registers, "TRCIDR1"), 11, 8) == 0xf)
		return PROTOCOL_ETE;
	return PROTOCOL_ETMV4;
}

/* Of the ETMv4 units with 32-bit addresses, only those of M-profile cores lack context ids. */
enum core_profile profile_of_registers(const struct trace_source *source)
{
	if (source->protocol == PROTOCOL_ETMV4 && bit_field(source->etm4.idr2, 9, 0) == 4)
		return PROFILE_M;
	return PROFILE_A;
}

static bool is_before_armv8(const char *type)
{
	const char *cortex = strcasestr(type, "Cortex-M");

	return cortex ? strtol(cortex + strlen("Cortex-M"), NULL, 10) <= 7 :
			strcasestr(type, "v7") || strcasestr(type, "v6");
}

void core_type_apply(const char *type, struct trace_source *source)
{
	source->profile = strcasestr(type, "-M") ? PROFILE_M :
			  strcasestr(type, "-R") ? PROFILE_R :
						   PROFILE_A;
	if (source->profile == PROFILE_M && is_before_armv8(type))
		source->arch_version = 7;
}

static struct sl_error *read_wanted(const struct ini_section *registers, const char *path,
				    const struct wanted *wanted, size_t count)
{
	char missing[128] = "";

	for (size_t i = 0; i < count; i++) {
		uint64_t value = *wanted[i].value;
		struct sl_error *error = ini_number(registers, wanted[i].name, &value);
		size_t used = strlen(missing);

		if (error)
			return error;
		if (value > UINT32_MAX)
			return error_create(SL_ERROR_INPUT, "%s: %s does not fit in 32 bits", path,
					    wanted[i].name);
		*wanted[i].value = (uint32_t)value;
		if (wanted[i].required && !ini_value(registers, wanted[i].name))
			snprintf(missing + used, sizeof(missing) - used, "%s%s", used ? ", " : "",
				 wanted[i].name);
	}
	if (!missing[0])
		return NULL;
	return error_create(
		SL_ERROR_INPUT,
		"%s: the trace cannot be decoded without %s; add the trace unit's values, which Linux shows under /sys/bus/coresight/devices",
		path, missing);
}

struct sl_error *registers_read(const struct ini_section *registers, const char *path,
				enum register_rule rule, struct trace_source *source)
{
	bool snapshot = rule == REGISTERS_OF_SNAPSHOT;
	uint32_t trace_id = 0;
	const struct wanted etm3[] = {
		{ "ETMCR", true, &source->etm3.cr },
		{ "ETMCCER", true, &source->etm3.ccer },
		{ "ETMIDR", true, &source->etm3.idr },
		{ "ETMTRACEIDR", snapshot, &trace_id },
	};
	const struct wanted etm4[] = {
		{ "TRCCONFIGR", true, &source->etm4.configr },
		{ "TRCIDR0", true, &source->etm4.idr0 },
		{ "TRCIDR1", !snapshot, &source->etm4.idr1 },
		{ "TRCIDR2", true, &source->etm4.idr2 },
		{ "TRCIDR8", !snapshot, &source->etm4.idr8 },
		{ "TRCDEVARCH", false, &source->etm4.devarch },
		{ "TRCTRACEIDR", snapshot, &trace_id },
	};
	struct sl_error *error;

	if (source->protocol < PROTOCOL_ETMV4) {
		source->arch_version = 7;
		error = read_wanted(registers, path, etm3, ARRAY_SIZE(etm3));
	} else {
		source->arch_version = 8;
		source->etm4.idr1 = DEFAULT_TRCIDR1;
		source->etm4.devarch =
			source->protocol == PROTOCOL_ETE ? DEFAULT_ETE_TRCDEVARCH : 0;
		error = read_wanted(registers, path, etm4, ARRAY_SIZE(etm4));
	}
	source->trace_id = (uint8_t)bit_field(trace_id, 6, 0);
	return error;
}
