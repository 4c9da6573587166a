/* A line of /proc/PID/maps. The emulator's plugin is built with this too, so it needs only libc. */
#ifndef OS_MAPS_LINE_H
#define OS_MAPS_LINE_H

#include <stdbool.h>
#include <stdint.h>

struct maps_line {
	uint64_t start, end, offset;
	uint64_t device, inode;
	bool readable, writable, executable, shared;
	/* As the process sees it: a file's starts with a slash, and anonymous memory's is empty. */
	const char *path;
};

/* Changes @line, which the path then points into. False if it is no mapping. */
bool maps_line_parse(char *line, struct maps_line *ret);

#endif
