/* Recording the hits of SDT probes. */
#ifndef RECORD_PROBES_SESSION_H
#define RECORD_PROBES_SESSION_H

#include "base/error.h"
#include "sightline_record.h"

/* Whether the list of events, which may be NULL, has a probe. */
bool names_probes(const char *events);
/* @options is whole, and has its output set. */
struct sl_error *record_probes(const struct sl_record_options *options,
			       struct sl_record_result *ret);

#endif
