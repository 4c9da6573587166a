/*
 * The files that gdb reads. One of this machine with a plain name is named as it is; the rest are
 * put in a private folder, under names that need no quoting anywhere.
 */
#ifndef REPLAY_STAGING_H
#define REPLAY_STAGING_H

#include "replay/images.h"

/* All zeros is an empty one. */
struct staging {
	const char *folder;
	/* gdb's executable, and the symbol file for all images that have none of their own. */
	const char *program_path, *symbols_path;
	/* What is to be removed, the last first. */
	VEC(const char *) made;
	struct arena arena;
};

/* Also gives the images their paths. */
struct sl_error *staging_init(struct staging *staging, struct images *images);
/* Removes the folder. */
void staging_deinit(struct staging *staging);

#endif
