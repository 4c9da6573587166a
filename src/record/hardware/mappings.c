#include "record/hardware/mappings.h"

#include <sys/mman.h>

static char *next_field(char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

/* START-END rwxp OFFSET DEVICE INODE PATH */
bool mapping_from_line(char *line, struct writer_mapping *ret, uint64_t *inode_ret)
{
	*ret = (struct writer_mapping){ .start = strtoull(line, &line, 16) };
	if (*line != '-')
		return false;
	ret->size_bytes = strtoull(line + 1, &line, 16) - ret->start;
	line = next_field(line);
	if (strnlen(line, 4) < 4)
		return false;
	ret->prot = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
		    (line[2] == 'x' ? PROT_EXEC : 0);
	ret->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	ret->offset = strtoull(next_field(line), &line, 16);
	*inode_ret = strtoull(next_field(next_field(line)), &line, 10);
	line = next_field(line);
	ret->path = *line ? line : "//anon";
	return true;
}
