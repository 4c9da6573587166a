/* Files that are compressed whole, as distributions keep their kernel modules. */
#ifndef CODE_UNPACK_H
#define CODE_UNPACK_H

#include "base/file.h"

/*
 * If @file is xz, zstd or gzip, replaces it by what it holds. Returns NULL, or
 * what is wrong, in words that follow the file's name; @file is then as it was.
 */
const char *unpack(struct mapped_file *file);
/* What that returns when the fault is not the file's. */
extern const char unpack_no_memory[];

#endif
