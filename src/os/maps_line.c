#include "os/maps_line.h"

#include <stdlib.h>
#include <string.h>

#define NEWLINE_ESCAPE "\\012"

static char *next_field(char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

static const char *unescape(char *path)
{
	path[strcspn(path, "\n")] = '\0';
	for (char *at = path; (at = strstr(at, NEWLINE_ESCAPE)); at++) {
		const char *rest = at + strlen(NEWLINE_ESCAPE);

		*at = '\n';
		memmove(at + 1, rest, strlen(rest) + 1);
	}
	return path;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
bool maps_line_parse(char *line, struct maps_line *ret)
{
	*ret = (struct maps_line){ .start = strtoull(line, &line, 16) };
	if (*line != '-')
		return false;
	ret->end = strtoull(line + 1, &line, 16);
	line = next_field(line);
	if (strnlen(line, 4) < 4)
		return false;
	ret->readable = line[0] == 'r';
	ret->writable = line[1] == 'w';
	ret->executable = line[2] == 'x';
	ret->shared = line[3] == 's';
	ret->offset = strtoull(next_field(line), &line, 16);
	ret->device = strtoull(line, &line, 16) << 32;
	if (*line != ':')
		return false;
	ret->device |= strtoull(line + 1, &line, 16);
	ret->inode = strtoull(line, &line, 10);
	ret->path = unescape(next_field(line));
	return true;
}
