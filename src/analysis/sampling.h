/* What every analysis of samples shares: spans of time, finding code, and the ledger. */
#ifndef ANALYSIS_SAMPLING_H
#define ANALYSIS_SAMPLING_H

#include "analysis/filter.h"
#include "analysis/span.h"
#include "engine/samples.h"

/* All zeros is ready to run. */
struct sampling {
	struct sample_walk walk;
	struct sl_error *(*visit)(void *context, const struct placed_sample *sample);
	void *context;
	struct spans spans;
	const atomic_bool *cancelled;
	struct ledger ledger;
	struct sighting *sightings;
	bool out_of_memory;
};

/* Shows @visit the samples within @time, which is as for spans_parse(). */
struct sl_error *sampling_run(struct sampling *sampling, const struct run_options *run,
			      const char *time, bool in_order,
			      struct sl_error *(*visit)(void *context,
							const struct placed_sample *sample),
			      void *context);
void sampling_deinit(struct sampling *sampling);

/* The code at @address when @sample was taken. Its @code is NULL if there is none. */
struct placement sampling_locate(struct sampling *sampling, const struct placed_sample *sample,
				 uint64_t address);
/* The same for the sample's own instruction; that there is none is a gap. */
struct placement sampling_locate_ip(struct sampling *sampling, const struct placed_sample *sample);
/* A sample in @code got no name. That is a gap if the file is missing. */
void sampling_note_unnamed(struct sampling *sampling, struct code *code);
/* Call it once, after the run. */
struct sl_error *sampling_ledger(struct sampling *sampling, struct arena *arena,
				 const struct sl_ledger **ret);

/* Those of who ran, and where. */
static inline struct keys sample_keys(const struct placed_sample *placed)
{
	const struct sample *sample = &placed->sample;

	return (struct keys){ .comm = sample->pid ? placed->thread->comm : "swapper",
			      .pid = sample->pid,
			      .tid = sample->tid,
			      .cpu = sample->cpu };
}

static inline bool same_view(const struct view *a, const struct view *b)
{
	return !memcmp(a, b, sizeof(*a));
}

#endif
