/* CoreSight snapshot directories, as Arm's debuggers, CSAL and OpenCSD use them. */
#ifndef FORMATS_SNAPSHOT_H
#define FORMATS_SNAPSHOT_H

#include "formats/input.h"

/* Reads the snapshot.ini in @folder and all that it names, as input_open() does. */
struct sl_error *snapshot_open(const char *folder, const struct input_options *options,
			       struct recording *recording);

#endif
