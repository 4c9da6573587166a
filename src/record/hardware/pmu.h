/* A PMU's type and terms, from sysfs. Bit positions are never assumed: some have moved. */
#ifndef RECORD_HARDWARE_PMU_H
#define RECORD_HARDWARE_PMU_H

#include <linux/perf_event.h>

#include "base/error.h"
#include "os/sysfs.h"

/* With room for aux_action, config3 and config4, which older headers lack. */
union event_attr {
	uint64_t words[18];
	struct perf_event_attr fields;
	struct {
		uint32_t before[29];
		/* An enum aux_action. */
		uint32_t action;
	} aux;
};

struct pmu {
	/* What stands before /sys. */
	const char *root;
	const char *name;
	uint32_t type;
};

/* Where a term goes: an index into an attribute's words, and the bits there. */
struct pmu_field {
	unsigned word;
	uint64_t mask;
};

/* False if there is none. The texts must outlive @ret. */
bool pmu_find(const char *root, const char *name, struct pmu *ret);
/* Removes from @cpus those that the PMU does not serve. */
void pmu_restrict_cpus(const struct pmu *pmu, struct cpu_set *cpus);
/* False if it has no such term. Every PMU has config, config1 and so on. */
bool pmu_find_field(const struct pmu *pmu, const char *term, struct pmu_field *ret);
struct sl_error *pmu_set(const struct pmu *pmu, union event_attr *attr, const char *term,
			 uint64_t value);
/* The terms that @name stands for, if it is one of the PMU's aliases and not itself a term. */
bool pmu_find_alias(const struct pmu *pmu, const char *name, char *ret, size_t size_bytes);
/* For a default: does nothing, and gives false, if it has no such term. */
bool pmu_try_set(const struct pmu *pmu, union event_attr *attr, const char *term, uint64_t value);
/* Whether it has the term, and @attr has a value other than 0 for it. */
bool pmu_is_set(const struct pmu *pmu, const union event_attr *attr, const char *term);

#endif
