/*
 * Whose trace it is, where the trace does not say: it has no context ids, or they are not the
 * recording's tids, as in a container, or at EL2 before Linux 5.12.
 *
 * The records of context switches then tell. If they name several tasks for one stream, it is read
 * once, as packets, and each stretch between two context packets goes to the task that ran at its
 * timestamps. A switch happens in the kernel, so a stretch of user code has only one.
 */
#ifndef ENGINE_OWNERS_H
#define ENGINE_OWNERS_H

#include "space/space.h"

/* Sets the recording's @has_foreign_ids and @owner_changes, before any of it is decoded. */
struct sl_error *owners_find(struct recording *recording, const struct space *space);

#endif
