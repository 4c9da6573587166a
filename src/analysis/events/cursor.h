/* What a listing needs of a cursor. The first two are for one that has not been used. */
#ifndef ANALYSIS_EVENTS_CURSOR_H
#define ANALYSIS_EVENTS_CURSOR_H

#include "analysis/events/events.h"

struct events *cursor_events(struct sl_cursor *cursor);
/* Wherever it seeks, it is to read from the start of the recording. */
struct sl_error *cursor_never_skip(struct sl_cursor *cursor);
/* As sl_cursor_account(), for one that has sought; but the ledger is made in @arena. */
struct sl_error *cursor_account(struct sl_cursor *cursor, struct arena *arena,
				const struct sl_ledger **ret);

#endif
