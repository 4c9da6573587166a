/* The files that a running process has mapped. */
#ifndef OS_PROC_MAPS_H
#define OS_PROC_MAPS_H

#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "os/maps_line.h"

/* All zeros is none. */
struct process_maps {
	pid_t pid;
	VEC(struct maps_line) list;
	struct arena arena;
};

/* Returns 0 or an errno. Deinitialise @ret either way. */
int process_maps_read(pid_t pid, struct process_maps *ret);
/* A path by which we can open a mapped file, even in a container. NULL when memory runs out. */
const char *process_maps_reach(struct process_maps *maps, const struct maps_line *mapping);
void process_maps_deinit(struct process_maps *maps);

#endif
