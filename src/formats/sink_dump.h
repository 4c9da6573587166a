/* The bare contents of a trace sink, with the registers and code that the caller supplies. */
#ifndef FORMATS_SINK_DUMP_H
#define FORMATS_SINK_DUMP_H

#include "formats/input.h"

/* Reads the file at @path as input_open() does. @options must have registers. */
struct sl_error *sink_dump_open(const char *path, const struct input_options *options,
				struct recording *recording);

#endif
