/* The hits of SDT probes: those that were recorded, or the sites that a trace went through. */
#ifndef ANALYSIS_PROBES_HITS_H
#define ANALYSIS_PROBES_HITS_H

#include "engine/run.h"
#include "sightline_probes.h"
#include "symbols/debug.h"

struct hit_walk {
	const struct run_options *run;
	struct debug *debug;
	const struct sl_filter *filter;
	/* As for spans_parse(). */
	const char *time;
	/* Otherwise they are to be summed, and have distinct names. */
	bool in_order;
	/* @hit lasts until it returns, and may stand for many unless @in_order. It may set @stop.
	 */
	struct sl_error *(*visit)(struct hit_walk *walk, const struct sl_hit *hit);
	bool stop;
};

/* Whether there is a probe among the events, and nothing else that makes samples or trace. */
bool recording_is_of_probes(const struct recording *recording);
/* The ledger goes in @arena. */
struct sl_error *hits_walk(struct hit_walk *walk, struct arena *arena,
			   const struct sl_ledger **ret);

#endif
