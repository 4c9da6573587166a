/* Handing a perf.data's attributes to the recording, as events with names. */
#ifndef FORMATS_PERF_EVENT_NAMES_H
#define FORMATS_PERF_EVENT_NAMES_H

#include "formats/perf/attrs.h"
#include "formats/perf/features.h"

/* Takes in an EVENT_UPDATE record, with which a stream names its events. */
struct sl_error *perf_event_rename(struct perf_attrs *attrs, struct reader *body,
				   struct recording *recording);
/* Fills the recording's sampled events, and takes the ids away from @attrs. */
struct sl_error *perf_events_publish(struct perf_attrs *attrs, const struct perf_features *features,
				     struct recording *recording);

#endif
