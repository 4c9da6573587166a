/* Side-band records as the events of a recording. */
#ifndef INPUT_PERF_EVENTS_H
#define INPUT_PERF_EVENTS_H

#include "input/perf_attrs.h"
#include "recording/recording.h"

/*
 * Appends the event that @record, without its trailer, stands for, if any. A
 * damaged record adds none, and its body is left overrun.
 */
struct sl_error *perf_events_add(struct recording *recording, struct perf_record *record,
				 const struct sample_id *id);
/* Sets was_replaced in the recording's maps, which are in order. */
struct sl_error *perf_events_mark_replaced(struct recording *recording);

#endif
