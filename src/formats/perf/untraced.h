/*
 * Finding the trace that a sink lost or repeated with no flag to say so.
 *
 * CPUs that share a sink each hold a reference while they trace, and the last to stop empties
 * it. Linux's driver looks at the count and drops its reference in two steps, so it races:
 *
 * - Two CPUs stop together. Each leaves the copying to the other, and all that the sink held
 *   is discarded. No record shows it.
 * - A CPU starts while another is copying. The sink has been stopped and is not started again,
 *   so it takes no trace, and the next CPU to empty it copies the old bytes a second time.
 *
 * The second shows as two AUX records with the same bytes. For the first, each ITRACE_START
 * record is matched with the synchronisation point that its trace unit sent on starting.
 */
#ifndef FORMATS_PERF_UNTRACED_H
#define FORMATS_PERF_UNTRACED_H

#include "formats/perf/etm.h"
#include "formats/perf/timeline.h"

/*
 * Removes the fragments that repeat another, and marks where threads ran and left no trace.
 * @timeline has been cut. @is_whole: the file is known to have all the records that were written.
 */
struct sl_error *perf_untraced_find(const struct perf_timeline *timeline,
				    const struct perf_etm *etm, bool is_whole,
				    struct recording *recording);
/* The emulator notes each thread that it could not follow as a start of nobody, on no CPU. */
struct sl_error *perf_untraced_find_emulated(const struct perf_timeline *timeline,
					     struct recording *recording);

#endif
