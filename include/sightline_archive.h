/* libsightline: a recording and all that it needs, in one file. */
#ifndef SIGHTLINE_ARCHIVE_H
#define SIGHTLINE_ARCHIVE_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_archive_options {
	size_t size;
	/* Required. */
	const char *path;
	/* Also store the source files of the lines that ran. */
	bool sources;
};

struct sl_archive {
	uint64_t size_bytes;
	size_t file_count;
	/* What is missing here is missing from the archive too. */
	const struct sl_ledger *ledger;
	/* How many of its programs keep their types and inlined calls in .dwo files, which it
	 * lacks. */
	size_t split_dwarf_count;
	/* The files that it holds from outside the recording and the paths that were given. */
	const char *const *outside_paths;
	size_t outside_count;
};

/*
 * Writes a file that sl_recording_open() reads on any machine. It appears whole
 * or not at all, and only its owner can read it.
 */
SL_API struct sl_error *sl_archive_create(struct sl_recording *recording,
					  const struct sl_archive_options *options,
					  struct sl_archive **ret);
/* The file stays. */
SL_API void sl_archive_destroy(struct sl_archive *result);

#ifdef __cplusplus
}
#endif

#endif
