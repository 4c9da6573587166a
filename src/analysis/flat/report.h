/* What is behind a public report. */
#ifndef ANALYSIS_FLAT_REPORT_H
#define ANALYSIS_FLAT_REPORT_H

#include "engine/run.h"

/* Its counts, whatever its filter. NULL unless they are of all the trace. */
const struct tally *report_whole_tally(const struct sl_report *report);

#endif
