/* What `script` shows with --call-trace. */
#ifndef CLI_OUTPUT_CALL_TRACE_H
#define CLI_OUTPUT_CALL_TRACE_H

#include "job.h"

/* Which calls are shown. All zeros is all. */
struct call_limits {
	uint64_t depth;
	const char *least_duration;
};

/* For a command's table of flags; @at is the offset of a struct call_limits. */
/* clang-format off */
#define CALL_LIMIT_FLAGS(at)                                                                    \
	{ 0, "depth", "N", FLAG_NUMBER, (at) + offsetof(struct call_limits, depth),             \
	  "in a call trace, only the outermost N levels" },                                     \
	{ 0, "min-duration", "N[UNIT]", FLAG_TEXT,                                              \
	  (at) + offsetof(struct call_limits, least_duration),                                  \
	  "in a call trace, only calls of so many ns, us, ms or s; with no unit, cycles if "    \
	  "traced, else instructions" }
/* clang-format on */

enum status call_limits_check(const struct call_limits *limits, bool lists_calls);
/* As the work of a job. Text has the ends of calls only @with_returns. */
struct sl_error *list_calls(struct job *job, const char *time, bool with_returns,
			    const struct call_limits *limits);

#endif
