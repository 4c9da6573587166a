#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#define CHUNK_BYTES ((size_t)32 << 10)
#define ALIGN_BYTES _Alignof(max_align_t)

struct arena_chunk {
	struct arena_chunk *next;
	max_align_t data[];
};

static char *add_chunk(struct arena *arena, size_t size_bytes)
{
	struct arena_chunk *chunk = calloc(1, sizeof(*chunk) + size_bytes);

	if (!chunk)
		return NULL;
	chunk->next = arena->chunks;
	arena->chunks = chunk;
	return (char *)chunk->data;
}

void *arena_alloc(struct arena *arena, size_t size_bytes)
{
	char *memory;

	if (size_bytes > SIZE_MAX / 2)
		return NULL;
	size_bytes = (MAX(size_bytes, 1) + ALIGN_BYTES - 1) & ~(ALIGN_BYTES - 1);
	if (size_bytes > CHUNK_BYTES / 4)
		return add_chunk(arena, size_bytes);
	if (size_bytes > arena->left_bytes) {
		memory = add_chunk(arena, CHUNK_BYTES);
		if (!memory)
			return NULL;
		arena->next = memory;
		arena->left_bytes = CHUNK_BYTES;
	}
	memory = arena->next;
	arena->next += size_bytes;
	arena->left_bytes -= size_bytes;
	return memory;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size_bytes)
{
	void *copy = arena_alloc(arena, size_bytes + 1);

	if (copy && size_bytes)
		memcpy(copy, bytes, size_bytes);
	return copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	char *text, *copy;
	va_list args;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		return NULL;
	copy = arena_copy(arena, text, (size_t)length);
	free(text);
	return copy;
}

void arena_deinit(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}
