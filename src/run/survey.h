/*
 * Which code ran, where one address held several within a fragment.
 *
 * The survey decodes such a recording once before the real pass. Contested code shows
 * there as gaps, and all around it is evidence: timestamps, system calls and cache
 * flushes. If that leaves a choice, it decodes once more and tries each visit against
 * the rivals. The outcome is a schedule, so the decoder itself knows nothing of this.
 */
#ifndef RUN_SURVEY_H
#define RUN_SURVEY_H

#include "run/run.h"

/* Leaves @ret empty, at no cost, if no address is contested. The caller deinitialises it. */
struct sl_error *survey_run(const struct run_options *options, struct schedule *ret);

#endif
