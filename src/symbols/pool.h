/*
 * The memory of a namer. Running out is remembered, and asked about once for each
 * question; until then, what could not be made is NULL and counts as unknown.
 */
#ifndef SYMBOLS_POOL_H
#define SYMBOLS_POOL_H

#include "base/names.h"

/* All zeros is an empty one. */
struct pool {
	struct arena arena;
	struct names names;
	bool is_exhausted;
};

/* Returns @succeeded. */
static inline bool pool_check(struct pool *pool, bool succeeded)
{
	pool->is_exhausted |= !succeeded;
	return succeeded;
}

#define pool_push(pool, vec, ...) pool_check(pool, vec_push(vec, __VA_ARGS__))

/* Zeroed. */
void *pool_alloc(struct pool *pool, size_t size_bytes);
void *pool_copy(struct pool *pool, const void *bytes, size_t size_bytes);
/* Equal texts give the same pointer. A very long one is cut. Never NULL. */
PRINTF_LIKE(2, 3) const char *pool_text(struct pool *pool, const char *format, ...);
void pool_deinit(struct pool *pool);

/* Pointers by a pair of keys. All zeros is empty. */
struct memo {
	struct map map;
	VEC(void *) items;
};

/* False if nothing, not even NULL, was put under the keys. @ret points to a pointer. */
bool memo_get(const struct memo *memo, uint64_t key1, uint64_t key2, void *ret);
bool memo_put(struct pool *pool, struct memo *memo, uint64_t key1, uint64_t key2, void *item);
void memo_deinit(struct memo *memo);

#endif
