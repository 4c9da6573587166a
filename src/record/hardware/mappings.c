#include "record/hardware/mappings.h"

#include <sys/mman.h>

#include "os/maps_line.h"

bool mapping_from_line(char *line, struct writer_mapping *ret, uint64_t *inode_ret)
{
	struct maps_line found;

	if (!maps_line_parse(line, &found))
		return false;
	*ret = (struct writer_mapping){
		.start = found.start,
		.size_bytes = found.end - found.start,
		.offset = found.offset,
		.prot = (found.readable ? PROT_READ : 0) | (found.writable ? PROT_WRITE : 0) |
			(found.executable ? PROT_EXEC : 0),
		.flags = found.shared ? MAP_SHARED : MAP_PRIVATE,
		.path = *found.path ? found.path : "//anon",
	};
	*inode_ret = found.inode;
	return true;
}
