/* libsightline: adding up the files of the export format "profile". */
#ifndef SIGHTLINE_MERGE_H
#define SIGHTLINE_MERGE_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_merge_options {
	size_t size;
	const char *const *profiles;
	size_t profile_count;
	/* Required. It may be one of the profiles, or "-" for standard output. */
	const char *path;
};

struct sl_merge {
	uint64_t size_bytes;
	/* Only some of the profiles had cycles, so the sum has none. */
	bool dropped_cycles;
};

/* Any order or grouping gives the same bytes. The file appears whole or not at all. */
SL_API struct sl_error *sl_merge_create(const struct sl_merge_options *options,
					struct sl_merge **ret);
/* The file stays. */
SL_API void sl_merge_destroy(struct sl_merge *result);

#ifdef __cplusplus
}
#endif

#endif
