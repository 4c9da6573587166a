/* The files under the --code paths, by name and by build-id. All zeros is an empty catalogue. */
#ifndef CODE_CATALOGUE_H
#define CODE_CATALOGUE_H

#include "recording/recording.h"

struct catalogue_entry {
	const char *path;
	struct build_id build_id;
	/* The next entry with the same hash, or MAP_NONE. */
	uint32_t next_by_name, next_by_id;
};

struct catalogue {
	const struct vfs *vfs;
	VEC(const char *) roots;
	VEC(struct catalogue_entry) entries;
	struct map by_name, by_id;
	/* Folders are walked at the first question, and files opened at the first about an id. */
	bool listed, identified;
	struct arena arena;
};

/* Fails if @path is outside an archive, and there is nothing there. */
struct sl_error *catalogue_add_root(struct catalogue *catalogue, const char *path);
void catalogue_deinit(struct catalogue *catalogue);
/* Fills in the entries, if that has not been done. */
void catalogue_list(struct catalogue *catalogue);

/*
 * Each gives the match that follows @previous (NULL for the first), or NULL: in
 * the order of the roots, and alphabetically within a folder.
 */
const struct catalogue_entry *catalogue_by_name(struct catalogue *catalogue, const char *name,
						const struct catalogue_entry *previous);
const struct catalogue_entry *catalogue_by_id(struct catalogue *catalogue,
					      const struct build_id *id,
					      const struct catalogue_entry *previous);

/* What follows the last slash. */
const char *path_file_name(const char *path);
/* How many whole components the two paths share at their ends. */
size_t path_shared_components(const char *a, const char *b);

#endif
