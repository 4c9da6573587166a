#include "record/common/outcome.h"

#include <stdarg.h>
#include <stdio.h>

void notify(const struct sl_record_options *options, const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (options->notice)
		options->notice(options->notice_context, message);
}

int outcome_stop_signal(const struct sl_record_options *options, const struct perf_writer *writer)
{
	if (options->stop_signal && *options->stop_signal)
		return *options->stop_signal;
	return writer->is_full ? SIGTERM : 0;
}

void outcome_settle(struct perf_writer *writer, struct omissions omissions,
		    struct sl_record_result *result)
{
	omissions.counts[OMITTED_AT_MAX_SIZE] = result->reached_max_size = writer->is_full;
	if (writer->is_full)
		result->trace_bytes = writer->trace_bytes;
	perf_omissions_write(writer, &omissions);
}
