/* CoreSight snapshot directories, as Arm's debuggers, CSAL and OpenCSD use them. */
#ifndef INPUT_SNAPSHOT_H
#define INPUT_SNAPSHOT_H

#include "input/input.h"

/* Reads the snapshot.ini in @folder and all that it names, as input_open() does. */
struct sl_error *snapshot_open(const char *folder, const struct input_options *options,
			       struct recording *recording);

#endif
