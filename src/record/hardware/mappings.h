/* A line of /proc/PID/maps, as the kernel would have recorded it. */
#ifndef RECORD_HARDWARE_MAPPINGS_H
#define RECORD_HARDWARE_MAPPINGS_H

#include "formats/perf/writer.h"

/* The path points into @line, or is "//anon" as in the kernel's records. False for no mapping. */
bool mapping_from_line(char *line, struct writer_mapping *ret, uint64_t *inode_ret);

#endif
