#include "export/inputs.h"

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
