#include "record/doctor/doctor.h"

#include "api/options.h"
#include "api/results.h"

#define LIST(doctor, vec) \
	result_list(&(doctor)->arena, (vec)->items, (vec)->count, sizeof(*(vec)->items))

struct owned_diagnosis {
	struct sl_diagnosis diagnosis;
	struct doctor doctor;
};

static struct sl_error *fill_diagnosis(const struct sl_diagnosis_options *given,
				       struct doctor *doctor, struct sl_diagnosis *ret)
{
	struct sl_diagnosis_options options;
	struct sl_error *error = options_read(given, sizeof(options), &options);

	if (!error)
		error = doctor_examine(doctor, options.system_root ? options.system_root : "");
	if (error)
		return error;
	*ret = (struct sl_diagnosis){ .methods = LIST(doctor, &doctor->methods),
				      .method_count = doctor->methods.count,
				      .findings = LIST(doctor, &doctor->findings),
				      .finding_count = doctor->findings.count,
				      .cpus = LIST(doctor, &doctor->cpus),
				      .cpu_count = doctor->cpus.count };
	return ret->methods && ret->findings && ret->cpus ? NULL : error_no_memory();
}

struct sl_error *sl_diagnosis_create(const struct sl_diagnosis_options *options,
				     struct sl_diagnosis **ret)
{
	struct owned_diagnosis *owned = calloc(1, sizeof(*owned));

	if (!owned)
		return error_no_memory();
	struct sl_error *error = fill_diagnosis(options, &owned->doctor, &owned->diagnosis);

	if (error)
		sl_diagnosis_destroy(&owned->diagnosis);
	else
		*ret = &owned->diagnosis;
	return error;
}

void sl_diagnosis_destroy(struct sl_diagnosis *diagnosis)
{
	if (diagnosis)
		doctor_deinit(&((struct owned_diagnosis *)diagnosis)->doctor);
	free(diagnosis);
}
