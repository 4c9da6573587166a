/* Writing the feature that describes a perf.data's tracepoints. Call these in order. */
#ifndef FORMATS_PERF_TRACING_DATA_H
#define FORMATS_PERF_TRACING_DATA_H

#include "formats/perf/writer.h"

void tracing_data_begin(struct perf_writer *writer, size_t tracepoint_count);
/* Its group is called @prefix and then @group. @format is as in tracefs. */
void tracing_data_add(struct perf_writer *writer, const char *prefix, const char *group,
		      const char *format, size_t format_bytes);
void tracing_data_end(struct perf_writer *writer);

#endif
