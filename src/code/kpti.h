/*
 * With page-table isolation, arm64 Linux enters and leaves the kernel through a trampoline. It is
 * part of the image, but runs at an alias that no record, and no line of kallsyms, gives. Both the
 * trampoline and its alias are found by their instructions.
 */
#ifndef CODE_KPTI_H
#define CODE_KPTI_H

#include "code/code.h"

#define KPTI_EVENTS 2

/* The trampoline among @bytes, which were at @address. Empty if it is not there. */
struct reader kpti_find_trampoline(const uint8_t *bytes, size_t size_bytes, uint64_t address);

/*
 * The KPTI_EVENTS events that map the trampoline of the kernel that @image maps, from the live text
 * or --vmlinux. They last as long as the store. @ret is NULL if neither has it.
 */
struct sl_error *kpti_make_events(struct code_store *store, const struct event *image,
				  const struct event **ret);

#endif
