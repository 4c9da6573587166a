#include "record/hardware/host.h"

#include <sys/utsname.h>
#include <unistd.h>

static bool describe_pmus(struct plan *plan, struct perf_writer *writer)
{
	name_list names = { 0 };
	VEC(struct pmu) pmus = { 0 };
	bool fits = sysfs_list(&plan->arena, &names, SYSFS_PMUS);

	vec_for_each(name, &names) {
		struct pmu pmu;

		fits = fits && (!pmu_find("", *name, &pmu) || vec_push(&pmus, pmu));
	}
	perf_feature_u32(writer, WRITER_PMU_MAPPINGS, pmus.count);
	vec_for_each(pmu, &pmus) {
		perf_feature_u32(writer, WRITER_PMU_MAPPINGS, pmu->type);
		perf_feature_text(writer, WRITER_PMU_MAPPINGS, pmu->name);
	}
	vec_deinit(&pmus);
	vec_deinit(&names);
	return fits;
}

struct sl_error *host_describe(struct plan *plan, struct perf_writer *writer)
{
	struct utsname names;
	char midr[32];

	if (!uname(&names)) {
		perf_feature_text(writer, WRITER_HOSTNAME, names.nodename);
		perf_feature_text(writer, WRITER_OSRELEASE, names.release);
		perf_feature_text(writer, WRITER_ARCH, names.machine);
	}
	perf_feature_u32(writer, WRITER_NRCPUS, sysconf(_SC_NPROCESSORS_CONF));
	perf_feature_u32(writer, WRITER_NRCPUS, cpu_set_count(&plan->online));
	if (sysfs_text(midr, sizeof(midr), SYSFS_CPUS "/cpu%u/regs/identification/midr_el1",
		       cpu_set_next(&plan->online, 0)))
		perf_feature_text(writer, WRITER_CPUID, midr);
	if (plan->options->command)
		perf_feature_command(writer, plan->options->command);
	return describe_pmus(plan, writer) ? NULL : error_no_memory();
}
