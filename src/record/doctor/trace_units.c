#include <inttypes.h>

#include "record/doctor/doctor.h"
#include "record/hardware/coresight.h"

#define USE_THE_EMULATOR "here, `sightline record --emulate` traces an arm64 program"

static const struct driver unit_drivers[] = {
	{ "CORESIGHT", "coresight" },
	{ "CORESIGHT_SOURCE_ETM4X", "coresight_etm4x" },
	{ 0 },
};

static const struct driver etm3_drivers[] = {
	{ "CORESIGHT", "coresight" },
	{ "CORESIGHT_SOURCE_ETM3X", "coresight_etm3x" },
	{ 0 },
};

static const struct driver path_drivers[] = {
	{ "CORESIGHT_LINKS_AND_SINKS", "coresight_funnel" },
	{ "CORESIGHT_LINKS_AND_SINKS", "coresight_replicator" },
	{ "CORESIGHT_LINK_AND_SINK_TMC", "coresight_tmc" },
	{ "CORESIGHT_SINK_ETBV10", "coresight_etb10" },
	{ 0 },
};

static const struct driver trbe_drivers[] = { { "CORESIGHT_TRBE", "coresight_trbe" }, { 0 } };

/* The online CPUs, by what is to be said of them. */
struct unit_counts {
	struct cpu_set usable, no_unit, disabled, no_path, no_trbe, small_sink, no_cycles;
	struct cpu_set held, bad_id;
	const struct coresight_sink *sram;
	/* One of the sources that keep @held from tracing. */
	const char *holder;
	bool idle_is_unsafe;
};

static void explain_absence(struct doctor *doctor, const struct coresight *coresight)
{
	const struct doctor_host *host = &doctor->host;
	const char *name = coresight->has_pmu ? "no_trace_unit" : "no_pmu";
	const char *fact = coresight->has_pmu ? "the CoreSight driver has found no trace unit" :
						"there is no cs_etm PMU";
	const char *fix = doctor_driver_fix(
		doctor, strncmp(host->arch, "armv", strlen("armv")) ? unit_drivers : etm3_drivers);
	const char *cause;

	if (!host->is_arm) {
		cause = SAY(doctor, "CoreSight is part of Arm processors, and this is %s",
			    host->arch);
		fix = "record on an Arm board, and read the file anywhere; " USE_THE_EMULATOR;
	} else if (host->hypervisor[0] && !(host->described & DESCRIBES_UNIT)) {
		cause = "a virtual machine is given no CoreSight hardware";
		fix = "record on the host, or on a bare-metal instance; " USE_THE_EMULATOR;
	} else if (!(host->described & DESCRIBES_UNIT)) {
		cause = "neither the device tree nor ACPI describes a trace unit";
		fix = SAY(
			doctor,
			"enable CoreSight in the firmware's setup, or boot with a device tree that has its nodes%s%s",
			fix ? "; then " : "", fix ? fix : "");
	} else if (fix) {
		cause = "firmware describes one, but its driver is not in the kernel";
	} else {
		cause = "firmware describes one and its driver is there, so it is powered off or locked";
		fix = "see `sudo dmesg | grep -i -e coresight -e etm`, and ask the board's maker for firmware that allows trace";
	}
	doctor_find(doctor, SL_SEVERITY_PROBLEM, name, SAY(doctor, "%s: %s", fact, cause), fix);
}

static const char *unit_features(struct doctor *doctor, const struct coresight_unit *unit)
{
	const struct {
		bool has;
		const char *term;
	} features[] = {
		{ unit->has_cycle_counts, "cycacc" },
		{ unit->has_timestamps, "timestamp" },
		{ unit->has_return_stack, "retstack" },
		{ unit->has_branch_broadcast, "branch_broadcast" },
		{ unit->has_context_ids || unit->has_el2_context_ids, "contextid" },
	};
	const char *text = "";

	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		if (features[i].has)
			text = SAY(doctor, "%s%s%s", text, *text ? ", " : "", features[i].term);
	return text;
}

static void list_unit(struct doctor *doctor, const struct coresight_unit *unit)
{
	struct sl_traced_cpu cpu = {
		.cpu = (int32_t)unit->cpu,
		.unit = SAY(doctor, "%s", unit->name),
		.protocol = protocol_name(unit->protocol),
		.features = unit_features(doctor, unit),
		.filter_ranges = unit->comparator_pairs,
		.sink = unit->best ? SAY(doctor, "%s", unit->best->sink->name) : NULL,
		.path = unit->best ? SAY(doctor, "%s", unit->best->path) : NULL,
	};

	doctor->out_of_memory |= !vec_push(&doctor->cpus, cpu);
}

static void count_unit(struct unit_counts *counts, const struct coresight *coresight,
		       const struct coresight_unit *unit)
{
	if (!unit->allowed_by_firmware)
		cpu_set_add(&counts->disabled, unit->cpu);
	if (!unit->best)
		cpu_set_add(unit->protocol == PROTOCOL_ETE ? &counts->no_trbe : &counts->no_path,
			    unit->cpu);
	if (!unit->allowed_by_firmware || !unit->best)
		return;
	const char *holder = coresight_holder(unit, unit->best->sink);

	if (holder) {
		cpu_set_add(&counts->held, unit->cpu);
		counts->holder = holder;
		return;
	}
	if (coresight_id_is_bad(coresight, unit, unit->best->sink)) {
		cpu_set_add(&counts->bad_id, unit->cpu);
		return;
	}
	cpu_set_add(&counts->usable, unit->cpu);
	counts->idle_is_unsafe |= coresight_idle_is_unsafe(coresight, unit->best->sink);
	if (!unit->has_cycle_counts)
		cpu_set_add(&counts->no_cycles, unit->cpu);
	if (unit->best->sink->kind == SINK_SRAM) {
		cpu_set_add(&counts->small_sink, unit->cpu);
		counts->sram = unit->best->sink;
	}
}

static const char *cpus_text(struct doctor *doctor, const struct cpu_set *cpus)
{
	return doctor_text(doctor, cpu_set_text(cpus, &doctor->arena));
}

/* Does nothing if @cpus is empty. */
static void report_untraceable(struct doctor *doctor, const struct unit_counts *counts,
			       const struct cpu_set *cpus, const char *name, const char *message,
			       const char *fix)
{
	bool others_work = cpu_set_count(&counts->usable);

	if (!cpu_set_count(cpus))
		return;
	if (others_work)
		fix = SAY(doctor, "%s; until then, run the program under `taskset -c %s`", fix,
			  cpus_text(doctor, &counts->usable));
	doctor_find(doctor, others_work ? SL_SEVERITY_WARNING : SL_SEVERITY_PROBLEM, name,
		    SAY(doctor, "CPU %s: %s", cpus_text(doctor, cpus), message), fix);
}

static void report_no_trbe(struct doctor *doctor, const struct unit_counts *counts)
{
	const char *fix = doctor_driver_fix(doctor, trbe_drivers);

	if (!cpu_set_count(&counts->no_trbe))
		return;
	if (!(doctor->host.described & DESCRIBES_TRBE))
		fix = "firmware describes no TRBE: update it, or the device tree; or, for an ETR, `sudo modprobe -a coresight_funnel coresight_replicator coresight_tmc`";
	else if (!fix)
		fix = "see `sudo dmesg | grep -i trbe`: firmware may keep the TRBE for itself, or an erratum rule it out";
	report_untraceable(doctor, counts, &counts->no_trbe, "no_sink",
			   "the trace unit has no TRBE, and reaches no other sink", fix);
	if (doctor->host.described & DESCRIBES_TRBE)
		doctor_blame_kpti(doctor, "TRBE");
}

static void report_obstacles(struct doctor *doctor, const struct unit_counts *counts)
{
	const char *fix = doctor_driver_fix(doctor, path_drivers);

	report_untraceable(
		doctor, counts, &counts->no_unit, "cpu_without_unit", "there is no trace unit",
		"see `sudo dmesg | grep -i etm`, and check that firmware describes a unit for every core");
	report_untraceable(
		doctor, counts, &counts->disabled, "disabled_by_firmware",
		"firmware has disabled trace (TRCAUTHSTATUS forbids non-secure non-invasive debug)",
		"allow non-invasive debug (NIDEN) in the firmware's setup; where a fuse forbids it, only a development part can trace");
	report_untraceable(
		doctor, counts, &counts->no_path, "no_sink",
		"the trace unit reaches no sink that can be recorded from (an ETR, ETF or ETB)",
		fix ? fix :
		      "the drivers are there, so check that the device tree or ACPI describes a sink and every link to it");
	report_no_trbe(doctor, counts);
	report_untraceable(
		doctor, counts, &counts->bad_id, "bad_trace_id",
		"before Linux 6.3, CPUs from 48 up get trace ids that are reserved, null or another CPU's",
		"use Linux 6.3 or later");
	if (counts->holder)
		report_untraceable(
			doctor, counts, &counts->held, "held_through_sysfs",
			SAY(doctor,
			    "%s was enabled through sysfs, and holds the trace unit or its sink",
			    counts->holder),
			SAY(doctor, "as root, `echo 0 >" SYSFS_CORESIGHT "/%s/enable_source`",
			    counts->holder));
}

static void report_limits(struct doctor *doctor, const struct unit_counts *counts)
{
	if (counts->sram)
		doctor_find(
			doctor, SL_SEVERITY_WARNING, "small_sink",
			SAY(doctor,
			    "CPU %s: the best sink, %s, keeps only the last %s before each context switch",
			    cpus_text(doctor, &counts->small_sink), counts->sram->name,
			    counts->sram->size_bytes ?
				    SAY(doctor, "%" PRIu64 "K", counts->sram->size_bytes >> 10) :
				    "few kilobytes"),
			"trace one function at a time, with --filter 'filter FUNCTION @ FILE'; -m cannot enlarge this sink");
	if (cpu_set_count(&counts->no_cycles))
		doctor_find(doctor, SL_SEVERITY_NOTE, "no_cycle_counts",
			    SAY(doctor, "CPU %s: the trace unit cannot count cycles",
				cpus_text(doctor, &counts->no_cycles)),
			    "leave out cycacc, or choose other CPUs with -C");
	if (doctor_host_option(&doctor->host, "PID_IN_CONTEXTIDR") == 'n')
		doctor_find(
			doctor, SL_SEVERITY_WARNING, "no_thread_ids",
			"the kernel does not tell the trace unit which thread runs",
			"use a kernel with CONFIG_PID_IN_CONTEXTIDR; until then, only context switches tell whose trace is whose");
	if (doctor_host_option(&doctor->host, "PROC_KCORE") == 'n')
		doctor_find(
			doctor, SL_SEVERITY_NOTE, "no_kcore",
			"there is no /proc/kcore, so the kernel's code cannot be copied as it was patched",
			"to trace the kernel, use one with CONFIG_PROC_KCORE");
}

static void report_idle(struct doctor *doctor, const struct coresight *coresight, bool is_unsafe)
{
	const char *names = "";

	doctor->topic = "idle";
	if (!is_unsafe) {
		doctor_find(doctor, SL_SEVERITY_OK, "idle_safe",
			    coresight->deep_idle_states.count ?
				    "the driver saves the trace units' state in deep idle" :
				    "no deep idle state is enabled",
			    NULL);
		return;
	}
	vec_for_each(state, &coresight->deep_idle_states)
		names = SAY(doctor, "%s%s%s", names, *names ? ", " : "", state->name);
	doctor_find(
		doctor, SL_SEVERITY_WARNING, "deep_idle",
		SAY(doctor, "a core may power down in idle (%s) and lose its trace settings",
		    names),
		"run `sightline record` as root, and it holds those states off while it records; or boot with cpuidle.off=1");
}

static bool check_units(struct doctor *doctor, const struct coresight *coresight)
{
	struct unit_counts counts = { 0 };
	struct cpu_set with_unit = { 0 };

	vec_for_each(unit, &coresight->units) {
		list_unit(doctor, unit);
		count_unit(&counts, coresight, unit);
		cpu_set_add(&with_unit, unit->cpu);
	}
	for_each_cpu(cpu, &coresight->online) {
		if (!cpu_set_has(&with_unit, cpu))
			cpu_set_add(&counts.no_unit, cpu);
	}
	report_obstacles(doctor, &counts);
	if (!cpu_set_count(&counts.usable))
		return false;
	doctor_find(doctor, SL_SEVERITY_OK, "can_trace",
		    SAY(doctor, "CPU %s: a trace unit, and a path to a sink",
			cpus_text(doctor, &counts.usable)),
		    NULL);
	report_limits(doctor, &counts);
	report_idle(doctor, coresight, counts.idle_is_unsafe);
	return true;
}

bool doctor_check_coresight(struct doctor *doctor)
{
	struct coresight coresight;
	struct sl_error *error = coresight_read(doctor->root, &coresight);
	bool works = false;

	doctor->topic = "coresight";
	if (error)
		doctor->out_of_memory = true;
	else if (coresight.units.count)
		works = check_units(doctor, &coresight);
	else
		explain_absence(doctor, &coresight);
	sl_error_destroy(error);
	coresight_deinit(&coresight);
	return works;
}
