/* Keeping what is made of a recording from replacing any file that was read for it. */
#ifndef EXPORT_INPUTS_H
#define EXPORT_INPUTS_H

#include "os/guard.h"
#include "recording/vfs.h"

struct guard guard_of_inputs(const struct vfs *vfs, enum file_kind kind);

#endif
