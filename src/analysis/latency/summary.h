/* Regions with interrupts off: by where they began and ended, the longest, and a histogram. */
#ifndef ANALYSIS_LATENCY_SUMMARY_H
#define ANALYSIS_LATENCY_SUMMARY_H

#include "analysis/span.h"
#include "sightline_irqs.h"
#include "symbols/debug.h"

/* Fills in all of @ret from @arena. @spans are those of @options. */
struct sl_error *latency_summarise(struct arena *arena, const struct run_options *run,
				   struct debug *debug, struct spans *spans,
				   const struct sl_irqs_options *options, struct sl_irqs *ret);

#endif
