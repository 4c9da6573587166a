/* What no output may replace: a file that was read to make it, a program, or a recording. */
#ifndef OS_GUARD_H
#define OS_GUARD_H

#include <sys/stat.h>

#include "base/error.h"

/* What an output is. It may replace a file of its own kind, unless that is an input. */
enum file_kind {
	FILE_OTHER,
	FILE_PERF_DATA,
	FILE_ARCHIVE,
	FILE_ELF,
};

/* All zeros guards an output that has no inputs but standard input. */
struct guard {
	enum file_kind kind;
	/* Whether the file has been read so far. May be NULL. */
	bool (*is_input)(const void *inputs, const struct stat *file);
	const void *inputs;
};

/* Refuses @path, which may be "-" for standard output, if writing it would lose something. */
struct sl_error *guard_check(const struct guard *guard, const char *path);
/* For guard.is_input: @path may be NULL. */
bool path_is_file(const char *path, const struct stat *file);

#endif
