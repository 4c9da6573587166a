#include "export/inputs.h"

#include <limits.h>

static bool was_used(const void *inputs, const struct stat *file)
{
	/* Like a lock, its list may change in a VFS that is const. */
	struct vfs *vfs = (struct vfs *)inputs;
	bool found = path_is_file(vfs->archive_path, file);

	pthread_mutex_lock(&vfs->lock);
	vec_for_each(use, &vfs->uses)
		found = found || (vfs_is_outside(vfs, use->path) && path_is_file(use->path, file));
	pthread_mutex_unlock(&vfs->lock);
	return found;
}

struct guard guard_of_inputs(const struct vfs *vfs, enum file_kind kind)
{
	return (struct guard){ kind, vfs ? was_used : NULL, vfs };
}

static bool was_used_by_either(const void *inputs, const struct stat *file)
{
	const struct vfs *const *pair = (const struct vfs *const *)inputs;

	return (pair[0] && was_used(pair[0], file)) || (pair[1] && was_used(pair[1], file));
}

struct guard guard_of_both_inputs(const struct vfs *const pair[static 2], enum file_kind kind)
{
	return (struct guard){ kind, was_used_by_either, (const void *)pair };
}

/* By where links lead, since a recording's own folder may hold any. */
static bool is_given(const struct whereabouts *where, const char *path)
{
	char file[PATH_MAX], root[PATH_MAX];

	if (!realpath(path, file))
		return false;
	for (unsigned kind = ARCHIVE_INPUT; kind < ARCHIVE_ENTRY_KINDS; kind++)
		vec_for_each(text, &where->texts[kind])
			if (kind != ARCHIVE_PERF_CACHE && kind != ARCHIVE_BUFFER &&
			    kind != ARCHIVE_FRAMING && realpath(*text, root) &&
			    path_under(root, file))
				return true;
	return false;
}

bool input_is_outside(const struct vfs *vfs, const struct whereabouts *where,
		      const struct vfs_use *use)
{
	return use->contents && vfs_is_outside(vfs, use->path) && !is_given(where, use->path);
}
