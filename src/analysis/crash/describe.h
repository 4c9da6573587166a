/* From what the watch has found to the public result. */
#ifndef ANALYSIS_CRASH_DESCRIBE_H
#define ANALYSIS_CRASH_DESCRIBE_H

#include "analysis/crash/sites.h"

/* Sets its kind, its cause and its message. False when memory runs out. */
bool crash_classify(struct arena *arena, const struct run_options *run,
		    const struct finding *finding, struct sl_crash *ret);

/* Fills in all of @ret but its ledger, after the verdict. */
struct sl_error *crashes_describe(const struct namer *namer,
				  const struct sl_crashes_options *options, struct sl_crashes *ret);

#endif
