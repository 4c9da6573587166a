/* What the formats that hold call stacks share. */
#ifndef EXPORT_FRAMES_H
#define EXPORT_FRAMES_H

#include "analysis/stacks/call_graph.h"
#include "export/export.h"

/* The filters that call stacks take. */
#define KEYS_OF_STACKS (((1U << KEY_COUNT) - 1) & ~KEY_BIT(SL_KEY_SRCLINE))

/* The call graph, by command name. Also sets the ledger of the job's result, and its note. */
struct sl_error *export_stacks(struct export_job *job, struct sl_stacks *ret);
/* For a ledger that belongs to another result. The second gives it to the job's. */
struct sl_error *export_copy_ledger(struct arena *arena, const struct sl_ledger *ledger,
				    const struct sl_ledger **ret);
struct sl_error *export_keep_ledger(struct export_job *job, const struct sl_ledger *ledger);
/* The symbol, or else the file's name in brackets. NULL when memory runs out. */
const char *frame_label(struct arena *arena, const char *dso, const char *symbol);

#endif
