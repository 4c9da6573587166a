/* Mapping, writing and scratch files. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/error.h"

/* All zeros is an empty file. */
struct mapped_file {
	const uint8_t *bytes;
	size_t size_bytes;
};

/* Opens a regular file for reading. Devices and FIFOs are refused without being opened. */
struct sl_error *file_open_regular(const char *path, int *ret);
struct sl_error *file_map(const char *path, struct mapped_file *ret);
/* Maps all of the regular file @fd, which stays the caller's. @name is for messages. */
struct sl_error *file_map_fd(int fd, const char *name, struct mapped_file *ret);
/* A file of zeros in memory, to be filled through the result. NULL when memory runs out. */
uint8_t *file_allocate(size_t size_bytes, struct mapped_file *ret);
void file_unmap(struct mapped_file *file);

/* Writes all the bytes, through short writes and signals. @name is for messages. */
struct sl_error *file_write(int fd, const char *name, const void *bytes, size_t size_bytes);
/* Opens a nameless file under $TMPDIR, which disappears when closed and unmapped. */
struct sl_error *file_open_scratch(int *ret);

#endif
