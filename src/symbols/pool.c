#include "symbols/pool.h"

#include <stdarg.h>
#include <stdio.h>

#define TEXT_MAX_BYTES 2048

void *pool_alloc(struct pool *pool, size_t size_bytes)
{
	void *bytes = arena_alloc(&pool->arena, MAX(size_bytes, 1));

	pool_check(pool, bytes);
	return bytes;
}

void *pool_copy(struct pool *pool, const void *bytes, size_t size_bytes)
{
	void *copy = pool_alloc(pool, size_bytes);

	return copy && size_bytes ? memcpy(copy, bytes, size_bytes) : copy;
}

const char *pool_text(struct pool *pool, const char *format, ...)
{
	char text[TEXT_MAX_BYTES];
	const char *kept;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	kept = names_intern(&pool->names, text, sizeof(text));
	return pool_check(pool, kept) ? kept : "";
}

void pool_deinit(struct pool *pool)
{
	arena_deinit(&pool->arena);
	names_deinit(&pool->names);
}

bool memo_get(const struct memo *memo, uint64_t key1, uint64_t key2, void *ret)
{
	uint32_t at = map_get(&memo->map, key1, key2);
	void *item = at == MAP_NONE ? NULL : memo->items.items[at];

	memcpy(ret, &item, sizeof(item));
	return at != MAP_NONE;
}

bool memo_put(struct pool *pool, struct memo *memo, uint64_t key1, uint64_t key2, void *item)
{
	return pool_push(pool, &memo->items, item) &&
	       pool_check(pool, map_put(&memo->map, key1, key2, (uint32_t)memo->items.count - 1));
}

void memo_deinit(struct memo *memo)
{
	map_deinit(&memo->map);
	vec_deinit(&memo->items);
}
