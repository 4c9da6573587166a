/* Finding a member of a ZIP archive. Android maps libraries straight from an APK. */
#ifndef CODE_ZIP_H
#define CODE_ZIP_H

#include "base/file.h"

struct zip_member {
	size_t offset, size_bytes;
};

/* The uncompressed member called @name or, if that is NULL, the one that holds @offset. */
bool zip_find_stored(const struct mapped_file *archive, const char *name, uint64_t offset,
		     struct zip_member *ret);

#endif
