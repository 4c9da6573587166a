#include "base/map.h"

struct __attribute__((packed, aligned(4))) map_slot {
	uint64_t key1;
	uint64_t key2;
	/* The value plus one, so that zeroed memory is empty. */
	uint32_t stored;
};

static struct map_slot *find_slot(const struct map *map, uint64_t key1, uint64_t key2)
{
	for (size_t at = hash_pair(key1, key2);; at++) {
		struct map_slot *slot = &map->slots[at & (map->capacity - 1)];

		if (!slot->stored || (slot->key1 == key1 && slot->key2 == key2))
			return slot;
	}
}

static bool grow(struct map *map)
{
	struct map bigger = { .capacity = map->capacity ? map->capacity * 2 : 16,
			      .count = map->count };

	bigger.slots = calloc(bigger.capacity, sizeof(*bigger.slots));
	if (!bigger.slots)
		return false;
	for (size_t i = 0; i < map->capacity; i++) {
		const struct map_slot *slot = &map->slots[i];

		if (slot->stored)
			*find_slot(&bigger, slot->key1, slot->key2) = *slot;
	}
	free(map->slots);
	*map = bigger;
	return true;
}

uint32_t map_get(const struct map *map, uint64_t key1, uint64_t key2)
{
	return map->count ? find_slot(map, key1, key2)->stored - 1 : MAP_NONE;
}

bool map_put(struct map *map, uint64_t key1, uint64_t key2, uint32_t value)
{
	struct map_slot *slot;

	if (map->count * 3 >= map->capacity * 2 && !grow(map))
		return false;
	slot = find_slot(map, key1, key2);
	map->count += !slot->stored;
	*slot = (struct map_slot){ key1, key2, value + 1 };
	return true;
}

size_t map_size_bytes(const struct map *map)
{
	return map->capacity * sizeof(*map->slots);
}

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

uint64_t hash_bytes(const void *bytes, size_t size_bytes)
{
	const uint8_t *at = bytes;
	uint64_t hash = size_bytes, tail = 0;

	for (; size_bytes >= 8; size_bytes -= 8, at += 8)
		hash = hash_pair(hash, load_u64(at));
	if (size_bytes)
		memcpy(&tail, at, size_bytes);
	return hash_pair(hash, tail);
}

uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}
