/* Arm's Statistical Profiling Extension. Each type of core has a PMU of its own. */
#include <errno.h>

#include "record/hardware/plan.h"

#define PREFIX "arm_spe"
#define AUXTRACE_SPE 4
#define CPU_MAGIC 0x1010101010101010
#define DEFAULT_PERIOD 4096
#define DEFAULT_AUX_BYTES (4U << 20)

static bool claims_spe(const char *text)
{
	return !strncmp(text, PREFIX, strlen(PREFIX));
}

static uint64_t min_interval(const struct pmu *pmu)
{
	uint64_t interval = 0;

	sysfs_number(&interval, "%s" SYSFS_PMUS "/%s/caps/min_interval", pmu->root, pmu->name);
	return interval;
}

/* Loads and stores, unless the terms choose operations themselves. */
static void set_defaults(const struct pmu *pmu, const struct event_spec *spec,
			 union event_attr *attr)
{
	static const char *const operations[] = { "load_filter", "store_filter", "branch_filter" };
	bool chooses = false;

	for (unsigned i = 0; i < spec->term_count; i++) {
		for (size_t j = 0; j < ARRAY_SIZE(operations); j++)
			chooses |= !strcmp(spec->terms[i].name, operations[j]);
	}
	pmu_try_set(pmu, attr, "load_filter", !chooses);
	pmu_try_set(pmu, attr, "store_filter", !chooses);
	pmu_try_set(pmu, attr, "ts_enable", 1);
	/* A fixed interval can fall into step with a loop. */
	pmu_try_set(pmu, attr, "jitter", 1);
}

static struct sl_error *add_pmu(struct plan *plan, const char *name, const char *text,
				const struct event_spec *spec)
{
	struct pmu *pmu = arena_alloc(&plan->arena, sizeof(*pmu));
	struct cpu_set cpus = plan->cpus;

	if (!pmu)
		return error_no_memory();
	if (!pmu_find(plan->root, name, pmu))
		return NULL;
	pmu_restrict_cpus(pmu, &cpus);
	if (!cpu_set_count(&cpus))
		return NULL;
	struct live_event *event = plan_add_event(
		plan, &spe_kind, arena_format(&plan->arena, "%s%s", name, strchrnul(text, '/')));

	if (!event)
		return error_no_memory();
	struct perf_event_attr *attr = &event->attr.fields;

	event->state = pmu;
	event->cpus = cpus;
	event->has_aux = true;
	attr->type = pmu->type;
	attr->sample_type = PERF_SAMPLE_DATA_SRC;
	attr->sample_period = plan->options->period ? plan->options->period :
						      MAX(min_interval(pmu), DEFAULT_PERIOD);
	plan_set_levels(plan, event, spec->user, spec->kernel);
	set_defaults(pmu, spec, &event->attr);
	struct sl_error *error = plan_set_terms(event, pmu, spec);

	if (pmu_is_set(pmu, &event->attr, "pa_enable"))
		attr->sample_type |= PERF_SAMPLE_PHYS_ADDR;
	if (!error && (attr->freq || plan->options->frequency_hz))
		return error_create(SL_ERROR_USAGE,
				    "SPE counts operations, not time; give a period with -c");
	return error;
}

static struct sl_error *plan_spe(struct plan *plan, const char *text)
{
	size_t count = plan->events.count;
	name_list names = { 0 };
	struct event_spec spec;
	struct sl_error *error = event_spec_parse(text, &spec);

	if (!error && !sysfs_list(&plan->arena, &names, "%s" SYSFS_PMUS, plan->root))
		error = error_no_memory();
	vec_for_each(name, &names) {
		if (!error && claims_spe(*name) &&
		    (!strcmp(spec.pmu, PREFIX) || !strcmp(spec.pmu, *name)))
			error = add_pmu(plan, *name, text, &spec);
	}
	vec_deinit(&names);
	if (!error && plan->events.count == count)
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"the chosen CPUs have no %s PMU; `sightline doctor` says why, and -e page-faults gives data addresses on any machine",
			spec.pmu);
	plan->aux_bytes = DEFAULT_AUX_BYTES;
	plan->wants_data_maps = plan->stops_when_full = true;
	/* A sample names its thread only for a privileged recorder. */
	plan->wants_switches = !plan->per_thread;
	return error;
}

static uint64_t read_midr(const struct plan *plan, unsigned cpu)
{
	uint64_t midr = 0;

	sysfs_number(&midr, "%s" SYSFS_CPUS "/cpu%u/regs/identification/midr_el1", plan->root, cpu);
	return midr;
}

/* Version 2 of the metadata, which perf reads from 6.13 on, names each CPU's core. */
static struct sl_error *describe_cpus(const struct plan *plan, uint32_t type,
				      struct perf_writer *writer)
{
	uint64_t *words = calloc(4 + 6 * cpu_set_count(&plan->online), sizeof(*words));
	size_t count = 4;

	if (!words)
		return error_no_memory();
	vec_for_each(item, &plan->events) {
		const struct pmu *pmu = (*item)->state;

		if ((*item)->kind != &spe_kind)
			continue;
		for_each_cpu(cpu, &(*item)->cpus) {
			uint64_t block[] = { CPU_MAGIC, cpu,
					     3,		read_midr(plan, cpu),
					     pmu->type, min_interval(pmu) };

			memcpy(words + count, block, sizeof(block));
			count += ARRAY_SIZE(block);
		}
	}
	memcpy(words, (uint64_t[]){ 2, 4, type, (count - 4) / 6 }, 4 * sizeof(*words));
	perf_write_trace_info(writer, AUXTRACE_SPE, words, count);
	free(words);
	return NULL;
}

static struct sl_error *begin_spe(struct plan *plan, struct live_event *event,
				  struct perf_writer *writer)
{
	const struct live_event *first = NULL;
	uint64_t header_midr = read_midr(plan, cpu_set_next(&plan->online, 0));
	uint32_t type = event->attr.fields.type;
	bool mixed = false;

	vec_for_each(item, &plan->events) {
		if ((*item)->kind != &spe_kind)
			continue;
		first = first ? first : *item;
		for_each_cpu(cpu, &(*item)->cpus)
			mixed |= *item != first || read_midr(plan, cpu) != header_midr;
	}
	if (event != first)
		return NULL;
	if (mixed)
		return describe_cpus(plan, type, writer);
	perf_write_trace_info(writer, AUXTRACE_SPE, (uint64_t[]){ type, !plan->per_thread }, 2);
	return NULL;
}

static const char *advise_spe(int errnum)
{
	return errnum == EOPNOTSUPP ? "this core lacks a filter that the terms ask for" : NULL;
}

const struct live_kind spe_kind = {
	.claims = claims_spe,
	.plan = plan_spe,
	.advise = advise_spe,
	.begin = begin_spe,
};
