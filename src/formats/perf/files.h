/* Getting at the bytes of a perf.data: a file, a pipe, or a directory of files. */
#ifndef FORMATS_PERF_FILES_H
#define FORMATS_PERF_FILES_H

#include "recording/recording.h"

/* Maps the file with the header as the recording's first, and sets its path and folder. */
struct sl_error *perf_files_open(const char *path, struct recording *recording);
/* Maps the files data.N in the recording's folder as its next ones. */
struct sl_error *perf_files_open_parts(struct recording *recording);

#endif
