#include "formats/perf/spe.h"

#include "recording/switches.h"

#define VERSION_1_BYTES 16
#define CPU_MAGIC 0x1010101010101010ULL

static struct sl_error *read_cpus(struct reader *words, uint64_t count, struct spe_data *spe)
{
	for (uint64_t i = 0; i < count && read_u64(words) == CPU_MAGIC; i++) {
		uint64_t cpu = read_u64(words);
		uint64_t parameter_count = read_u64(words);
		struct reader parameters = read_part(words, 8 * MIN(parameter_count, UINT32_MAX));
		uint32_t midr = (uint32_t)read_u64(&parameters);

		if (parameters.overrun || midr == MAP_NONE)
			break;
		if (!map_put(&spe->midr_of_cpu, (uint32_t)cpu, 0, midr))
			return error_no_memory();
		/* A thread's own buffer may be from any CPU. */
		spe->cores_differ |= i && midr != spe->midr;
		spe->midr = spe->cores_differ ? 0 : midr;
	}
	return NULL;
}

struct sl_error *perf_spe_read_info(struct reader *words, struct recording *recording)
{
	struct spe_data *spe = &recording->spe;

	/* The first version has no number, and only its size tells it. */
	if (words->left <= VERSION_1_BYTES) {
		spe->pmu_type = (uint32_t)read_u64(words);
		return NULL;
	}
	read_bytes(words, 8); /* version */
	uint64_t header_words = read_u64(words);

	spe->pmu_type = (uint32_t)read_u64(words);
	uint64_t cpu_count = read_u64(words);

	read_bytes(words, 8 * MIN(header_words - 4, UINT32_MAX));
	return read_cpus(words, cpu_count, spe);
}

static struct sl_error *report_losses(struct recording *recording)
{
	uint64_t collisions = 0, truncations = 0, overwrites = 0;
	struct sl_error *error = NULL;

	vec_for_each(fragment, &recording->spe.fragments) {
		collisions += fragment->lost_after == GAP_BUFFER_WRAPPED;
		truncations +=
			(fragment->lost_after && fragment->lost_after != GAP_BUFFER_WRAPPED) ||
			(fragment->lost_before && fragment->lost_before != GAP_BUFFER_WRAPPED);
		overwrites += fragment->lost_before == GAP_BUFFER_WRAPPED;
	}
	if (collisions)
		error = recording_add_gap(
			recording, GAP_SAMPLES_LOST, collisions, 0,
			"%s: the core dropped SPE samples that came while it followed another; raise the period (-c N)",
			recording->path);
	if (!error && truncations)
		error = recording_add_gap(
			recording, GAP_AUX_TRUNCATED, truncations, 0,
			"%s: SPE samples were lost to a full AUX buffer; enlarge it (-m ,64M) or raise the period (-c N)",
			recording->path);
	if (!error && overwrites)
		error = recording_add_gap(
			recording, GAP_BUFFER_WRAPPED, overwrites, 0,
			"%s: older SPE samples were overwritten before a snapshot caught them; for a longer history, enlarge the AUX buffer (-m ,SIZE)",
			recording->path);
	return error;
}

struct sl_error *perf_spe_finish(struct recording *recording)
{
	static const struct sampled_event nameless = { .name = "arm_spe" };
	struct spe_data *spe = &recording->spe;

	vec_for_each(fragment, &recording->fragments)
		if (!vec_push(&spe->fragments, *fragment))
			return error_no_memory();
	vec_deinit(&recording->fragments);
	/* Inherited events swap places at a switch and run on, so a record may span many tasks. */
	vec_for_each(fragment, &spe->fragments) {
		struct task_id task;

		if (switches_during(recording, fragment->cpu, fragment, &task)) {
			fragment->pid = task.pid;
			fragment->tid = task.tid;
		}
	}
	spe->event = &nameless;
	vec_for_each(event, &recording->sampled_events)
		if (event->type == spe->pmu_type && spe->event == &nameless)
			spe->event = event;
	vec_for_each(fact, &recording->facts)
		if (!spe->midr_of_cpu.count && !strcmp(fact->name, "cpu id"))
			spe->midr = (uint32_t)strtoull(fact->value, NULL, 16);
	return report_losses(recording);
}
