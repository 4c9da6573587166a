#include "formats/perf/etm.h"

#include <inttypes.h>

#define MAGIC_ETMV3 0x3030303030303030ULL
#define MAGIC_ETMV4 0x4040404040404040ULL
#define MAGIC_ETE 0x5050505050505050ULL
#define NEWEST_VERSION 2
#define UNITS_MAX 8192
#define TS_SOURCE_VIRTUAL 1
/* The low half of TRCDEVARCH. */
#define ARCHID_ETMV4 0x4a13

static uint32_t read_register(struct reader *params)
{
	return (uint32_t)read_u64(params);
}

static uint8_t read_trace_id(struct reader *params)
{
	return read_u64(params) & (TRACE_ID_COUNT - 1);
}

static void read_etm3(struct reader *params, struct trace_source *source)
{
	source->arch_version = 7;
	source->etm3.cr = read_register(params);
	source->trace_id = read_trace_id(params);
	source->etm3.ccer = read_register(params);
	source->etm3.idr = read_register(params);
	source->protocol = bit_field(source->etm3.idr, 9, 8) == 3 ? PROTOCOL_PTM : PROTOCOL_ETMV3;
}

static void read_etm4(struct reader *params, enum trace_protocol protocol,
		      struct trace_source *source)
{
	source->protocol = protocol;
	source->arch_version = 8;
	source->etm4.configr = read_register(params);
	source->trace_id = read_trace_id(params);
	source->etm4.idr0 = read_register(params);
	source->etm4.idr1 = read_register(params);
	source->etm4.idr2 = read_register(params);
	source->etm4.idr8 = read_register(params);
	/* Older recorders stop early; the rest is optional. */
	if (params->left)
		read_bytes(params, 8); /* TRCAUTHSTATUS */
	if (params->left && protocol == PROTOCOL_ETE)
		source->etm4.devarch = read_register(params);
	/* simpleperf calls every unit that has a TRCDEVARCH an ETE. */
	if (bit_field(source->etm4.devarch, 15, 0) == ARCHID_ETMV4)
		source->protocol = PROTOCOL_ETMV4;
	if (params->left)
		source->virtual_timestamps = read_u64(params) == TS_SOURCE_VIRTUAL;
}

/* False if the block is damaged. */
static bool read_unit(struct reader *words, uint64_t version, struct trace_source *ret)
{
	uint64_t magic = read_u64(words);
	uint64_t cpu = read_u64(words);
	uint64_t count = magic == MAGIC_ETMV3 ? 4 : 7;
	struct reader params;

	if (version)
		count = read_u64(words);
	if (count > words->left / 8 || cpu > INT32_MAX)
		return false;
	params = read_part(words, 8 * count);
	*ret = (struct trace_source){ .cpu = (int32_t)cpu, .fixed_pid = ID_UNKNOWN };
	if (magic == MAGIC_ETMV3)
		read_etm3(&params, ret);
	else if (magic == MAGIC_ETMV4 || magic == MAGIC_ETE)
		read_etm4(&params, magic == MAGIC_ETE ? PROTOCOL_ETE : PROTOCOL_ETMV4, ret);
	else
		return false;
	return !params.overrun;
}

struct sl_error *perf_etm_read_info(struct perf_etm *etm, struct reader words,
				    struct recording *recording)
{
	uint64_t version = read_u64(&words);
	uint32_t count = read_u32(&words);

	etm->pmu_type = read_u32(&words);
	etm->snapshot_mode = read_u64(&words);
	if (version > NEWEST_VERSION)
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"%s: its cs_etm metadata is version %" PRIu64
			", and only 0 to %d are known; use a newer sightline or an older recorder",
			recording->path, version, NEWEST_VERSION);
	for (uint32_t i = 0; i < MAX(count, 1); i++) {
		struct trace_source source;

		if (i == UNITS_MAX || !read_unit(&words, version, &source))
			return error_create(
				SL_ERROR_INPUT,
				"%s: is damaged: its cs_etm metadata does not describe trace unit %u of %u, so the trace cannot be decoded; copy or record it again",
				recording->path, i + 1, count);
		source.name = arena_format(&recording->arena, "cpu%d", source.cpu);
		if (!source.name || !vec_push(&recording->sources, source) ||
		    !map_put(&etm->source_of_cpu, (uint64_t)source.cpu, 0, i))
			return error_no_memory();
	}
	return recording_add_fact(recording, "cs_etm metadata", "version %" PRIu64 "%s", version,
				  etm->snapshot_mode ? ", snapshot mode" : "");
}

/* Old per-thread recordings name no CPU. Their units are all set up alike, so the first serves. */
uint32_t perf_etm_source(const struct perf_etm *etm, int32_t cpu)
{
	return cpu == ID_UNKNOWN ? 0 : map_get(&etm->source_of_cpu, (uint64_t)cpu, 0);
}

uint32_t perf_etm_origin(const struct perf_etm *etm, enum framing framing, int32_t cpu)
{
	uint32_t sink;

	if (framing == FRAMING_RAW)
		return perf_etm_source(etm, cpu);
	sink = map_get(&etm->sink_of_cpu, (uint64_t)cpu, 0);
	return sink == MAP_NONE ? 0 : sink;
}

void perf_etm_deinit(struct perf_etm *etm)
{
	vec_deinit(&etm->hw_ids);
	map_deinit(&etm->source_of_cpu);
	map_deinit(&etm->sink_of_cpu);
}
