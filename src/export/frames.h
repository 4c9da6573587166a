/* What the formats that hold call stacks share. */
#ifndef EXPORT_FRAMES_H
#define EXPORT_FRAMES_H

#include "analysis/stacks/call_graph.h"
#include "export/export.h"

/* The filters that call stacks take. */
#define KEYS_OF_STACKS (((1U << KEY_COUNT) - 1) & ~KEY_BIT(SL_KEY_SRCLINE))

/* The call graph, by command name. Also sets the ledger of the job's result, and its note. */
struct sl_error *export_stacks(struct export_job *job, struct sl_stacks *ret);
/* The report by file and function, with the job's filters. The caller destroys it. */
struct sl_error *export_flat_report(const struct export_job *job, struct sl_report **ret);
/* Gives the job's result a copy of @ledger, which belongs to another result. */
struct sl_error *export_keep_ledger(struct export_job *job, const struct sl_ledger *ledger);
/* The symbol, or else the file's name in brackets. NULL when memory runs out. */
const char *frame_label(struct arena *arena, const char *dso, const char *symbol);

#endif
