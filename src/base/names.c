#include "base/names.h"

const char *names_intern(struct names *names, const char *text, size_t max_bytes)
{
	size_t length = 0;
	uint64_t hash, collisions = 0;
	const char *copy;
	uint32_t index;

	while (length < max_bytes && text[length])
		length++;
	hash = hash_bytes(text, length);
	for (; (index = map_get(&names->by_hash, hash, collisions)) != MAP_NONE; collisions++) {
		copy = names->texts.items[index];
		if (strncmp(copy, text, length) == 0 && !copy[length])
			return copy;
	}
	copy = arena_copy(&names->arena, text, length);
	if (!copy || !vec_push(&names->texts, copy) ||
	    !map_put(&names->by_hash, hash, collisions, (uint32_t)names->texts.count - 1))
		return NULL;
	return copy;
}

void names_deinit(struct names *names)
{
	arena_deinit(&names->arena);
	map_deinit(&names->by_hash);
	vec_deinit(&names->texts);
}
