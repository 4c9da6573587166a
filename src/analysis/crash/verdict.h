/*
 * Which of the watch's suspicions are crashes. A trace of user code does not show why the kernel
 * ended a thread, so that is told from the records of exits, and from how the other threads ended.
 */
#ifndef ANALYSIS_CRASH_VERDICT_H
#define ANALYSIS_CRASH_VERDICT_H

#include "analysis/crash/watch.h"

/* Completes the endings, and the crashes, which it puts in order. False when memory runs out. */
bool verdict_reach(struct watch *watch);

/* Whether no kernel would have served the fault, as it might a page fault. */
bool finding_is_evident(const struct run_options *run, const struct finding *finding);

#endif
