/* Which function may have been meant by a name that matches none. */
#ifndef CLI_OUTPUT_NEAR_NAMES_H
#define CLI_OUTPUT_NEAR_NAMES_H

#include "job.h"

/* Adds a line to the job's notes for each symbol of its filter that was missed, but is near one. */
void near_names_note(struct job *job);
/* The same for a function that was named in another way. */
struct sl_error *near_names_note_one(struct job *job, const char *function);

#endif
