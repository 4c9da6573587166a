/* A recording in perf's directory form: data, any data.N, and kcore_dir. */
#ifndef OS_FOLDER_H
#define OS_FOLDER_H

#include <stdbool.h>

/* Whether @path is a folder that holds such a recording and nothing else. */
bool folder_is_recording(const char *path);
/* Removes the files of a recording, and then the folder if that leaves it empty. */
void folder_remove_recording(const char *path);

#endif
