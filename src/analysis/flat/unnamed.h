/* Why a report's rows have no symbol, and how to give them one. */
#ifndef ANALYSIS_FLAT_UNNAMED_H
#define ANALYSIS_FLAT_UNNAMED_H

#include "base/arena.h"
#include "base/error.h"

/* As sl_report_advice(), from @arena, for a report by symbol. */
struct sl_error *unnamed_advice(struct arena *arena, const struct sl_report *report, bool has_dsos,
				bool is_dump, const char **ret);

#endif
