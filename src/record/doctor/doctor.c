#include "record/doctor/doctor.h"

#include <errno.h>

#include "emulate/user/emulator.h"

const char *doctor_text(struct doctor *doctor, const char *text)
{
	doctor->out_of_memory |= !text;
	return text ? text : "";
}

void doctor_find(struct doctor *doctor, enum sl_severity severity, const char *name,
		 const char *message, const char *fix)
{
	struct sl_finding finding = { doctor->topic, name, severity, message, fix };

	doctor->out_of_memory |= !vec_push(&doctor->findings, finding);
}

const char *doctor_driver_fix(struct doctor *doctor, const struct driver *drivers)
{
	const char *modules = "", *options = "", *previous = "";

	for (const struct driver *driver = drivers; driver->option; driver++) {
		char setting = doctor_host_option(&doctor->host, driver->option);

		if (setting == 'y' ||
		    sysfs_exists("%s/sys/module/%s", doctor->root, driver->module))
			continue;
		if (setting != 'n')
			modules = SAY(doctor, "%s %s", modules, driver->module);
		if (setting != 'm' && strcmp(driver->option, previous) != 0)
			options = SAY(doctor, "%s%sCONFIG_%s", options, *options ? ", " : "",
				      driver->option);
		previous = driver->option;
	}
	if (*modules && *options)
		return SAY(doctor,
			   "`sudo modprobe -a%s`; if that is not enough, use a kernel with %s",
			   modules, options);
	if (*modules)
		return SAY(doctor, "`sudo modprobe -a%s`", modules);
	return *options ? SAY(doctor, "use a kernel with %s", options) : NULL;
}

bool doctor_blame_kpti(struct doctor *doctor, const char *device)
{
	if (doctor->host.kpti == ANSWER_YES)
		doctor_find(
			doctor, SL_SEVERITY_PROBLEM, "kpti",
			SAY(doctor,
			    "the %s driver refuses to work with page-table isolation (KPTI), which is on",
			    device),
			"boot with kpti=off, which gives up the protection against Meltdown");
	else if (doctor->host.kpti == ANSWER_UNKNOWN)
		doctor_find(
			doctor, SL_SEVERITY_NOTE, "maybe_kpti",
			SAY(doctor,
			    "the %s driver refuses to work with page-table isolation (KPTI), which KASLR may have turned on",
			    device),
			"if `sudo dmesg | grep -i 'page table isolation'` says so, boot with kpti=off, which weakens KASLR");
	return doctor->host.kpti == ANSWER_YES;
}

static void check_machine(struct doctor *doctor)
{
	const struct doctor_host *host = &doctor->host;

	doctor->topic = "machine";
	if (host->release[0])
		doctor_find(doctor, SL_SEVERITY_OK, "kernel",
			    SAY(doctor, "Linux %s%s%s", host->release, host->arch[0] ? " on " : "",
				host->arch),
			    NULL);
	if (host->is_arm && host->hypervisor[0])
		doctor_find(doctor, SL_SEVERITY_NOTE, "virtual_machine",
			    SAY(doctor, "this is a virtual machine (%s)", host->hypervisor),
			    "for CoreSight and SPE, use the host or a bare-metal instance");
	if (host->is_arm && !host->config.count)
		doctor_find(
			doctor, SL_SEVERITY_NOTE, "no_kernel_config",
			"the kernel's configuration was not found, so its options are not checked",
			"`sudo modprobe configs`, or put it in /boot/config-RELEASE");
}

static void explain_no_spe(struct doctor *doctor)
{
	static const struct driver drivers[] = { { "ARM_SPE_PMU", "arm_spe_pmu" }, { 0 } };
	const struct doctor_host *host = &doctor->host;
	const char *fix = doctor_driver_fix(doctor, drivers);

	if (!host->is_arm) {
		doctor_find(
			doctor, SL_SEVERITY_PROBLEM, "no_spe",
			"SPE, which samples loads and stores, is part of Arm processors",
			"record on a core that has it, such as a Neoverse; here, `sightline record -e page-faults` gives data addresses");
	} else if (!(host->described & DESCRIBES_SPE) && host->hypervisor[0]) {
		doctor_find(doctor, SL_SEVERITY_PROBLEM, "spe_in_vm",
			    "the hypervisor does not give this virtual machine SPE",
			    "record on the host, or on a bare-metal instance");
	} else if (!(host->described & DESCRIBES_SPE)) {
		doctor_find(
			doctor, SL_SEVERITY_PROBLEM, "no_spe",
			"neither the device tree nor ACPI describes SPE, which many cores lack",
			"if these have it, enable it in the firmware's setup, or add it to the device tree");
	} else if (fix) {
		doctor_find(doctor, SL_SEVERITY_PROBLEM, "no_spe_driver",
			    "firmware describes SPE, but its driver is not in the kernel", fix);
		doctor_blame_kpti(doctor, "SPE");
	} else if (!doctor_blame_kpti(doctor, "SPE")) {
		doctor_find(doctor, SL_SEVERITY_PROBLEM, "spe_refused",
			    "firmware describes SPE, but its driver has not taken it",
			    "see `sudo dmesg | grep -i arm_spe`: firmware may keep SPE for itself");
	}
}

static bool check_spe(struct doctor *doctor)
{
	name_list names = { 0 };
	bool works = false;

	doctor->topic = "spe";
	doctor->out_of_memory |= !sysfs_list(&doctor->arena, &names, "%s" SYSFS_PMUS, doctor->root);
	vec_for_each(name, &names) {
		char cpus[256] = "?";

		if (strncmp(*name, "arm_spe_", strlen("arm_spe_")) != 0)
			continue;
		sysfs_text(cpus, sizeof(cpus), "%s" SYSFS_PMUS "/%s/cpumask", doctor->root, *name);
		doctor_find(doctor, SL_SEVERITY_OK, "can_sample",
			    SAY(doctor, "CPU %s: %s samples loads and stores", cpus, *name), NULL);
		works = true;
	}
	vec_deinit(&names);
	if (!works)
		explain_no_spe(doctor);
	return works;
}

static bool check_uprobes(struct doctor *doctor, bool is_admin)
{
	const char *root = doctor->root;
	bool exists = sysfs_exists("%s" SYSFS_PMUS "/uprobe/type", root);

	doctor->topic = "uprobes";
	if (!exists)
		doctor_find(doctor, SL_SEVERITY_PROBLEM, "no_uprobes",
			    "the kernel has no uprobes, which recording SDT probes needs",
			    "use a kernel with CONFIG_UPROBE_EVENTS");
	else if (!is_admin)
		doctor_find(doctor, SL_SEVERITY_PROBLEM, "uprobes_denied",
			    "the kernel has uprobes, but placing one takes privilege",
			    "run as root");
	else
		doctor_find(doctor, SL_SEVERITY_OK, "can_probe", "uprobes can be placed", NULL);
	return exists && is_admin;
}

/* Destroys @error, whose message has the fix after a semicolon. */
static void report_error(struct doctor *doctor, enum sl_severity severity, const char *name,
			 struct sl_error *error)
{
	const char *message = sl_error_message(error), *end = strrchr(message, ';');
	size_t length = end ? (size_t)(end - message) : strlen(message);

	doctor_find(doctor, severity, name, SAY(doctor, "%.*s", (int)length, message),
		    SAY(doctor, "%s", end && end[1] ? end + 2 : "check PATH and QEMU_LD_PREFIX"));
	sl_error_destroy(error);
}

/* A machine that @has_trace needs no emulator. */
static bool check_emulator(struct doctor *doctor, bool is_system, bool has_trace)
{
	struct emulator emulator;
	struct sl_error *error = emulator_find(&emulator, is_system ? EMULATOR_SYSTEM : 0, NULL);

	doctor->topic = is_system ? "system_emulator" : "emulator";
	if (error) {
		report_error(doctor, has_trace ? SL_SEVERITY_NOTE : SL_SEVERITY_PROBLEM,
			     is_system ? "no_system_emulator" : "no_emulator", error);
		return false;
	}
	doctor_find(doctor, SL_SEVERITY_OK, is_system ? "can_emulate_system" : "can_emulate",
		    SAY(doctor, "%s is %s", emulator.path, emulator.name), NULL);
	if (!is_system && !sysfs_exists("%s/lib/ld-linux-aarch64.so.1", emulator.sysroot))
		doctor_find(doctor, has_trace ? SL_SEVERITY_NOTE : SL_SEVERITY_WARNING,
			    "no_arm64_libc",
			    "there is no arm64 C library, so only static programs will run",
			    "`sudo apt install libc6-arm64-cross`, or pass --sysroot DIR");
	return true;
}

static void add_method(struct doctor *doctor, const char *name, bool works, const char *options)
{
	struct sl_method method = { name, works,
				    SAY(doctor, "sightline record %s-- PROGRAM", options) };

	doctor->out_of_memory |= !vec_push(&doctor->methods, method);
}

struct sl_error *doctor_examine(struct doctor *doctor, const char *root)
{
	struct rights rights;

	if (*root && !sysfs_exists("%s/sys/.", root))
		return error_system(errno, "cannot read %s/sys, which is to stand for /sys", root);
	doctor->root = root;
	if (!doctor_host_read(root, &doctor->arena, &doctor->host))
		return error_no_memory();
	check_machine(doctor);
	rights = doctor_check_permissions(doctor);
	bool has_trace = doctor_check_coresight(doctor);

	add_method(doctor, "coresight", has_trace && rights.opens_events, "");
	add_method(doctor, "spe", check_spe(doctor) && rights.opens_events, "-e arm_spe//u ");
	add_method(doctor, "uprobes", check_uprobes(doctor, rights.is_admin) && rights.opens_events,
		   "-e sdt_PROVIDER:NAME ");
	add_method(doctor, "emulator", check_emulator(doctor, false, has_trace), "--emulate ");
	add_method(doctor, "system_emulator", check_emulator(doctor, true, has_trace),
		   "--emulate=system ");
	return doctor->out_of_memory ? error_no_memory() : NULL;
}

void doctor_deinit(struct doctor *doctor)
{
	vec_deinit(&doctor->host.config);
	vec_deinit(&doctor->methods);
	vec_deinit(&doctor->findings);
	vec_deinit(&doctor->cpus);
	arena_deinit(&doctor->arena);
}
