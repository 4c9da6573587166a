#include "emulate/model.h"

#include <inttypes.h>

#include "emulate/plugin/link.h"
#include "record/common/event_spec.h"

#define FORMAT_VERSION 1
#define PMU_TYPE 10
#define AUXTRACE_CORESIGHT 3
#define AUXTRACE_SPE 4
#define SPE_EVENT "arm_spe_0/ts_enable=1,load_filter=1,store_filter=1/"
#define SPE_CONFIG (1 | 3ULL << 33)
#define CONFIG1_EMULATED (1ULL << 63)
#define THRESHOLD_DEFAULT 256
#define THRESHOLD_MIN 4
#define THRESHOLD_MAX 4095
#define SPECULATION_MAX 255
#define SHARED_SINK "tmc_etr0"
#define SYSTEM_CPUS_DEFAULT 2
#define BUFFER_MIN_BYTES 4096
#define SNAPSHOT_DEFAULT_BYTES (16U << 20)

_Static_assert(LINK_CPUS <= MODEL_CPUS, "a guest's CPUs are among the model's");

static struct sl_error *apply_terms(const struct event_spec *spec, struct etm_features *features)
{
	struct event_term timestamp = { 0 };
	uint64_t threshold = 0, speculation = 0;
	bool counts_cycles = false;

	for (const struct event_term *term = spec->terms; term < spec->terms + spec->term_count;
	     term++) {
		if (!strcmp(term->name, "cycacc"))
			counts_cycles = term->value;
		else if (!strcmp(term->name, "cc_threshold"))
			threshold = term->value;
		else if (!strcmp(term->name, "timestamp"))
			timestamp = *term;
		else if (!strcmp(term->name, "maxspec"))
			speculation = term->value;
		else if (!strcmp(term->name, "retstack"))
			features->return_stack = term->value;
		else if (!strcmp(term->name, "contextid") || !strcmp(term->name, "contextid1"))
			features->context_ids = term->value;
		else
			return error_create(
				SL_ERROR_USAGE,
				"the emulated trace unit has no term '%s'; it has timestamp, cycacc, cc_threshold, retstack, contextid and maxspec",
				term->name);
	}
	if (timestamp.value > ETM_PACE_SYNCS_ONLY)
		return error_create(
			SL_ERROR_USAGE,
			"timestamp=%" PRIu64
			" is above the limit of %d; 1 to 14 ask for one every 2^(N-1) cycles, and 15 only at syncs",
			timestamp.value, ETM_PACE_SYNCS_ONLY);
	features->timestamps = timestamp.value;
	features->timestamp_pace = timestamp.has_value ? timestamp.value : 0;
	if (speculation > SPECULATION_MAX)
		return error_create(SL_ERROR_USAGE, "maxspec=%" PRIu64 " is above the limit of %d",
				    speculation, SPECULATION_MAX);
	features->max_speculation = speculation;
	if (threshold > THRESHOLD_MAX)
		return error_create(SL_ERROR_USAGE,
				    "cc_threshold=%" PRIu64 " is above the limit of %d", threshold,
				    THRESHOLD_MAX);
	if (threshold && !counts_cycles)
		return error_create(SL_ERROR_USAGE, "cc_threshold does nothing alone; add cycacc");
	if (counts_cycles)
		features->cycle_threshold =
			threshold ? MAX(threshold, THRESHOLD_MIN) : THRESHOLD_DEFAULT;
	return NULL;
}

static struct sl_error *apply_event(struct model *model, bool has_kernel)
{
	struct event_spec spec;
	struct sl_error *error = event_spec_parse(model->event_name, &spec);

	if (error)
		return error;
	if (strcmp(spec.pmu, "cs_etm") != 0)
		return error_create(SL_ERROR_USAGE, "the emulator has no event '%s'; use cs_etm//u",
				    spec.pmu);
	if (spec.kernel && !has_kernel)
		return error_create(
			SL_ERROR_USAGE,
			"an emulated program has no kernel to trace; end the event with /u, or use --emulate=system");
	model->shares_sink = spec.sink[0];
	if (model->shares_sink && strcmp(spec.sink, SHARED_SINK) != 0)
		return error_create(
			SL_ERROR_USAGE,
			"the emulator has no sink '%s'; leave out @%s, or share @" SHARED_SINK,
			spec.sink, spec.sink);
	if (model->shares_sink && model->features.is_ete)
		return error_create(
			SL_ERROR_USAGE,
			"with --ete each CPU has its own TRBE; leave out @" SHARED_SINK);
	if (model->shares_sink && model->scope != SL_RECORD_CPU_WIDE)
		return error_create(SL_ERROR_USAGE, "the emulator has no sink '" SHARED_SINK
						    "' unless it traces whole CPUs; add -a");
	model->traces_user = spec.user || !spec.kernel;
	model->traces_kernel = has_kernel && (spec.kernel || !spec.user);
	return apply_terms(&spec, &model->features);
}

static struct sl_error *choose_spe(const struct sl_record_options *options, struct model *model)
{
	if (options->event || options->filter || options->ete)
		return error_create(
			SL_ERROR_USAGE,
			"--emulate --data records SPE samples in place of trace; leave out -e, --filter and --ete");
	if (options->period > UINT32_MAX)
		return error_create(SL_ERROR_USAGE, "-c can be %u at most", UINT32_MAX);
	model->traces_user = true;
	model->traces_kernel = options->source == SL_RECORD_EMULATED_SYSTEM;
	model->event_name = model->traces_kernel ? SPE_EVENT : SPE_EVENT "u";
	model->spe_period = MAX(options->period, 1);
	return NULL;
}

struct sl_error *model_from_options(const struct sl_record_options *options, struct model *ret)
{
	bool is_system = options->source == SL_RECORD_EMULATED_SYSTEM;
	const char *usual_event = is_system ? "cs_etm//" : "cs_etm//u";

	*ret = (struct model){
		.event_name = options->event ? options->event : usual_event,
		.cpu_count = is_system ? SYSTEM_CPUS_DEFAULT : MODEL_CPUS,
		.features = { .is_ete = options->ete, .context_ids = true },
		.scope = is_system ? SL_RECORD_CPU_WIDE : options->scope,
		.time_slice_ns = options->time_slice_ns,
		.overwrites = options->snapshot,
	};
	if (options->cpu_count > LINK_CPUS)
		return error_create(SL_ERROR_USAGE, "--cpus can be 1 to %d", LINK_CPUS);
	if (options->cpu_count)
		ret->cpu_count = options->cpu_count;
	if (options->snapshot && !options->buffer_bytes)
		ret->buffer_bytes = SNAPSHOT_DEFAULT_BYTES;
	/* A power of two of pages, as the kernel requires. */
	while (ret->buffer_bytes < options->buffer_bytes)
		ret->buffer_bytes = MAX(2 * ret->buffer_bytes, BUFFER_MIN_BYTES);
	struct sl_error *error =
		options->data_addresses ? choose_spe(options, ret) : apply_event(ret, is_system);

	if (!error && ret->scope == SL_RECORD_CPU_WIDE && !ret->features.context_ids)
		return error_create(
			SL_ERROR_USAGE,
			"CPU-wide trace needs context ids to tell threads apart; leave out contextid=0");
	return error;
}

static struct perf_event_attr common_attr(const struct model *model)
{
	/* perf looks for a CPU's buffer whenever a record names a CPU. */
	uint64_t fields = (model->scope != SL_RECORD_PER_THREAD ? PERF_SAMPLE_CPU : 0) |
			  (model_has_record_times(model) ? PERF_SAMPLE_TIME : 0);

	return (struct perf_event_attr){
		.size = WRITER_ATTR_BYTES,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER | fields,
		.read_format = PERF_FORMAT_ID,
		.disabled = 1,
		.inherit = model->scope != SL_RECORD_PER_THREAD,
		.enable_on_exec = model->scope != SL_RECORD_CPU_WIDE,
		.exclude_user = !model->traces_user,
		.exclude_kernel = !model->traces_kernel,
		.exclude_hv = 1,
		.sample_id_all = 1,
	};
}

static struct sl_error *open_with_events(const struct model *model, const char *path,
					 struct perf_writer *writer)
{
	const struct etm_features *features = &model->features;
	struct perf_event_attr trace = common_attr(model), tracking = trace;
	uint64_t ids[2][MODEL_CPUS];
	struct writer_event events[] = {
		{ .name = model->event_name, .ids = ids[0], .id_count = model->cpu_count },
		{ .name = "dummy:u", .ids = ids[1], .id_count = model->cpu_count },
	};

	for (unsigned cpu = 0; cpu < MODEL_CPUS; cpu++) {
		ids[0][cpu] = model_event_id(cpu, true);
		ids[1][cpu] = model_event_id(cpu, false);
	}
	trace.type = PMU_TYPE;
	trace.config = (features->cycle_threshold != 0) << 12 | features->context_ids << 14 |
		       features->timestamp_pace << 4 |
		       (features->timestamps && !features->timestamp_pace) << 28 |
		       features->return_stack << 29;
	trace.config1 = CONFIG1_EMULATED;
	if (model->spe_period) {
		trace.config = SPE_CONFIG;
		trace.config1 = 0;
		trace.sample_period = model->spe_period;
		trace.sample_type |= PERF_SAMPLE_DATA_SRC;
	}
	tracking.type = PERF_TYPE_SOFTWARE;
	tracking.config = PERF_COUNT_SW_DUMMY;
	tracking.mmap = tracking.mmap2 = tracking.build_id = tracking.text_poke = 1;
	tracking.comm = tracking.comm_exec = tracking.task = tracking.exclude_kernel = 1;
	tracking.exclude_user = 0;
	tracking.ksymbol = model->traces_kernel;
	memcpy(events[0].attr, &trace, WRITER_ATTR_BYTES);
	memcpy(events[1].attr, &tracking, WRITER_ATTR_BYTES);
	return perf_writer_open(writer, path, events, ARRAY_SIZE(events));
}

/* One CPU's block of the AUXTRACE_INFO record. Returns the number of words. */
static size_t describe_unit(const struct model *model, unsigned cpu, uint64_t *words)
{
	const struct etm_features *features = &model->features;
	bool has_markers = etm_has_timestamp_markers(features);
	size_t count = 0;

	words[count++] = features->is_ete ? 0x5050505050505050 : 0x4040404040404040;
	words[count++] = cpu;
	words[count++] = features->is_ete ? 9 : 8;
	/* TRCCONFIGR and TRCTRACEIDR. */
	words[count++] = 1 | (features->cycle_threshold != 0) << 4 | features->context_ids << 6 |
			 features->timestamps << 11 | features->return_stack << 12;
	words[count++] = model_trace_id(cpu);
	/* TRCIDR0: 64-bit timestamps, a return stack, cycle counts that carry no commits. */
	words[count++] = 0x28000ea1 | has_markers << 23;
	/* TRCIDR1: ETMv4.0, or see TRCDEVARCH. */
	words[count++] = features->is_ete ? 0x4100fff0 : 0x4100f400;
	/* TRCIDR2: 20-bit cycle counts, 32-bit context ids; WFI and WFE are not waypoints. */
	words[count++] = features->is_ete ? 0x50001088 : 0x10000488;
	/* TRCIDR8. TRCAUTHSTATUS: non-secure trace is allowed. */
	words[count++] = features->max_speculation;
	words[count++] = 0xcc;
	/* TRCDEVARCH: timestamp markers came with ETE 1.1. */
	if (features->is_ete)
		words[count++] = 0x47705a13 | has_markers << 16;
	/* Timestamps come from the virtual counter. */
	words[count++] = 1;
	return count;
}

static void describe_units(const struct model *model, struct perf_writer *writer)
{
	/* A thread's raw trace names no unit. All are alike, and perf 6.12 refuses to choose. */
	unsigned units = model->scope == SL_RECORD_PER_THREAD && model->features.is_ete ?
				 1 :
				 model->cpu_count;
	/* The version, the PMU and its CPUs, and snapshot mode. */
	uint64_t words[3 + 12 * MODEL_CPUS] = { 1, (uint64_t)PMU_TYPE << 32 | units,
						model->overwrites };
	size_t count = 3;

	for (unsigned cpu = 0; cpu < units; cpu++)
		count += describe_unit(model, cpu, words + count);
	perf_write_trace_info(writer, AUXTRACE_CORESIGHT, words, count);
}

static void describe_machine(const struct model *model, const char *emulator,
			     const char *const *command, struct perf_writer *writer)
{
	char description[256];

	snprintf(description, sizeof(description), "sightline emulator %d; %s; modelled cycles: %s",
		 FORMAT_VERSION, emulator, CYCLE_MODEL);
	perf_feature_text(writer, WRITER_CPUDESC, description);
	perf_feature_text(writer, WRITER_ARCH, "aarch64");
	/* Those present, then those online. */
	perf_feature_u32(writer, WRITER_NRCPUS, model->cpu_count);
	perf_feature_u32(writer, WRITER_NRCPUS, model->cpu_count);
	perf_feature_u32(writer, WRITER_PMU_MAPPINGS, 1);
	perf_feature_u32(writer, WRITER_PMU_MAPPINGS, PMU_TYPE);
	perf_feature_text(writer, WRITER_PMU_MAPPINGS, model->spe_period ? "arm_spe_0" : "cs_etm");
	/* perf reads the core's MIDR for SPE. The implementer 0 is kept for software. */
	if (model->spe_period)
		perf_feature_text(writer, WRITER_CPUID, "0x00000000000f0000");
	perf_feature_command(writer, command);
}

struct sl_error *model_open_file(const struct model *model, const char *path, const char *emulator,
				 const char *const *command, struct perf_writer *ret)
{
	const struct clock_conversion clock = {
		.valid = true,
		.shift = 10,
		.mult = model_tick_ns(&model->features) << 10,
		.zero = MODEL_COUNTER_ZERO_NS,
	};
	struct sl_error *error = open_with_events(model, path, ret);

	if (error)
		return error;
	describe_machine(model, emulator, command, ret);
	perf_write_clock(ret, &clock);
	if (model->spe_period)
		perf_write_trace_info(
			ret, AUXTRACE_SPE,
			(uint64_t[]){ PMU_TYPE, model->scope != SL_RECORD_PER_THREAD }, 2);
	else
		describe_units(model, ret);
	return perf_writer_check(ret);
}
