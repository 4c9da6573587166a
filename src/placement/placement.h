/*
 * A sink dump or a snapshot has no records of what was mapped where, or of who ran. These are made
 * up here, from the user's files and the trace itself, so that it decodes as a perf.data does.
 */
#ifndef PLACEMENT_PLACEMENT_H
#define PLACEMENT_PLACEMENT_H

#include "code/code.h"
#include "formats/input.h"

/* For any recording, before its space is built. @store has been asked for no code yet. */
struct sl_error *placement_run(struct recording *recording, struct code_store *store,
			       const struct input_options *options);

#endif
