/*
 * The cs_etm event. The driver checks its settings only when it is scheduled in, and
 * answers a bad one with no trace, so all that can be is checked here against sysfs.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/common/filter.h"
#include "record/hardware/coresight.h"
#include "record/hardware/plan.h"

#define AUXTRACE_CORESIGHT 3
#define UNIT_WORDS_MAX 12
#define MEMORY_SINK_AUX_BYTES (16U << 20)
/* An SRAM is emptied whenever its event stops, so a buffer must hold many times its size. */
#define SRAM_FILLS 64
/* Where the kernel takes a period: one timestamp in 2^(n - 1) cycles. */
#define TIMESTAMP_LEVEL 10
#define FIRST_PID_NAMESPACE 0xeffffffc
#define LATENCY_DEVICE "/dev/cpu_dma_latency"

struct etm {
	struct pmu pmu;
	struct coresight coresight;
	/* Those of the event's CPUs. */
	VEC(const struct coresight_unit *) units;
	bool idle_is_unsafe;
	/* A sink that several of them trace into, or NULL. */
	const struct coresight_sink *shared;
	/* While it is open, the kernel keeps out of deep idle states. */
	int latency_fd;
};

static bool claims_etm(const char *text)
{
	return strcspn(text, "/") == strlen("cs_etm") && !strncmp(text, "cs_etm", strlen("cs_etm"));
}

static struct sl_error *refuse_machine(const char *problem)
{
	return error_create(
		SL_ERROR_UNSUPPORTED,
		"%s; `sightline doctor` says why, and `record --emulate` works anywhere", problem);
}

/* Sets @ret, or says why the unit cannot trace. */
static const char *find_route(const struct coresight *coresight, const struct coresight_unit *unit,
			      const char *sink, const struct coresight_route **ret)
{
	*ret = sink[0] ? coresight_route_to(unit, sink) : unit->best;
	if (!unit->allowed_by_firmware)
		return "firmware has disabled trace";
	if (!*ret)
		return sink[0] ? "the chosen sink is out of reach" : "there is no path to a sink";
	if (coresight_id_is_bad(coresight, unit, (*ret)->sink))
		return "before Linux 6.3, CPUs from 48 up have no valid trace id of their own";
	return (*ret)->sink->kind == SINK_PORT ? "a trace port cannot be recorded from" : NULL;
}

static struct sl_error *check_machine(struct plan *plan, const struct etm *etm, const char *sink)
{
	const char *known = "";

	if (!etm->coresight.has_pmu)
		return refuse_machine("this machine has no cs_etm PMU");
	if (!etm->coresight.units.count)
		return refuse_machine("the kernel has found no trace unit");
	vec_for_each(item, &etm->coresight.sinks) {
		if (!strcmp(item->name, sink))
			return NULL;
		known = arena_format(&plan->arena, "%s @%s", known, item->name);
		if (!known)
			return error_no_memory();
	}
	if (!known[0])
		return refuse_machine("the kernel has found no trace sink");
	return sink[0] ? error_create(SL_ERROR_USAGE, "there is no sink '%s'; there are:%s", sink,
				      known) :
			 NULL;
}

/* Snapshots are meant to keep only the newest trace. */
static bool plan_emptying(struct plan *plan, const struct coresight_sink *sink, unsigned cpu)
{
	if (sink->kind != SINK_ETR || plan->options->snapshot ||
	    !sysfs_exists("%s" SYSFS_CORESIGHT "/%s/mgmt/sts", plan->root, sink->name))
		return true;
	size_t i = 0;

	while (i < plan->etrs.count && plan->etrs.items[i].name != sink->name)
		i++;
	if (i == plan->etrs.count &&
	    !vec_push(&plan->etrs, (struct planned_etr){ .name = sink->name }))
		return false;
	cpu_set_add(&plan->etrs.items[i].cpus, cpu);
	return true;
}

static struct sl_error *use_route(struct plan *plan, struct etm *etm,
				  const struct coresight_unit *unit,
				  const struct coresight_route *route)
{
	const struct coresight_sink *sink = route->sink;
	const char *holder = coresight_holder(unit, sink);
	uint64_t aux_bytes = MEMORY_SINK_AUX_BYTES;

	if (holder)
		return error_create(
			SL_ERROR_SYSTEM,
			"%s is in use through sysfs, so the kernel would record nothing; free it with `echo 0 >" SYSFS_CORESIGHT
			"/%s/enable_source`",
			unit->is_held ? unit->name : sink->name, holder);
	vec_for_each(other, &etm->units) {
		if (!etm->shared && coresight_route_to(*other, sink->name))
			etm->shared = sink;
	}
	if (!vec_push(&etm->units, unit) || !plan_emptying(plan, sink, unit->cpu))
		return error_no_memory();
	plan->stops_when_full |= sink->kind == SINK_TRBE;
	plan->has_frames |= sink->kind != SINK_TRBE;
	if (sink->size_bytes)
		aux_bytes = MIN(aux_bytes, SRAM_FILLS * sink->size_bytes);
	plan->aux_bytes = MAX(plan->aux_bytes, aux_bytes);
	etm->idle_is_unsafe |= coresight_idle_is_unsafe(&etm->coresight, sink);
	if (plan->options->dry_run)
		plan_notice(plan, "path: %s", route->path);
	return NULL;
}

static struct sl_error *report_untraced(struct plan *plan, const struct live_event *event,
					const char *problem)
{
	struct cpu_set rest = { 0 };

	for_each_cpu(cpu, &plan->cpus) {
		if (!cpu_set_has(&event->cpus, cpu))
			cpu_set_add(&rest, cpu);
	}
	const char *untraced = cpu_set_text(&rest, &plan->arena);
	const char *traced = cpu_set_text(&event->cpus, &plan->arena);

	if (!untraced || !traced)
		return error_no_memory();
	if (!traced[0] || (untraced[0] && plan->options->cpus))
		return error_create(SL_ERROR_UNSUPPORTED,
				    "cannot trace CPU %s: %s; see `sightline doctor`", untraced,
				    problem);
	if (untraced[0])
		plan_notice(
			plan,
			"what runs on CPU %s will be missing: %s; keep the program on the others with `taskset -c %s`",
			untraced, problem, traced);
	return NULL;
}

/* Chooses the CPUs and their sinks. */
static struct sl_error *choose_units(struct plan *plan, struct live_event *event, const char *sink)
{
	struct etm *etm = event->state;
	const struct coresight_sink *first = NULL;
	const char *problem = "there is no trace unit";
	bool one_sink = true;

	event->cpus = (struct cpu_set){ 0 };
	vec_for_each(unit, &etm->coresight.units) {
		const struct coresight_route *route;
		const char *refusal = find_route(&etm->coresight, unit, sink, &route);

		if (!cpu_set_has(&plan->cpus, unit->cpu))
			continue;
		if (!refusal && plan->per_thread && first && first->kind != route->sink->kind)
			refusal = "a thread's buffer serves only one kind of sink";
		if (refusal) {
			problem = refusal;
			continue;
		}
		struct sl_error *error = use_route(plan, etm, unit, route);

		if (error)
			return error;
		cpu_set_add(&event->cpus, unit->cpu);
		first = first ? first : route->sink;
		one_sink &= first == route->sink;
	}
	plan->shares_sink = etm->shared;
	/* The driver would mix their trace in one thread's buffer, and warn of it in its log. */
	if (etm->shared && plan->per_thread && plan->targets.count > 1)
		return error_create(
			SL_ERROR_USAGE,
			"--per-thread cannot record %zu threads through %s, which the CPUs share; leave it out, or choose one thread with -t",
			plan->targets.count, etm->shared->name);
	/* Otherwise the kernel gives each CPU its own best, by the same ranking. */
	if (first && one_sink)
		pmu_try_set(&etm->pmu, &event->attr, "sinkid", first->id);
	if (first && first->size_bytes && !plan->options->filter && !plan->options->snapshot)
		plan_notice(plan,
			    "%s holds only the last %" PRIu64
			    "K of trace before each context switch; narrow the trace with --filter",
			    first->name, first->size_bytes >> 10);
	return report_untraced(plan, event, problem);
}

/* "contextid" is an alias for the register that holds the thread's id. */
static bool kernel_is_at_el2(const struct pmu *pmu)
{
	struct pmu_field alias, el2;

	return pmu_find_field(pmu, "contextid", &alias) &&
	       pmu_find_field(pmu, "contextid2", &el2) && alias.mask == el2.mask;
}

static bool traces_el1_ids(const struct pmu *pmu, const union event_attr *attr)
{
	return pmu_is_set(pmu, attr, kernel_is_at_el2(pmu) ? "contextid1" : "contextid");
}

/* Before Linux 7.0 the term is one bit, which asks for a timestamp in every cycle. */
static bool paces_timestamps(const struct pmu *pmu)
{
	struct pmu_field field;

	return pmu_find_field(pmu, "timestamp", &field) && __builtin_popcountll(field.mask) > 1;
}

static uint64_t timestamp_level(const struct pmu *pmu)
{
	return paces_timestamps(pmu) ? TIMESTAMP_LEVEL : 1;
}

/* Gives a bare "timestamp" the usual level. Returns whether @spec has that term at all. */
static bool settle_timestamps(const struct pmu *pmu, struct event_spec *spec)
{
	bool is_named = false;

	for (struct event_term *term = spec->terms; term < spec->terms + spec->term_count; term++) {
		if (strcmp(term->name, "timestamp") != 0)
			continue;
		is_named = true;
		term->value = term->has_value ? term->value : timestamp_level(pmu);
	}
	return is_named;
}

static void set_defaults(const struct plan *plan, struct live_event *event)
{
	const struct etm *etm = event->state;
	bool at_el2 = kernel_is_at_el2(&etm->pmu), has_ids = true, has_timestamps = true;

	vec_for_each(unit, &etm->units) {
		has_ids &= at_el2 ? (*unit)->has_el2_context_ids : (*unit)->has_context_ids;
		has_timestamps &= (*unit)->has_timestamps;
	}
	pmu_try_set(&etm->pmu, &event->attr, "contextid", has_ids);
	/* perf needs them to merge the CPUs' trace. */
	if (has_timestamps && !plan->per_thread)
		pmu_try_set(&etm->pmu, &event->attr, "timestamp", timestamp_level(&etm->pmu));
}

/* The term that @unit cannot honour, or NULL. */
static const char *unsupported_term(const struct pmu *pmu, const union event_attr *attr,
				    const struct coresight_unit *unit)
{
	if (!unit->has_cycle_counts && pmu_is_set(pmu, attr, "cycacc"))
		return "cycacc";
	if (!unit->has_timestamps && pmu_is_set(pmu, attr, "timestamp"))
		return "timestamp";
	if (!unit->has_branch_broadcast && pmu_is_set(pmu, attr, "branch_broadcast"))
		return "branch_broadcast";
	if (!unit->has_context_ids && traces_el1_ids(pmu, attr))
		return "contextid";
	if ((!unit->has_el2_context_ids || !kernel_is_at_el2(pmu)) &&
	    pmu_is_set(pmu, attr, "contextid2"))
		return "contextid2";
	return NULL;
}

/* The driver traces no context ids for a process in any other. */
static bool in_first_pid_namespace(const struct plan *plan)
{
	struct stat status;

	return plan->root[0] || stat("/proc/self/ns/pid", &status) ||
	       status.st_ino == FIRST_PID_NAMESPACE;
}

static struct sl_error *check_terms(struct plan *plan, const struct live_event *event)
{
	const struct etm *etm = event->state;
	const struct pmu *pmu = &etm->pmu;
	const union event_attr *attr = &event->attr;

	vec_for_each(unit, &etm->units) {
		const char *term = unsupported_term(pmu, attr, *unit);

		if (term)
			return error_create(
				SL_ERROR_UNSUPPORTED,
				"%s, the trace unit of CPU %u, cannot do %s; leave it out",
				(*unit)->name, (*unit)->cpu, term);
	}
	if (pmu_is_set(pmu, attr, "cc_threshold") && !pmu_is_set(pmu, attr, "cycacc"))
		return error_create(SL_ERROR_USAGE, "cc_threshold does nothing alone; add cycacc");
	if (pmu_is_set(pmu, attr, "preset") && !pmu_is_set(pmu, attr, "configid"))
		return error_create(
			SL_ERROR_USAGE,
			"preset chooses among a configuration's values; name one, as in cs_etm/autofdo,preset=1/u");
	if (!plan->per_thread && !traces_el1_ids(pmu, attr) && !pmu_is_set(pmu, attr, "contextid2"))
		plan_notice(plan,
			    "without context ids, only context switches tell whose trace is whose");
	else if (!plan->per_thread && !in_first_pid_namespace(plan))
		plan_notice(
			plan,
			"in a container the kernel traces no context ids, so only context switches tell whose trace is whose");
	plan->timeless = plan->per_thread && !pmu_is_set(pmu, attr, "timestamp");
	return NULL;
}

/* Appends one filter in the kernel's syntax, which has no names and no quoting. */
static struct sl_error *add_filter(struct plan *plan, struct live_event *event,
				   const struct filter *filter)
{
	static const char *const actions[] = { "filter", "start", "stop" };
	const char *path = filter->path ? filter->path : "";
	char size[24] = "";

	if (filter->path ? event->attr.fields.exclude_user : event->attr.fields.exclude_kernel)
		return error_create(
			SL_ERROR_USAGE, "%s",
			filter->path ?
				"a filter on a file is for user space; end the event with /u" :
				"a filter with no file is for the kernel; end the event with /k, or add '@ FILE'");
	if (strpbrk(path, " ,\n"))
		return error_create(
			SL_ERROR_USAGE,
			"the kernel takes no filter on '%s', a path with a space or a comma; move the file",
			path);
	if (filter->kind == FILTER_RANGE)
		snprintf(size, sizeof(size), "/0x%" PRIx64, filter->size_bytes);
	event->filter =
		arena_format(&plan->arena, "%s%s%s 0x%" PRIx64 "%s%s%s",
			     event->filter ? event->filter : "", event->filter ? "," : "",
			     actions[filter->kind], filter->start, size, *path ? "@" : "", path);
	return event->filter ? NULL : error_no_memory();
}

static struct sl_error *set_filters(struct plan *plan, struct live_event *event)
{
	const struct etm *etm = event->state;
	unsigned pairs = FILTERS_MAX;
	struct filters filters;
	char_vec kallsyms = { 0 };

	if (!event->attr.fields.exclude_kernel)
		sysfs_contents(&kallsyms, "%s/proc/kallsyms", plan->root);
	struct sl_error *error = filters_parse(plan->options->filter,
					       kallsyms.count ? kallsyms.items : NULL, &filters);

	vec_deinit(&kallsyms);
	vec_for_each(unit, &etm->units)
		pairs = MIN(pairs, (*unit)->comparator_pairs);
	if (!error)
		error = filters_check(&filters, pairs, plan->cpu_wide);
	for (unsigned i = 0; !error && i < filters.count; i++)
		error = add_filter(plan, event, &filters.items[i]);
	if (!error && filters.count && filters.items[0].kind != FILTER_RANGE && !plan->per_thread)
		plan_notice(
			plan,
			"start and stop hold for each CPU apart, so a thread that moves is traced wrongly; use --per-thread or taskset");
	filters_deinit(&filters);
	return error;
}

/* The longest wake-up that rules out every deep state. */
static int32_t latency_limit_us(const struct coresight *coresight)
{
	uint64_t least_us = INT32_MAX;

	vec_for_each(state, &coresight->deep_idle_states)
		least_us = MIN(least_us, state->latency_us);
	return least_us ? least_us - 1 : 0;
}

static struct sl_error *plan_etm(struct plan *plan, const char *text)
{
	struct etm *etm = arena_alloc(&plan->arena, sizeof(*etm));
	struct live_event *event = etm ? plan_add_event(plan, &etm_kind, text) : NULL;
	struct event_spec spec;

	if (!event)
		return error_no_memory();
	etm->latency_fd = -1;
	event->state = etm;
	/* Switches tell who ran, and so where trace is missing and whom to preempt. */
	event->has_aux = plan->wants_code = plan->wants_switches = true;
	struct sl_error *error = event_spec_parse(text, &spec);

	if (error || (error = coresight_read(plan->root, &etm->coresight)) ||
	    (error = check_machine(plan, etm, spec.sink)))
		return error;
	if (!pmu_find(plan->root, "cs_etm", &etm->pmu))
		return refuse_machine("the cs_etm PMU has no type");
	event->attr.fields.type = etm->pmu.type;
	plan_set_levels(plan, event, spec.user, spec.kernel);
	plan->wants_kernel_text = !event->attr.fields.exclude_kernel;
	error = choose_units(plan, event, spec.sink);
	if (error)
		return error;
	set_defaults(plan, event);
	if (!settle_timestamps(&etm->pmu, &spec) && !paces_timestamps(&etm->pmu) &&
	    pmu_is_set(&etm->pmu, &event->attr, "timestamp"))
		plan_notice(
			plan,
			"this kernel asks for a timestamp in every cycle, which can make trace 3 to 5 times larger; -e cs_etm/timestamp=0/u does without times");
	if ((error = plan_set_terms(event, &etm->pmu, &spec)) || (error = check_terms(plan, event)))
		return error;
	if (etm->idle_is_unsafe && plan->options->dry_run)
		plan_notice(plan, "idle: states that take over %d us to leave are held off",
			    latency_limit_us(&etm->coresight));
	return plan->options->filter ? set_filters(plan, event) : NULL;
}

/* The kernel lifts the limit when the descriptor closes, however we end. */
static void hold_off_idle(const struct plan *plan, struct etm *etm)
{
	int32_t limit_us = latency_limit_us(&etm->coresight);

	etm->latency_fd = open(LATENCY_DEVICE, O_WRONLY | O_CLOEXEC);
	if (etm->latency_fd < 0 || write(etm->latency_fd, &limit_us, sizeof(limit_us)) < 0)
		plan_notice(
			plan,
			"cannot hold off deep idle states (" LATENCY_DEVICE
			": %s), in which a trace unit may lose its settings; run as root, or boot with cpuidle.off=1",
			strerror(errno));
}

/* The driver does not say how it programs a unit, so this repeats what it does with the terms. */
static uint64_t control_register(const struct pmu *pmu, const union event_attr *attr,
				 const struct coresight_unit *unit)
{
	uint64_t cycles = pmu_is_set(pmu, attr, "cycacc");
	uint64_t timestamps = pmu_is_set(pmu, attr, "timestamp");
	uint64_t returns = unit->has_return_stack && pmu_is_set(pmu, attr, "retstack");
	uint64_t el1_ids = traces_el1_ids(pmu, attr), el2_ids = pmu_is_set(pmu, attr, "contextid2");
	uint64_t broadcast = pmu_is_set(pmu, attr, "branch_broadcast");

	if (unit->protocol == PROTOCOL_ETMV3 || unit->protocol == PROTOCOL_PTM)
		return cycles << 12 | el1_ids << 14 | timestamps << 28 | returns << 29;
	return broadcast << 3 | cycles << 4 | el1_ids << 6 | el2_ids << 7 | timestamps << 11 |
	       returns << 12 | el2_ids << 15;
}

/* One CPU's block of the metadata. Returns the number of words. */
static size_t describe_unit(const struct coresight_unit *unit, uint64_t control, uint64_t *words)
{
	size_t count = 3;

	words[1] = unit->cpu;
	words[count++] = control;
	/* The id under kernels before 6.3. Later ones send theirs in records, which prevail. */
	words[count++] = 0x10 + 2 * unit->cpu;
	if (unit->protocol == PROTOCOL_ETMV3 || unit->protocol == PROTOCOL_PTM) {
		words[0] = 0x3030303030303030;
		words[count++] = unit->etmccer;
		words[count++] = unit->etmidr;
	} else {
		words[0] = unit->protocol == PROTOCOL_ETE ? 0x5050505050505050 : 0x4040404040404040;
		words[count++] = unit->idr0;
		words[count++] = unit->idr1;
		words[count++] = unit->idr2;
		words[count++] = unit->idr8;
		words[count++] = unit->authstatus;
		if (unit->protocol == PROTOCOL_ETE)
			words[count++] = unit->devarch;
		words[count++] = unit->timestamp_source;
	}
	words[2] = count - 3;
	return count;
}

static struct sl_error *begin_etm(struct plan *plan, struct live_event *event,
				  struct perf_writer *writer)
{
	struct etm *etm = event->state;
	uint64_t *words =
		arena_alloc(&plan->arena, (3 + UNIT_WORDS_MAX * etm->units.count) * sizeof(*words));
	size_t count = 0;

	if (!words)
		return error_no_memory();
	/* Version 2 has the same layout, but older perfs refuse it. */
	words[count++] = 1;
	words[count++] = (uint64_t)etm->pmu.type << 32 | etm->units.count;
	words[count++] = plan->options->snapshot;
	vec_for_each(unit, &etm->units)
		count += describe_unit(*unit, control_register(&etm->pmu, &event->attr, *unit),
				       words + count);
	if (count > UINT16_MAX / sizeof(*words) - 2)
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"a perf.data cannot describe %zu trace units; choose some with -C",
			etm->units.count);
	perf_write_trace_info(writer, AUXTRACE_CORESIGHT, words, count);
	if (etm->idle_is_unsafe)
		hold_off_idle(plan, etm);
	return NULL;
}

static void release_etm(struct live_event *event)
{
	struct etm *etm = event->state;

	if (etm->latency_fd >= 0)
		close(etm->latency_fd);
	vec_deinit(&etm->units);
	coresight_deinit(&etm->coresight);
}

const struct live_kind etm_kind = {
	.claims = claims_etm,
	.plan = plan_etm,
	.begin = begin_etm,
	.release = release_etm,
};
