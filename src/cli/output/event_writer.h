/*
 * Writes a cursor's events in the view's format. A long listing is cut into parts, which other
 * threads format and write, in order, while the caller's goes on decoding.
 */
#ifndef CLI_OUTPUT_EVENT_WRITER_H
#define CLI_OUTPUT_EVENT_WRITER_H

#include "output/view.h"

struct event_writer;

/* Begins the table, if the format has one. @threads counts the caller's; 0 is all cores. */
struct event_writer *event_writer_create(struct output_view *view, bool ranges,
					 const struct sl_timing *timing, unsigned threads);
/* The events' cursor must outlive the writer. A failed write shows in the view, in time. */
void event_writer_add(struct event_writer *writer, const struct sl_event *const *events,
		      size_t count);
/* Writes all that is left. The view is not to be used before. */
void event_writer_destroy(struct event_writer *writer);

#endif
