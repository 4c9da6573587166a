/* The stretches for which interrupts were off, grouped by where they began and ended. */
#ifndef ANALYSIS_REGIONS_H
#define ANALYSIS_REGIONS_H

#include "analysis/span.h"
#include "debug/debug.h"
#include "sightline_irqs.h"

/* Fills in all of @ret from @arena. Only what ran within @spans counts. */
struct sl_error *regions_list(struct arena *arena, const struct run_options *run,
			      struct debug *debug, struct spans *spans, struct sl_irqs *ret);

/* As tally_spans(), but only of what ran in the regions. */
struct sl_error *regions_tally(const struct run_options *run, struct debug *debug, unsigned splits,
			       struct spans *spans, struct sl_irq_states *states_ret,
			       struct tally *ret);

#endif
