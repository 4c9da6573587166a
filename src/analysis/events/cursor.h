/* What listings and crashes need of a cursor. The first two are for one that has not been used. */
#ifndef ANALYSIS_EVENTS_CURSOR_H
#define ANALYSIS_EVENTS_CURSOR_H

#include "analysis/events/events.h"

struct events *cursor_events(struct sl_cursor *cursor);
/* Wherever it seeks, it is to read from the start of the recording. */
struct sl_error *cursor_never_skip(struct sl_cursor *cursor);
/* Spares it the search for its filter's threads. @fragments, one for each, must outlive it. */
void cursor_expect_in(struct sl_cursor *cursor, const bool *fragments);
/* For one that seeks: once it has read @size_bytes more, it takes the trace to end there. */
void cursor_limit_reading(struct sl_cursor *cursor, uint64_t size_bytes);
/* As sl_cursor_account(), for one that has sought; but the ledger is made in @arena. */
struct sl_error *cursor_account(struct sl_cursor *cursor, struct arena *arena,
				const struct sl_ledger **ret);

#endif
