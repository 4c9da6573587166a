/* Where the kernel describes its tracepoints. */
#ifndef OS_TRACEFS_H
#define OS_TRACEFS_H

#include <limits.h>
#include <stdbool.h>

/* All zeros is closed. */
struct tracefs {
	/* The folder that has one for each group of tracepoints. */
	char events[PATH_MAX];
	/* Of a mount of our own, which nobody else sees; 0 if there is none. */
	int fd;
};

/* @root stands before /sys: "" for this machine, where root needs no tracefs to be mounted. */
bool tracefs_open(struct tracefs *tracefs, const char *root);
void tracefs_close(struct tracefs *tracefs);

#endif
