/* What `calls` shows of why the slow calls were slow. */
#ifndef CLI_OUTPUT_CALL_CAUSES_H
#define CLI_OUTPUT_CALL_CAUSES_H

#include <sightline_calls.h>

#include "output/view.h"

/* A section of text, or the members of JSON. @unit is that of the list's measure. */
void causes_write(struct output_view *view, const struct sl_call_list *list, const char *unit);

#endif
