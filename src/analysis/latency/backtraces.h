/* The call stacks at a few chosen instructions. */
#ifndef ANALYSIS_LATENCY_BACKTRACES_H
#define ANALYSIS_LATENCY_BACKTRACES_H

#include "analysis/irqs/masking.h"
#include "sightline_irqs.h"

#define BACKTRACE_MAX_FRAMES 256

struct backtrace {
	struct position position;
	/* The innermost first. */
	const struct sl_backtrace_frame *const *frames;
	size_t depth;
};

/* Fills in each of @list from its position, from @arena. It decodes as far as the last. */
struct sl_error *backtraces_find(struct arena *arena, const struct run_options *run,
				 struct debug *debug, struct backtrace *list, size_t count);

#endif
