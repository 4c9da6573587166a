/*
 * A hash table from a pair of 64-bit keys to a 32-bit value, usually an index
 * into a VEC. All zeros is an empty one.
 */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/util.h"

#define MAP_NONE UINT32_MAX

struct map {
	struct map_slot *slots;
	size_t capacity;
	size_t count;
};

/* The value stored under the keys, or MAP_NONE. */
uint32_t map_get(const struct map *map, uint64_t key1, uint64_t key2);
/* Adds or replaces. @value is not MAP_NONE. False when memory runs out. */
bool map_put(struct map *map, uint64_t key1, uint64_t key2, uint32_t value);
size_t map_size_bytes(const struct map *map);
void map_deinit(struct map *map);

/*
 * For what is too large to be a key, and is stored under its @hash and the first free second key
 * from the variable @key2 on. Gives the value for which the expression @is_it holds, in which it is
 * called @at; or MAP_NONE, and @key2 is then that free key.
 */
#define map_find(map, hash, key2, at, is_it)                                    \
	({                                                                      \
		uint32_t at;                                                    \
		while ((at = map_get(map, hash, key2)) != MAP_NONE && !(is_it)) \
			(key2)++;                                               \
		at;                                                             \
	})

uint64_t hash_bytes(const void *bytes, size_t size_bytes);
/* 0 for NULL. */
uint64_t hash_text(const char *text);

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	uint64_t hash = a * 0x9e3779b97f4a7c15ULL;

	hash = (hash ^ (hash >> 32) ^ b) * 0xd6e8feb86659fd93ULL;
	hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93ULL;
	return hash ^ (hash >> 32);
}

#endif
