/* What `script` shows with --call-trace. */
#ifndef CLI_OUTPUT_CALL_TRACE_H
#define CLI_OUTPUT_CALL_TRACE_H

#include "job.h"

/* As the work of a job. Text has the ends of calls only @with_returns. */
struct sl_error *list_calls(struct job *job, const char *time, bool with_returns);

#endif
