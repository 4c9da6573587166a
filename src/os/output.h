/* A file that appears whole or not at all. All zeros is one that is not open. */
#ifndef OS_OUTPUT_H
#define OS_OUTPUT_H

#include <stdio.h>

#include "os/guard.h"

struct output {
	FILE *stream;
	const char *path;
	/* Holds @path, if the one that was given is a link. */
	char *target;
	/* Its name until it is whole, where the file system has no nameless files. */
	char *temporary;
	/* It is kept in a scratch file, and copied to a pipe or a device once it is whole. */
	bool streams;
	bool is_guarded;
	struct guard guard;
	uint64_t size_bytes;
	/* Of the first write that failed. */
	int errnum;
};

/* Whether both name the same entry of the same folder, which need not exist yet. */
bool output_paths_clash(const char *a, const char *b);
/* @path must outlive the output. */
struct sl_error *output_open(struct output *output, const char *path);
/* The same for a file that is not private. It may also be a pipe, a device or "-". */
struct sl_error *output_open_result(struct output *output, const char *path, struct guard guard);
/* For one whose path the user chose. It is checked now and again at the end, when all is read. */
struct sl_error *output_guard(struct output *output, struct guard guard);
/* A failure is remembered, for output_check() and output_commit(). */
void output_write(struct output *output, const void *bytes, size_t size_bytes);
PRINTF_LIKE(2, 3) void output_print(struct output *output, const char *format, ...);
/* Replaces the first bytes. Only output_commit() may follow. */
void output_rewrite_start(struct output *output, const void *bytes, size_t size_bytes);
struct sl_error *output_check(const struct output *output);
/* Gives the file its name. With @keep_old, a file of that name becomes NAME.old. */
struct sl_error *output_commit(struct output *output, bool keep_old);
/* The last step of that, for a file or a recording's folder that is whole at @from. */
struct sl_error *output_replace(const char *from, const char *path, bool keep_old);
/* Discards the file unless it was committed. */
void output_deinit(struct output *output);

#endif
