/* Side-band records as the events of a recording. */
#ifndef FORMATS_PERF_EVENTS_H
#define FORMATS_PERF_EVENTS_H

#include "formats/perf/attrs.h"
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
