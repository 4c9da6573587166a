/* What `report` shows with --callers. */
#ifndef CLI_OUTPUT_CALL_EDGES_H
#define CLI_OUTPUT_CALL_EDGES_H

#include "job.h"

/* As the work of a job. Of @options it takes all but the size. */
struct sl_error *report_callers(struct job *job, const struct sl_report_options *options);

#endif
