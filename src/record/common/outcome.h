/* What the user is told, and how a recording ends, for every recorder. */
#ifndef RECORD_COMMON_OUTCOME_H
#define RECORD_COMMON_OUTCOME_H

#include "formats/perf/omissions.h"
#include "sightline_record.h"

/* Tells the user of a choice or a limit. */
PRINTF_LIKE(2, 3) void notify(const struct sl_record_options *options, const char *format, ...);
/* The signal that the program is to end by, as the caller asks or as the file is full; or 0. */
int outcome_stop_signal(const struct sl_record_options *options, const struct perf_writer *writer);
/* Puts @omissions in the file, and tells both it and @result if the largest size was reached. */
void outcome_settle(struct perf_writer *writer, struct omissions omissions,
		    struct sl_record_result *result);

#endif
