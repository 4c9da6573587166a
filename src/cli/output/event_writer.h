/* Writes a listing's events in the view's format. */
#ifndef CLI_OUTPUT_EVENT_WRITER_H
#define CLI_OUTPUT_EVENT_WRITER_H

#include <sightline_listing.h>

#include "job.h"
#include "options/event_fields.h"

/* Does a job's work. @options say which events; their details and callbacks are filled in here. */
struct sl_error *list_events(struct job *job, struct sl_listing_options options,
			     struct field_choice fields);

#endif
