/* The text of source files, by line. */
#ifndef SYMBOLS_SOURCES_H
#define SYMBOLS_SOURCES_H

#include "base/lines.h"
#include "code/code.h"

struct source_file {
	struct mapped_file mapping;
	/* Where each line starts, and then where the last one ends. */
	VEC(size_t) starts;
};

/* Set @store, and zero the rest. */
struct sources {
	struct code_store *store;
	VEC(struct source_file) files;
	struct map file_of_path;
};

/*
 * Line @number, from 1, without its ending; its start is NULL if there is none. @path is as
 * debug_line() gave it. False when memory runs out.
 */
bool sources_line(struct sources *sources, const char *path, uint32_t number, struct text *ret);
void sources_deinit(struct sources *sources);

/* FILE:LINE, with a relative file put under @folder, which may be NULL. NULL without memory. */
const char *srcline_format(struct arena *arena, const char *folder, const char *file,
			   uint32_t line);

#endif
