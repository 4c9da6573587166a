#include "record/hardware/pmu.h"

#include <inttypes.h>

static const struct {
	const char *name;
	unsigned word;
} config_words[] = {
	{ "config", 1 }, { "config1", 7 }, { "config2", 8 }, { "config3", 16 }, { "config4", 17 },
};

bool pmu_find(const char *root, const char *name, struct pmu *ret)
{
	uint64_t type;

	if (!sysfs_number(&type, "%s" SYSFS_PMUS "/%s/type", root, name))
		return false;
	*ret = (struct pmu){ root, name, type };
	return true;
}

void pmu_restrict_cpus(const struct pmu *pmu, struct cpu_set *cpus)
{
	struct cpu_set served;

	if (sysfs_cpus(&served, "%s" SYSFS_PMUS "/%s/cpus", pmu->root, pmu->name) ||
	    sysfs_cpus(&served, "%s" SYSFS_PMUS "/%s/cpumask", pmu->root, pmu->name))
		cpu_set_intersect(cpus, &served);
}

static bool find_word(const char *name, unsigned *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(config_words); i++) {
		if (!strcmp(name, config_words[i].name)) {
			*ret = config_words[i].word;
			return true;
		}
	}
	return false;
}

bool pmu_find_field(const struct pmu *pmu, const char *term, struct pmu_field *ret)
{
	struct cpu_set bits;
	char format[256];

	ret->mask = UINT64_MAX;
	if (find_word(term, &ret->word))
		return true;
	if (!sysfs_text(format, sizeof(format), "%s" SYSFS_PMUS "/%s/format/%s", pmu->root,
			pmu->name, term))
		return false;
	char *colon = strchr(format, ':');

	/* Bits are listed as CPUs are: "config:0-7,32-35". */
	if (!colon || !cpu_set_parse(colon + 1, &bits))
		return false;
	*colon = '\0';
	ret->mask = bits.words[0];
	return find_word(format, &ret->word);
}

bool pmu_find_alias(const struct pmu *pmu, const char *name, char *ret, size_t size_bytes)
{
	struct pmu_field field;

	return !pmu_find_field(pmu, name, &field) &&
	       sysfs_text(ret, size_bytes, "%s" SYSFS_PMUS "/%s/events/%s", pmu->root, pmu->name,
			  name);
}

/* Spreads @value over the field's bits. False if it does not fit. */
static bool deposit(union event_attr *attr, struct pmu_field field, uint64_t value)
{
	uint64_t word = attr->words[field.word] & ~field.mask;

	for (uint64_t rest = field.mask; rest; rest &= rest - 1, value >>= 1)
		word |= value & 1 ? rest & -rest : 0;
	if (!value)
		attr->words[field.word] = word;
	return !value;
}

static struct sl_error *refuse_term(const struct pmu *pmu, const char *term)
{
	struct arena arena = { 0 };
	name_list names = { 0 };
	const char *known = "config";

	if (!sysfs_list(&arena, &names, "%s" SYSFS_PMUS "/%s/format", pmu->root, pmu->name) ||
	    !sysfs_list(&arena, &names, "%s" SYSFS_PMUS "/%s/events", pmu->root, pmu->name))
		known = NULL;
	for (size_t i = 0; known && i < names.count; i++)
		known = i ? arena_format(&arena, "%s, %s", known, names.items[i]) : names.items[i];
	struct sl_error *error =
		known ? error_create(SL_ERROR_USAGE,
				     "%s has no term '%s' in this kernel; it has %s", pmu->name,
				     term, known) :
			error_no_memory();

	vec_deinit(&names);
	arena_deinit(&arena);
	return error;
}

struct sl_error *pmu_set(const struct pmu *pmu, union event_attr *attr, const char *term,
			 uint64_t value)
{
	struct pmu_field field;

	if (!pmu_find_field(pmu, term, &field))
		return refuse_term(pmu, term);
	if (deposit(attr, field, value))
		return NULL;
	return error_create(SL_ERROR_USAGE, "%s: %s=%" PRIu64 " is above the limit of %" PRIu64,
			    pmu->name, term, value,
			    ((uint64_t)1 << __builtin_popcountll(field.mask)) - 1);
}

bool pmu_try_set(const struct pmu *pmu, union event_attr *attr, const char *term, uint64_t value)
{
	struct pmu_field field;

	return pmu_find_field(pmu, term, &field) && deposit(attr, field, value);
}

bool pmu_is_set(const struct pmu *pmu, const union event_attr *attr, const char *term)
{
	struct pmu_field field;

	return pmu_find_field(pmu, term, &field) && attr->words[field.word] & field.mask;
}
