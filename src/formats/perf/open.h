/* Reading a perf.data, in one pass over its records. */
#ifndef FORMATS_PERF_OPEN_H
#define FORMATS_PERF_OPEN_H

#include "recording/recording.h"

/* As input_open(). */
struct sl_error *perf_open(const char *path, struct recording *ret);

#endif
