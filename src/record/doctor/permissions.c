#include <inttypes.h>
#include <linux/capability.h>

#include "record/doctor/doctor.h"

#define SYSCTL "%s/proc/sys/kernel/"
/* Older headers lack it. */
#define CAPABILITY_PERFMON 38
#define USUAL_BUFFER_KIB (16U << 10)

/* The number after @label in one of the caller's files under /proc, or @otherwise. */
static uint64_t own_number(const struct doctor *doctor, const char *file, const char *label,
			   int base, uint64_t otherwise)
{
	char_vec text = { 0 };
	const char *at = sysfs_contents(&text, "%s/proc/self/%s", doctor->root, file) ?
				 strstr(text.items, label) :
				 NULL;
	char *end = NULL;
	uint64_t value = at ? strtoull(at + strlen(label), &end, base) : 0;

	if (!at || end == at + strlen(label))
		value = otherwise;
	vec_deinit(&text);
	return value;
}

/* Those held in a user namespace count for nothing with perf events. */
static uint64_t capabilities(const struct doctor *doctor)
{
	char map[256];

	if (sysfs_text(map, sizeof(map), "%s/proc/self/uid_map", doctor->root) &&
	    !strstr(map, "4294967295"))
		return 0;
	return own_number(doctor, "status", "CapEff:", 16, 0);
}

static bool check_paranoia(struct doctor *doctor, int64_t level, bool is_exempt)
{
	if (is_exempt || level <= 0) {
		doctor_find(doctor, SL_SEVERITY_OK, "allowed",
			    "you may trace programs, the kernel and whole CPUs", NULL);
		return true;
	}
	if (level > 2) {
		doctor_find(
			doctor, SL_SEVERITY_PROBLEM, "perf_denied",
			SAY(doctor,
			    "perf_event_paranoid is %" PRId64
			    ", at which the kernels of Debian, Ubuntu and Android refuse you all perf events",
			    level),
			"run as root, or `sudo sysctl kernel.perf_event_paranoid=2` (1 for the kernel too, 0 for whole CPUs)");
		return false;
	}
	doctor_find(doctor, SL_SEVERITY_WARNING, "perf_limited",
		    SAY(doctor,
			"perf_event_paranoid is %" PRId64
			": you may trace your own programs, but not %s",
			level, level == 2 ? "the kernel or whole CPUs" : "whole CPUs"),
		    "for those, run as root, or `sudo sysctl kernel.perf_event_paranoid=0`");
	return true;
}

static void check_locked_memory(struct doctor *doctor)
{
	uint64_t limit_kib =
		own_number(doctor, "limits", "Max locked memory", 10, UINT64_MAX) >> 10;
	struct cpu_set online = { 0 };
	uint64_t allowance_kib;

	if (!sysfs_number(&allowance_kib, SYSCTL "perf_event_mlock_kb", doctor->root) ||
	    !sysfs_cpus(&online, "%s" SYSFS_CPUS "/online", doctor->root))
		return;
	/* The allowance is for each CPU, and the limit for all together. */
	uint64_t each_kib = allowance_kib + limit_kib / MAX(cpu_set_count(&online), 1);

	if (each_kib < USUAL_BUFFER_KIB)
		doctor_find(doctor, SL_SEVERITY_WARNING, "small_buffers",
			    SAY(doctor,
				"you may lock only %" PRIu64
				"K of buffers for each CPU, which a trace fills in milliseconds",
				each_kib),
			    "run as root, or `sudo sysctl kernel.perf_event_mlock_kb=131072`");
}

static void check_kernel_symbols(struct doctor *doctor, int64_t paranoia, uint64_t held)
{
	bool may_see = held >> CAP_SYSLOG & 1;
	uint64_t restriction = 0;

	sysfs_number(&restriction, SYSCTL "kptr_restrict", doctor->root);
	if (restriction >= 2 || (!may_see && (restriction || paranoia > 1)))
		doctor_find(
			doctor, SL_SEVERITY_NOTE, "kernel_hidden",
			"the kernel hides its addresses from you, so its own trace could not be decoded",
			restriction >= 2 ? "`sudo sysctl kernel.kptr_restrict=1`, and run as root" :
					   "to trace the kernel, run as root");
}

struct rights doctor_check_permissions(struct doctor *doctor)
{
	uint64_t held = capabilities(doctor), setting = 0;
	struct rights rights = { .is_admin = held >> CAP_SYS_ADMIN & 1 };

	doctor->topic = "permissions";
	if (!sysfs_number(&setting, SYSCTL "perf_event_paranoid", doctor->root)) {
		/* A copy of /sys alone says nothing on this. */
		rights.opens_events = sysfs_exists("%s" SYSFS_PMUS, doctor->root);
		doctor_find(doctor, rights.opens_events ? SL_SEVERITY_NOTE : SL_SEVERITY_PROBLEM,
			    rights.opens_events ? "permissions_unknown" : "no_perf_events",
			    rights.opens_events ? "kernel.perf_event_paranoid cannot be read" :
						  "the kernel shows no perf events",
			    "use a kernel with CONFIG_PERF_EVENTS, with /proc and /sys mounted");
		return rights;
	}
	int64_t level = (int64_t)setting;

	rights.opens_events = check_paranoia(
		doctor, level, rights.is_admin || (held >> CAPABILITY_PERFMON & 1 && level <= 2));
	if (level >= 0 && !(held >> CAP_IPC_LOCK & 1))
		check_locked_memory(doctor);
	check_kernel_symbols(doctor, level, held);
	if (own_number(doctor, "status", "Seccomp:", 10, 0))
		doctor_find(
			doctor, SL_SEVERITY_NOTE, "seccomp",
			"a seccomp filter is in force, as in a container, and may refuse perf_event_open",
			"if recording is denied, record on the host, or start the container with --cap-add PERFMON");
	return rights;
}
