/* Reading a perf.data, in one pass over its records. */
#ifndef FORMATS_PERF_OPEN_H
#define FORMATS_PERF_OPEN_H

#include "recording/recording.h"

/* As input_open(). @snapshots is NULL, or the choice that perf_snapshots_read() takes. */
struct sl_error *perf_open(const char *path, const char *snapshots, struct recording *ret);

#endif
