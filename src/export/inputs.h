/* The files that were read for an export: it must not replace them, and names those it carries. */
#ifndef EXPORT_INPUTS_H
#define EXPORT_INPUTS_H

#include "formats/archive.h"
#include "os/guard.h"
#include "recording/vfs.h"

struct guard guard_of_inputs(const struct vfs *vfs, enum file_kind kind);
/* Either may be NULL. @pair must last as long as the guard. */
struct guard guard_of_both_inputs(const struct vfs *const pair[static 2], enum file_kind kind);

/* Whether its content was read from this machine, outside the recording and the paths given. */
bool input_is_outside(const struct vfs *vfs, const struct whereabouts *where,
		      const struct vfs_use *use);

#endif
