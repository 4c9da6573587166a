/* Showing a ledger: what a result is made of, and what is missing from it. */
#ifndef CLI_OUTPUT_LEDGER_H
#define CLI_OUTPUT_LEDGER_H

#include "output/view.h"

/* The "ledger" member of the view's JSON object. */
void ledger_write_json(struct output_view *view, const struct sl_ledger *ledger);
void ledger_write_json_as(struct output_view *view, const char *name,
			  const struct sl_ledger *ledger);
/* The totals and whether they are complete, as the first lines of a text view. */
void ledger_write_heading(struct output_view *view, const char *path,
			  const struct sl_ledger *ledger);
/* Under a text view: how to record cycles, if the trace has none. */
void ledger_write_cycle_advice(struct output_view *view, const struct sl_recording *recording,
			       const struct sl_ledger *ledger);
/* Every gap, in a text view. */
void ledger_write_gaps(struct output_view *view, const struct sl_ledger *ledger);

/* These are lines for standard error. The gaps are limited to a few for each reason. */
void ledger_note_totals(struct out *notes, const struct sl_ledger *ledger);
void ledger_note_gaps(struct out *notes, const struct sl_ledger *ledger);

#endif
