/*
 * Semaphores that the kernel cannot raise. A uprobe names its semaphore by a file offset, and the
 * kernel takes the first writable mapping of that. lld and mold let segments share a page of the
 * file, so that may be another segment's copy of the page, which the program never reads.
 */
#ifndef RECORD_PROBES_SEMAPHORES_H
#define RECORD_PROBES_SEMAPHORES_H

#include "record/probes/selection.h"

struct elf_file;

bool semaphore_is_shadowed(const struct elf_file *elf, const struct probe_site *site);

/*
 * Raises or lowers all such semaphores that a process has mapped. Doing so twice changes nothing,
 * and a process that has gone is no error.
 */
struct sl_error *semaphores_set(const struct selection *selection, pid_t pid, bool raised);
struct sl_error *semaphores_set_everywhere(const struct selection *selection, bool raised);

#endif
