/* Many small allocations that are freed together. All zeros is an empty arena. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/util.h"

struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left_bytes;
};

/* Each returns NULL when memory runs out. Memory is zeroed and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size_bytes);
/* A copy of the bytes, followed by a NUL. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size_bytes);
PRINTF_LIKE(2, 3) char *arena_format(struct arena *arena, const char *format, ...);
void arena_deinit(struct arena *arena);

#endif
