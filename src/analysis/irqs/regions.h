/* The stretches for which interrupts were off, grouped by where they began and ended. */
#ifndef ANALYSIS_IRQS_REGIONS_H
#define ANALYSIS_IRQS_REGIONS_H

#include "analysis/span.h"
#include "sightline_irqs.h"
#include "symbols/debug.h"

/* Fills in all of @ret from @arena. Only what ran within @spans counts. */
struct sl_error *regions_list(struct arena *arena, const struct run_options *run,
			      struct debug *debug, struct spans *spans, struct sl_irqs *ret);

/* One time that a region ran. */
struct region_run {
	const char *disabled_at, *enabled_at;
	int32_t cpu;
	uint64_t start_time, duration, instructions;
};

/* Visits those that have a time, each CPU's in order, until @visit returns false. */
struct sl_error *regions_visit(const struct run_options *run, struct debug *debug,
			       struct spans *spans,
			       bool (*visit)(void *, const struct region_run *), void *context);

/* As tally_spans(), but only of what ran in the regions. */
struct sl_error *regions_tally(const struct run_options *run, struct debug *debug, unsigned splits,
			       struct spans *spans, struct sl_irq_states *states_ret,
			       struct tally *ret);

#endif
