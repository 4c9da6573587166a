/* `script` for a sampled recording: a line or a row for each sample. */
#ifndef CLI_OUTPUT_SAMPLE_ROWS_H
#define CLI_OUTPUT_SAMPLE_ROWS_H

#include "job.h"

/* Does a job's work. @time may be NULL. */
struct sl_error *list_samples(struct job *job, const char *time);

#endif
