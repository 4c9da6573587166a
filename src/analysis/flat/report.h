/* What is behind a public report. */
#ifndef ANALYSIS_FLAT_REPORT_H
#define ANALYSIS_FLAT_REPORT_H

#include "engine/run.h"

/* Its counts, whatever its filter. NULL unless they are of all the trace. */
const struct tally *report_whole_tally(const struct sl_report *report);
/* The counts of @options->regroup, which last as long as it, if they can answer @options. */
struct sl_error *report_tally(const struct sl_recording *recording,
			      const struct sl_report_options *options, const struct tally **ret);

#endif
