/* Whether a recording was made on the kernel that we run on. */
#ifndef CODE_THIS_KERNEL_H
#define CODE_THIS_KERNEL_H

#include "recording/recording.h"

/*
 * Whether its processes had the vDSO that we have. It goes by the kernel's build-id, and without
 * one by the kernel's release and the machine's name.
 */
bool had_our_vdso(const struct recording *recording);

#endif
