/* Crashes, or else how each thread ended, for people to read. */
#ifndef CLI_OUTPUT_CRASH_TEXT_H
#define CLI_OUTPUT_CRASH_TEXT_H

#include <sightline_crash.h>

#include "output/view.h"

void crash_text_write(struct output_view *view, const struct sl_timing *timing,
		      const struct sl_crashes *crashes);

#endif
