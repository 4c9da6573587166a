/* What script and report show of the hits of probes. */
#ifndef CLI_OUTPUT_HIT_ROWS_H
#define CLI_OUTPUT_HIT_ROWS_H

#include <sightline_probes.h>

#include "job.h"

/* For a command's table of flags; @offset is that of a bool. */
#define PROBES_FLAG(offset)                                                    \
	{                                                                      \
		0, "probes", NULL, FLAG_SWITCH, offset,                        \
			"only the hits of SDT probes, which a trace shows too" \
	}

#define ARGUMENT_COLUMN(number)                                \
	{                                                      \
		"arg" #number, "arg" #number, STYLE_PLAIN, "-" \
	}
#define ARGUMENT_COLUMNS                                                                        \
	ARGUMENT_COLUMN(1), ARGUMENT_COLUMN(2), ARGUMENT_COLUMN(3), ARGUMENT_COLUMN(4),         \
		ARGUMENT_COLUMN(5), ARGUMENT_COLUMN(6), ARGUMENT_COLUMN(7), ARGUMENT_COLUMN(8), \
		ARGUMENT_COLUMN(9), ARGUMENT_COLUMN(10), ARGUMENT_COLUMN(11), ARGUMENT_COLUMN(12)

struct sl_error *list_hits(struct job *job, const char *time);

/* Bit N - 1 of @argument_mask counts by argN. */
struct sl_error *count_hits(struct job *job, const struct sl_report_options *report,
			    uint32_t argument_mask);

#endif
