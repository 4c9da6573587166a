/* What threads and CPUs were doing, at a crash or at their end. */
#ifndef ANALYSIS_CRASH_THREADS_H
#define ANALYSIS_CRASH_THREADS_H

#include "analysis/crash/sites.h"

/* These two fill in the others of @crash, which happened in @scene and has been located. */
struct sl_error *other_threads(const struct namer *namer, struct scene scene,
			       struct sl_crash *crash);
struct sl_error *other_cpus(const struct namer *namer, struct scene scene, struct sl_crash *crash);
/* Fills in the threads of @ret. */
struct sl_error *all_threads(const struct namer *namer, struct sl_crashes *ret);

#endif
